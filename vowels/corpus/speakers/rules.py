"""Who speaks in each recording: as `speaker_from` says, or as the layout shows beyond doubt."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from posixpath import splitext
from typing import Any, NamedTuple

from vowels.corpus.labels.timit import is_speaker_folder
from vowels.corpus.options import compile_option
from vowels.corpus.speakers import layout
from vowels.schema import header_key

_RULES = "'tier', 'folder', 'file', 'folder+tier', 'file+tier', 'source', 'none'"
_FOLDER_ADVICE = (
    "pass speaker_from='^([^/]+)/' for the top folder, speaker_from='([^/]+)/[^/]+$' for the last, or "
    "speaker_from='folder' if each path is another speaker"
)
_FILE_ADVICE = (
    "pass speaker_from='file' for a speaker to each file, speaker_from='{whole}' for one to the {whole}, "
    "or a regular expression that finds the name, such as speaker_from='([^/_]+)_[^/]*$' for ann_01.wav"
)
_SHARED_ADVICE = (
    "pass speaker_from='folder' if they are not, or a regular expression that finds the name, such as "
    "speaker_from='([^/_]+)[^/]*/[^/]+$' for ann_1/x.wav"
)
_TIER_ADVICE = (
    "pass speaker_from='tier' if it is one person, or else speaker_from='folder+tier' or "
    "speaker_from='file+tier' for another in each folder or file"
)


class Speakers(NamedTuple):
    """A name or None for each file or tier, the rule in words, and what is in doubt."""

    names: Any
    rule: str
    doubt: str | None = None

    @property
    def summary(self) -> list[str]:
        """The lines for `Source.rules`."""
        if self.doubt is None:
            return [f"Speakers: {self.rule}."]
        return [f"Speakers: {self.rule}; but {self.doubt}."]


class _Doubt(NamedTuple):
    """Folders or loose files that may not be one speaker each, and why."""

    homes: Collection[str]
    cause: str


def _in_doubt(cause: str) -> str:
    return f"the speakers are in doubt: {cause}"


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _stem(file: str) -> str:
    return splitext(_name(file))[0]


def _named_by_home(homes: Sequence[str], rule: str) -> Speakers:
    # Two folders of one name, such as anna/day1 and ben/day1, are not one speaker.
    if len(set(map(_name, homes))) < len(set(homes)):
        return Speakers(list(homes), f"{rule}, by its whole path because names recur")
    return Speakers([_name(home) for home in homes], rule)


def _by_folder(files: Sequence[str]) -> Speakers:
    loose = [not _folder(file) for file in files]
    if all(loose):
        rule = "one to a file"
    elif any(loose):
        rule = "one to a subfolder or loose file"
    else:
        rule = "one to a subfolder"
    return _named_by_home([_folder(file) or splitext(file)[0] for file in files], rule)


def _by_pattern(files: Sequence[str], rule: str) -> Speakers:
    pattern = compile_option(rule, "speaker_from")
    if not pattern.groups:
        raise ValueError(
            f"speaker_from= must be {_RULES} or a regular expression with a (group), not {rule!r}"
        )
    names: list[str | None] = []
    for file in files:
        if not (match := pattern.search(file)) or not match[1]:
            raise ValueError(f"speaker_from={rule!r} finds no speaker in {file!r}")
        names.append(match[1])
    return Speakers(names, f"what {rule!r} finds in each path")


def speakers_as_asked(root: Path, files: Sequence[str], owners: Sequence[str], rule: str) -> Speakers:
    """The speakers by a rule of `speaker_from`. owners: what each file's tier calls its speaker, or ""."""
    if rule == "none":
        return Speakers([None] * len(files), "unknown, as asked")
    if rule == "source":
        return Speakers([root.name or "speaker"] * len(files), "one in all, as asked")
    if rule == "folder":
        return _by_folder(files)
    if rule == "file":
        return _named_by_home([splitext(file)[0] for file in files], "one to a file")
    if rule == "tier":
        if not all(owners):
            unnamed = files[list(owners).index("")]
            raise ValueError(
                f"speaker_from='tier' needs tiers named like 'SPEAKER - phones', unlike {unnamed!r}"
            )
        return Speakers(list(owners), "from tier names")
    if rule in ("folder+tier", "file+tier"):
        homes = speakers_as_asked(root, files, owners, rule.removesuffix("+tier"))
        names = [
            f"{home} - {owner}" if owner else home for home, owner in zip(homes.names, owners, strict=True)
        ]
        return Speakers(names, f"{homes.rule}, and there one to a tier")
    return _by_pattern(files, rule)


