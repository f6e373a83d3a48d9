"""Who speaks in each recording."""

import re
from collections.abc import Collection, Iterable, Sequence
from posixpath import basename, dirname, splitext

from vowels.corpus.alphabets import split_stress
from vowels.corpus.labels.timit import describe_folder
from vowels.io.text import listing


def recurring_folder(speakers: Iterable[str]) -> str | None:
    """The doubt, if speakers are named by paths that end alike."""
    first: dict[str, str] = {}
    for name in speakers:
        other = first.setdefault(basename(name), name)
        if other != name and not any(describe_folder(f"/{name}")):
            return (
                f"{other!r} and {name!r} leave open which folder is the speaker, so a test voice could "
                "be trained on; use --speaker-from '^([^/]+)/' for the top folder, '([^/]+)/[^/]+$' for "
                "the last, or `folder` if each path is another speaker"
            )
    return None


def _compile(pattern: str, option: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{option} {pattern!r} is not a regular expression: {error}") from None


def matching(pattern: str, labels: Collection[str]) -> list[bool]:
    """Which labels the pattern matches in full, with or without their stress. Raises ValueError if none."""
    matches = _compile(pattern, "--labels").fullmatch
    wanted = [bool(name and (matches(name) or matches(split_stress(name)[0]))) for name in labels]
    if not any(wanted):
        there = listing(sorted(filter(None, labels)), 100)
        raise ValueError(f"no label matches {pattern!r} in full; the labels are {there}")
    return wanted


def speakers_from_paths(files: Sequence[str], rule: str) -> tuple[list[str | None], str]:
    """The speaker of each file by a rule of `speaker_from`, and the rule in words."""
    if rule == "none":
        return [None] * len(files), "unknown, as asked"
    if rule in ("file", "folder"):
        by_file = [rule == "file" or not dirname(file) for file in files]
        owners = [
            splitext(file)[0] if own else dirname(file) for file, own in zip(files, by_file, strict=True)
        ]
        how = "one to a file" if all(by_file) else "one to a subfolder" + " or loose file" * any(by_file)
        # Two folders of one name, such as anna/day1 and ben/day1, are not one speaker.
        if len(set(map(basename, owners))) < len(set(owners)):
            return list(owners), f"{how}, by its whole path because names recur"
        return [basename(owner) for owner in owners], how
    pattern = _compile(rule, "--speaker-from")
    if not pattern.groups:
        raise ValueError(
            "--speaker-from must be tier, folder, file, none or a regular expression with a (group), "
            f"not {rule!r}"
        )
    speakers: list[str | None] = []
    for file in files:
        if not (match := pattern.search(file)) or not match[1]:
            raise ValueError(f"--speaker-from {rule!r} finds no speaker in {file!r}")
        speakers.append(match[1])
    return speakers, f"what {rule!r} finds in each path"
