"""What the names of folders, files and tiers say about who speaks.

No rule can know that `ann` is a person. These know the common names that are not, so that the caller can ask
instead of pooling many voices or splitting one.
"""

import re
from collections.abc import Collection
from functools import lru_cache

from vowels.schema import header_key


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# Folders that only say what kind of file they hold.
_CONTAINER = re.compile(
    _any_of("""audios? wav(?:e|s|es)? flacs? mp3s? sph sounds? speech recordings? clips? media data files
        corpus labs? labels? text_?grids? grids? annotations? align(?:ed|ments?) phn""")
    + "(?:_?(?:files?|data|[0-9]+k(?:hz)?))?"
)
# An occasion, a task or a word of the usual /hVd/ list, of which one speaker has several.
_OCCASION = _any_of("""
    days? sessions? sess? visits? takes? trials? blocks? runs? parts? rounds? weeks? reps? pre post pretest
    posttest tasks? reading read interviews? conversations? spontaneous story stories passage words?
    wordlists? lists? sentences? sent utt utterances? items? vowels? tokens? stimuli rec
    heed hid hayed head had hod hawed hoed hood who_?d hud heard""")
# A set of speakers or of files.
_GROUP = _any_of("""
    men women males? females? boys girls kids children adults speakers talkers subjects participants groups?
    sites? batch sets? train training test dev all raw clean cleaned processed originals? samples? segments?
    study experiments? exp project dataset fieldwork inputs? outputs? misc other new old
    younger older controls patients natives learners students""")
_PERSON = _any_of("""
    speaker spkr? sp talker subject subj sub participant informant consultant respondent interviewee child
    voice person man woman male female boy girl kid user student learner reader patient control pp id
    sprecher(?:in)? spreker locuteur locutrice hablante falante parlante vp""")
_ROLE_WORD = _any_of(f"""
    {_PERSON} interviewer ivr ive int iv inv investigator experimenter researcher fieldworker chi mot fat par
    mother father parent adult teacher doctor caller callee agent host guest left right
    channel ch mic tier track unknown default main other target entrevistad(?:or|ora|o|a) informante
    enquêt(?:eur|rice) proband(?:in)? the first second primary one two three four""")

# These are matched against names as `header_key` spells them.
_IMPERSONAL = re.compile(
    f"(?<![^_])(?:{_OCCASION}|{_CONTAINER.pattern})(?:_?[0-9]+)?(?![^_])|^{_GROUP}(?:_?[0-9]+|_.)?$"
)
_TASK = re.compile(f"{_OCCASION}(?:_?[0-9]+[a-z]?)*|s[aix][0-9]+|[0-9_]+")  # sa1 is a sentence of TIMIT
_SPEAKER_ID = re.compile(f"(?:{_PERSON}|[spmfwbg])_?[0-9]+")
_ROLE = re.compile(f"{_ROLE_WORD}(?:_{_ROLE_WORD})*(?:_?[0-9]+|_[a-d])?|[^\\W\\d_]+_[0-9]|[a-z]?[0-9]|[a-z]")
_NUMBERED_FOLDER = re.compile(r"(.+)_(?:[0-9]{1,2}|[a-d])|([^\W\d]{3,})[0-9]")
_NUMBERED_FILE = re.compile(r"([^\W\d]{2,})[0-9]+|(.+[0-9])[a-z]")

# These are matched against names as they are written.
_CAMEL_CASE = re.compile("(?<=[a-z]{3})(?=[A-Z])")
_SITE_CODE = re.compile("[A-Z]+[0-9]?[-_ ]?[0-9]+")  # NYC_01 and L2_01 number a group's speakers


@lru_cache(maxsize=64)  # files come folder by folder
def _other_folders(folders: str) -> str:
    return "".join(
        f"{name}/" for name in folders.split("/") if name and not _CONTAINER.fullmatch(header_key(name))
    )


def without_containers(path: str) -> str:
    """A file's path without the folders that only name a kind of file: `ann/wav/x.wav` is `ann/x.wav`."""
    folders, _, name = path.rpartition("/")
    return _other_folders(folders) + name


def _key(name: str) -> str:
    """A name's words in lower case between underscores, also those of `annReading`."""
    return header_key(_CAMEL_CASE.sub("_", name))


def personal_part(name: str) -> str:
    """A name without occasions, tasks and groups: `ann` of `ann_day1`, and nothing of `women`."""
    key = _key(name)
    if _SPEAKER_ID.fullmatch(key):  # `male` is a group, but `male_01` is one of it
        return key
    return header_key(_IMPERSONAL.sub("", key))


def names_occasion(folder: str) -> bool:
    """Whether a folder's name holds more than a person's: `ann_day1`."""
    return personal_part(folder) != _key(folder)


def folder_person(folder: str) -> str:
    """Whose folder it may be: `ann` of `Ann`, `ann_day1` and `ann_2`, but `speaker_2` of `speaker_2`."""
    personal = personal_part(folder)
    numbered = _NUMBERED_FOLDER.fullmatch(personal)
    if not numbered or _SITE_CODE.fullmatch(folder):
        return personal
    name = numbered[1] or numbered[2]
    return personal if len(name) == 1 or re.fullmatch(f"(?:.+_)?{_PERSON}", name) else name


def is_task(stem: str) -> bool:
    """Whether a file is named for nothing but a task or a number: `wordlist`, `take2`, `017`."""
    return bool(_TASK.fullmatch(header_key(stem)))


def is_role(owner: str) -> bool:
    """Whether a tier's owner is a part that anybody may play: `Speaker 1`, `Interviewer`, `B`."""
    return bool(_ROLE.fullmatch(_key(owner)))


def speaker_id(stem: str) -> str | None:
    """The numbered speaker that a file's name starts with: `m01` of `m01ae`, `speaker_3` of `speaker_3_b`."""
    match = _SPEAKER_ID.match(header_key(stem))
    return match[0] if match else None


def leading_name(stem: str) -> str:
    """The part of a file's name that would be its speaker's: `ann` of `ann_01`, `ann2` and `story_f_ann`."""
    personal = personal_part(stem)
    words = [word for word in personal.split("_") if not word.isdigit()]
    name = next(
        (word for word in words if len(word) > 1 and not re.fullmatch(_PERSON, word)), "_".join(words)
    )
    if numbered := _NUMBERED_FILE.fullmatch(name):
        name = numbered[1] or numbered[2]
    return speaker_id(personal) or name


def people_named(stems: Collection[str]) -> set[str]:
    """What files start with that could be a person: a word, or a speaker's number."""
    names = {leading_name(stem) for stem in stems if not is_task(stem)}
    return {name for name in names if speaker_id(name) or (name.isalpha() and len(name) > 1)}


def look_like_one_speaker(stems: Collection[str]) -> bool:
    """Whether no file's name could tell people apart, as `take1` and `a` cannot, but `NYC01` may."""
    return len(stems) == 1 or all(is_task(stem) or len(leading_name(stem)) <= 1 for stem in stems)