def _recurring_names(homes: Iterable[str]) -> Iterator[_Doubt]:
    """Paths that end alike: in `day1/ann` and `day2/ann`, or in `ann/day1` and `ben/day1`, who is who?"""
    alike = defaultdict(list)
    for home in homes:
        alike[_name(home)].append(home)
    for paths in alike.values():
        if len(paths) > 1 and not is_speaker_folder(f"/{paths[-1]}"):
            cause = f"{paths[0]!r} and {paths[1]!r} leave open which folder is the speaker; {_FOLDER_ADVICE}"
            yield _Doubt(paths, cause)


def doubt_about_names(speakers: Iterable[str]) -> str | None:
    """The doubt, if a table's speakers are paths that end alike."""
    doubt = next(_recurring_names(name for name in speakers if "/" in name and " - " not in name), None)
    return doubt and _in_doubt(doubt.cause)


def _sole_occasions(homes: Collection[str]) -> set[str]:
    """Folders such as `ann/day1` that are all there is of a person, beside other people's."""
    below = Counter(_folder(home) for home in homes)
    return {
        home
        for home in homes
        if len(homes) > 1
        and below[parent := _folder(home)] == 1
        and parent
        and parent not in homes
        and not layout.personal_part(_name(home))
        and layout.personal_part(_name(parent))
    }


def _named_alike(folder: str, stems: Iterable[str]) -> bool:
    """Whether each file has its folder's name in its own, as in `ann/heed_ann.wav`."""
    name = _name(folder).lower()
    return all(name in stem.lower() for stem in stems)


def _doubtful_folders(folders: dict[str, set[str]]) -> Iterator[_Doubt]:
    """Folders whose own names are not one speaker's each. Each comes with its files' stems."""
    advice = _FILE_ADVICE.format(whole="folder")
    people = {folder: layout.folder_person(_name(folder)) for folder in folders}
    folders_of = defaultdict(list)
    for folder, person in people.items():
        folders_of[person].append(folder)
    for folder, person in people.items():
        # Among speakers' folders, `run/run-001.wav` is one too, whatever the word may mean.
        by_chance = _named_alike(folder, folders[folder]) and 2 * len(folders_of[""]) < len(folders)
        if not person and not by_chance:
            yield _Doubt([folder], f"the folder {folder!r} is not named like a speaker; {advice}")
        elif person and len(folders_of[person]) > 1:
            first, second, *_ = folders_of[person]
            cause = f"the folders {first!r} and {second!r} may be one speaker's; {_SHARED_ADVICE}"
            yield _Doubt([folder], cause)
        elif person and len(folders) == 1 and layout.names_occasion(_name(folder)):
            yield _Doubt([folder], f"the folder {folder!r} is named for a task or an occasion; {advice}")
        elif _folder(folder) in folders:
            cause = f"{folder!r} lies in another folder of recordings; {_FOLDER_ADVICE}"
            yield _Doubt([folder, _folder(folder)], cause)


def _mixed_folders(folders: dict[str, set[str]]) -> Iterator[_Doubt]:
    """Folders whose files seem to be named for several people."""
    advice = _FILE_ADVICE.format(whole="folder")
    named = {
        folder: layout.people_named(stems)
        for folder, stems in folders.items()
        if not _named_alike(folder, stems) and not layout.speaker_id(_name(folder))
    }
    # Words and sentences recur from folder to folder. What only one folder has may be its people.
    uses = Counter(name for names in named.values() for name in names)
    for folder, names in named.items():
        if len(folders) == 1 and not layout.look_like_one_speaker(folders[folder]):
            cause = f"all files lie in the one folder {folder!r}, which may hold several speakers; {advice}"
            yield _Doubt([folder], cause)
        elif sum(uses[name] == 1 for name in names) > max(2, len(names) / 2):
            yield _Doubt([folder], f"the files in {folder!r} are named like several speakers; {advice}")


