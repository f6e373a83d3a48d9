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
# An occasion or a task, of which one speaker has several.
_OCCASION = _any_of("""
    days? sessions? sess? visits? takes? trials? blocks? runs? parts? rounds? weeks? reps? pre post pretest
    posttest tasks? reading read interviews? conversations? spontaneous story stories passage words?
    wordlists? lists? sentences? sent utt utterances? items? vowels? tokens? stimuli rec""")
# A set of speakers or of files.
_GROUP = _any_of("""
    men women males? females? boys girls kids children adults speakers talkers subjects participants groups?
    sites? batch sets? train training test dev all raw clean cleaned processed originals? samples? segments?
    study experiments? exp project dataset fieldwork inputs? outputs? misc other new old""")
_PERSON = _any_of("""
    speaker spkr? sp talker subject subj sub participant informant consultant respondent interviewee child
    voice person man woman male female boy girl kid user student learner reader patient control pp id
    sprecher(?:in)? spreker locuteur locutrice hablante falante parlante vp""")
_ROLE_WORD = _any_of(f"""
    {_PERSON} interviewer ivr ive int iv inv investigator experimenter researcher fieldworker chi mot fat par
    mother father parent adult teacher doctor caller callee agent host guest left right
    channel ch mic tier track unknown default main other target""")

# These are matched against names as `header_key` spells them.
_IMPERSONAL = re.compile(
    f"(?<![^_])(?:{_OCCASION}|{_CONTAINER.pattern})(?:_?[0-9]+)?(?![^_])|^{_GROUP}(?:_?[0-9]+|_.)?$"
)
_TASK = re.compile(f"{_OCCASION}(?:_?[0-9]+[a-z]?)*|s[aix][0-9]+|[0-9_]+")  # sa1 is a sentence of TIMIT
_SPEAKER_ID = re.compile(f"(?:{_PERSON}|[spmfwbg])_?[0-9]+")
_ROLE = re.compile(f"{_ROLE_WORD}(?:_?[0-9]+|_?[a-d])?|[^\\W\\d_]+_[0-9]|[a-z]?[0-9]|[a-z]")


@lru_cache(maxsize=64)  # files come folder by folder
def _other_folders(folders: str) -> str:
    return "".join(
        f"{name}/" for name in folders.split("/") if name and not _CONTAINER.fullmatch(header_key(name))
    )


def without_containers(path: str) -> str:
    """A file's path without the folders that only name a kind of file: `ann/wav/x.wav` is `ann/x.wav`."""
    folders, _, name = path.rpartition("/")
    return _other_folders(folders) + name


def personal_part(name: str) -> str:
    """A name without occasions, tasks and groups: `ann` of `ann_day1`, and nothing of `women`."""
    return header_key(_IMPERSONAL.sub("", header_key(name)))


def is_task(stem: str) -> bool:
    """Whether a file is named for nothing but a task or a number: `wordlist`, `take2`, `017`."""
    return bool(_TASK.fullmatch(header_key(stem)))


def is_role(owner: str) -> bool:
    """Whether a tier's owner is a part that anybody may play: `Speaker 1`, `Interviewer`, `B`."""
    return bool(_ROLE.fullmatch(header_key(owner)))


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
    return speaker_id(personal) or re.sub(r"^([^\W\d]{2,})[0-9]+$", r"\1", name)


def look_like_one_speaker(stems: Collection[str]) -> bool:
    """Whether files are all named for tasks, or all for the same person."""
    return all(map(is_task, stems)) or len(set(map(leading_name, stems))) == 1
