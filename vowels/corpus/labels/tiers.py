"""Which tiers of a TextGrid hold whose phones and words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from vowels.corpus.labels.base import NO_WORDS, Labels, Request, Tier, Track, check_seconds
from vowels.corpus.labels.textgrid import parse_textgrid
from vowels.io.audio import open_audio
from vowels.io.text import listing, read_label_bytes

# In lower case, best first. MAU and ORT-MAU are the tiers of WebMAUS.
_PHONE_TIERS = (("phone", "phones"), ("mau",), ("phoneme", "phonemes"), ("segment", "segments"))
_WORD_TIERS = (("word", "words"), ("ort-mau",), ("ort",))
_STARTS_AT_ZERO_SECONDS = 0.02
_SAME_LENGTH_SECONDS = 0.002


class _Named(NamedTuple):
    """A tier called `OWNER - KIND` or just `KIND`, and its place in the grid.

    turn counts the earlier tiers of that name, singular or plural.
    """

    owner: str
    kind: str
    turn: int
    place: int
    tier: Tier


def _name_tiers(tiers: list[Tier]) -> list[_Named]:
    seen: Counter[tuple[str, str]] = Counter()
    named = []
    for place, tier in enumerate(tiers):
        owner, _, kind = map(str.strip, tier.name.strip().rpartition(" - "))
        name = owner, kind.lower().removesuffix("s")
        named.append(_Named(owner, kind.lower(), seen[name], place, tier))
        seen[name] += 1
    return named


def _usual(tiers: list[_Named], choices: Sequence[Sequence[str]]) -> list[_Named]:
    """The tiers of the best kind that is there."""
    for kinds in choices:
        if found := [named for named in tiers if named.kind in kinds]:
            return found
    return []


def _asked(tiers: list[_Named], name: str, option: str) -> list[_Named]:
    wanted = name.strip().lower()
    if found := [named for named in tiers if wanted in (named.kind, named.tier.name.strip().lower())]:
        return found
    there = listing(named.tier.name for named in tiers)
    raise ValueError(f"no interval tier is named {name!r}; {option}= can choose from {there}")


def _namesakes(phones: _Named, tiers: list[_Named]) -> list[_Named]:
    """The tiers of this one's name, itself included."""
    kind = phones.kind.removesuffix("s")
    return [named for named in tiers if named.owner == phones.owner and named.kind.removesuffix("s") == kind]


def _words_of(phones: _Named, namesakes: list[_Named], words: list[_Named]) -> Tier:
    """The word tier of the same owner. Among `phone, word, phone, word`, the second goes with the second."""
    own = [named for named in words if named.owner == phones.owner]
    if len(own) >= len(namesakes):
        return own[phones.turn].tier
    # Too few to go round: each goes with the phones nearest to it.
    for candidate in own:
        distances = [abs(named.place - candidate.place) for named in namesakes]
        if distances.index(min(distances)) == phones.turn:
            return candidate.tier
    return NO_WORDS


def _other_speakers(phones: _Named, speech: list[_Named]) -> tuple[Tier, ...]:
    """For each other speaker, the first of these tiers that is theirs.

    Beside tiers with owners, one with none may be anybody's, so the two kinds are not compared.
    """
    first = {(named.owner, named.turn): named.tier for named in reversed(speech)}
    return tuple(
        tier
        for (owner, turn), tier in first.items()
        if (owner, turn) != (phones.owner, phones.turn) and bool(owner) == bool(phones.owner)
    )


def _check_origin(tier: Tier, audio_path: str) -> None:
    """Refuse a tier that was cut out of a longer recording with its audio, and kept its old times."""
    if not tier.starts or abs(tier.starts[0]) <= _STARTS_AT_ZERO_SECONDS:
        return
    try:
        with open_audio(audio_path) as audio:
            seconds = audio.frames / audio.samplerate
    except ValueError:  # its tokens meet this fault again when they are measured
        return
    if abs(tier.ends[-1] - tier.starts[0] - seconds) < _SAME_LENGTH_SECONDS:
        raise ValueError(
            f"it is as long as its audio, but starts at {tier.starts[0]:g} s; "
            "in Praat, use Shift times to start at 0"
        )


def read(request: Request) -> Labels:
    """A track for each phone tier of a TextGrid."""
    grid = parse_textgrid(read_label_bytes(request.labels))
    tiers = _name_tiers(grid.tiers)
    usual_phones, usual_words = _usual(tiers, _PHONE_TIERS), _usual(tiers, _WORD_TIERS)
    if request.tier is None:
        chosen = usual_phones or _asked(tiers, "phones", "tier")
    else:
        chosen = _asked(tiers, request.tier, "tier")
    words = usual_words if request.word_tier is None else _asked(tiers, request.word_tier, "word_tier")
    # Word tiers stand in for speakers who have no phones; but two of one name are not yet two speakers.
    speech = [*usual_phones, *chosen, *(named for named in words if named.owner and not named.turn)]

    tracks = []
    for phones in chosen:
        _check_origin(phones.tier, request.audio)
        check_seconds(phones.tier)
        namesakes = _namesakes(phones, tiers)
        own_words = _words_of(phones, namesakes, words)
        if request.word_tier is not None and len(words) == len(chosen) == 1:
            own_words = words[0].tier
        owner = phones.owner
        if len(namesakes) > 1:
            owner = f"{owner or 'tier'} {phones.turn + 1}"
        tracks.append(Track(phones.tier, own_words, owner, _other_speakers(phones, speech)))
    return Labels(tracks, grid.end)