def _doubtful_loose_files(stems: Iterable[str]) -> Iterator[_Doubt]:
    """Files outside any speaker's folder that may share a speaker."""
    alike = defaultdict(list)
    for stem in stems:
        alike["" if layout.is_task(stem) else layout.leading_name(stem)].append(stem)
    advice = _FILE_ADVICE.format(whole="source")
    for names in alike.values():
        if len(names) > 1:
            yield _Doubt(names, f"the files {names[0]!r} and {names[1]!r} may be one speaker's; {advice}")


def _stems_by_folder(root: Path, files: Iterable[str]) -> dict[str, set[str]]:
    """What each subfolder holds. TIMIT's folders are known to be speakers, and are left out."""
    held = defaultdict(list)
    for file in files:
        held[_folder(file)].append(file)
    return {
        folder: set(map(_stem, names))
        for folder, names in held.items()
        if folder and not is_speaker_folder(f"/{root.name}/{folder}")
    }


def _from_paths(root: Path, files: Sequence[str]) -> Speakers:
    """A speaker for each subfolder and each loose file, and None where that is in doubt."""
    distinct = list(dict.fromkeys(files))
    if len(distinct) <= 1:
        return _by_folder(files)
    if is_speaker_folder(root.as_posix()):
        return Speakers([root.name] * len(files), "the one of this TIMIT folder")
    plain = {file: layout.without_containers(file) for file in distinct}
    homes = {file: _folder(path) or _stem(path) for file, path in plain.items()}
    folders = _stems_by_folder(root, plain.values())

    doubts = list(_recurring_names(dict.fromkeys(homes.values())))
    doubts += [*_doubtful_folders(folders), *_mixed_folders(folders)]
    settled = _sole_occasions(set(homes.values()))
    doubts = [doubt for doubt in doubts if not settled.issuperset(doubt.homes)]
    if contained := [file for file in distinct if _folder(file) and not _folder(plain[file])]:
        cause = f"the folder {_folder(contained[0])!r} is not named like a speaker; "
        doubts.append(
            _Doubt([homes[file] for file in contained], cause + _FILE_ADVICE.format(whole="folder"))
        )
    doubts += _doubtful_loose_files(_stem(file) for file in distinct if not _folder(file))

    found = _by_folder([plain[file] for file in files])
    if not doubts:
        return found
    unsure = {home for doubt in doubts for home in doubt.homes}
    names = [None if homes[file] in unsure else name for file, name in zip(files, found.names, strict=True)]
    return Speakers(names, found.rule, _in_doubt(doubts[0].cause))


def _shared_roles(files: Sequence[str], owners: Sequence[str], by_path: Speakers) -> dict[str, list[str]]:
    """The owners that are roles and recur where the paths do not show one speaker, with a file from each."""
    places: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for file, owner, home in zip(files, owners, by_path.names, strict=True):
        # `S1 - phones` in the folder s1 is a name, whatever it looks like.
        if owner and layout.is_role(owner) and not f"{header_key(file)}_".startswith(f"{header_key(owner)}_"):
            places[owner].setdefault(home or file, file)
    return {owner: list(found.values()) for owner, found in places.items() if len(found) > 1}


def find_speakers(root: Path, files: Sequence[str], owners: Sequence[str], rule: str | None) -> Speakers:
    """The speaker of each tier, from its file's relative path and from what it calls its owner, or ""."""
    if rule is not None:
        return speakers_as_asked(root, files, owners, rule)
    by_path = _from_paths(root, files)
    if not any(owners):
        return by_path
    roles = _shared_roles(files, owners, by_path)
    if roles and len(set(owners)) == 1 and not by_path.doubt:  # every tier is `Speaker 1`, which says nothing
        return by_path

    unnamed = _from_paths(root, [file for file, owner in zip(files, owners, strict=True) if not owner])
    rest = iter(unnamed.names)
    names = [None if owner in roles else owner or next(rest) for owner in owners]
    how = f"from tier names, else {unnamed.rule}" if unnamed.names else "from tier names"
    if roles:
        role, (first, second, *_) = next(iter(roles.items()))
        cause = f"{role!r} in {first!r} and {second!r} is a role, and may be two people; {_TIER_ADVICE}"
        return Speakers(names, how, _in_doubt(cause))
    return Speakers(names, how, unnamed.doubt)
