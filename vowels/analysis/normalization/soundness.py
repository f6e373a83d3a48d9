"""Whether a speaker has said enough for their statistics to describe their voice.

A mean and a deviation measure the voice only if the tokens are spread over the vowel space. From two tokens
Lobanov's method gives ±0.707 whatever they were, and from front vowels alone it makes back vowels of some.

Labels that name all three corners of the space settle it, wherever a dialect has those vowels. Otherwise,
whether the tokens reach an edge can be told for any size of speaker from how far one formant strays
relative to the mean of the other: in a back vowel, for one, F2 comes down to F1.
"""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from lpcore.checks import Array, Floats
from lpcore.groups import group_moments
from vowels.analysis.columns import Groups
from vowels.analysis.normalization.statistics import Statistics

# The default for min_tokens, and the least that it becomes in a table too small for that.
_USUAL_TOKENS, _FEWEST_TOKENS = 8, 3
# The vowels at or near each corner (close front, open, back), in ARPAbet, Wells's sets, and IPA or SAMPA.
_CORNERS = (
    re.compile(r"iy|ih|ey|fleece|kit|face|([iɪyʏeø])\1?"),
    re.compile(r"ae|trap|bath|palm|start|lot|([aɑæɒɐ{])\1?"),
    re.compile(r"uw|ux|uh|ow|ao|goose|foot|goat|thought|north|force|([uʊʉɯoɔɤ}])\1?"),
)
# Stress, tone, length and diacritics.
_MARKS = re.compile(r"[\d\s:~/\[\]\u02b0-\u036f]")
# Labels such as words or numbers name no corner, but so many of them are taken for a whole system.
_WHOLE_SYSTEM = 6
# Running speech crowds the middle of the space, so the limits widen from the size of a word list to that of
# an interview, in tokens.
_WORD_LIST, _RUNNING_SPEECH = 10, 100
# A speaker stands out as narrow below this share of the spread of the table's median speaker.
_NARROW = 0.55
# The deviations of F1 and F2, over their means, that every speaker of Peterson & Barney exceeds.
_WIDE = np.array([[0.2], [0.29]])


class _Edge(NamedTuple):
    """An edge is reached if mean + deviations * deviation of one formant passes limit * the other's mean."""

    name: str
    formant: int
    deviations: float
    limit: float
    running_limit: float


# The limits part whole vowel systems from their front, back, close and open halves in the data of Peterson &
# Barney, Hillenbrand and TIMIT; the wider ones admit ONZE's interviews. bench/test_normalization.py counts.
_EDGES = (
    _Edge("back", 1, -3, 1.35, 2.1),
    _Edge("front", 1, 2, 3.3, 3.0),
    _Edge("open", 0, 2, 0.35, 0.28),
    _Edge("close", 0, -2, 0.28, 0.33),
)


def too_few_tokens(
    tokens: Floats, labels: Groups | None, min_tokens: int | None, strict: bool
) -> tuple[Array, int]:
    """Which of the counts (formants, speakers) are too low, and how many tokens are needed.

    By default that is eight or, in a table of few tokens and few vowels, most of what there is to have;
    and a speaker who has just enough may lack a formant in one of them, if three values are left.
    """
    if min_tokens is not None:
        return tokens < min_tokens, min_tokens
    most = max(tokens[:, :-1].max(initial=0), len(labels.names) if labels else 0)
    needed = _USUAL_TOKENS if strict else min(max(math.ceil(0.75 * most), _FEWEST_TOKENS), _USUAL_TOKENS)
    return (tokens.max(axis=0) < needed) | (tokens < max(needed - 1, _FEWEST_TOKENS)), needed


def _in_hertz(statistics: Statistics, logarithms: bool) -> tuple[Floats, Floats]:
    """The means and deviations (2, speakers) of F1 and F2. Logarithms are taken as normally distributed."""
    mean, deviation = statistics.mean[:2], statistics.deviation[:2]
    if logarithms:
        mean = np.exp(mean + deviation**2 / 2)
        deviation = mean * np.sqrt(np.expm1(deviation**2))
    return mean, deviation


def _missed_edges(mean: Floats, deviation: Floats, running: Floats) -> Array:
    """(edges, speakers): which edges a speaker's tokens stay away from.

    running: (speakers,) how far the limits are widened, from 0 to 1.
    """
    # Tokens that spread as widely in both formants as whole systems do are not all back or all open, even
    # if F1 lies unusually high for their F2.
    wide = (deviation / mean >= _WIDE).all(axis=0)
    missed = []
    for edge in _EDGES:
        reach = (mean[edge.formant] + edge.deviations * deviation[edge.formant]) / mean[1 - edge.formant]
        limit = edge.limit + running * (edge.running_limit - edge.limit)
        short = reach < limit if edge.deviations > 0 else reach > limit
        missed.append(short & ~wide if edge.name in ("front", "close") else short)
    return np.array(missed)


def _tokens_by_vowel(values: Floats, speakers: Groups, labels: Groups) -> Floats:
    """(speakers, labels): how many tokens have a value."""
    shape = len(speakers.names) + 1, len(labels.names) + 1
    cells = speakers.codes * shape[1] + labels.codes
    return group_moments([values], cells, shape[0] * shape[1]).size.reshape(shape)[:, :-1]


def _named_corners(labels: Groups) -> Array:
    """(labels, 3): which corner of the space each label names, if any."""
    bare = [_MARKS.sub("", unicodedata.normalize("NFD", str(label))).lower() for label in labels.names]
    return np.array([[bool(corner.fullmatch(label)) for corner in _CORNERS] for label in bare])


def _whole_systems(counts: Floats, corners: Array | None) -> Array:
    """Which speakers' labels show that they span the space. counts: (speakers, labels).

    One vowel must not have nearly all the tokens. So their variety is asked for as well: the number of
    equally common vowels that would have the same entropy must be half of those that are required.
    """
    variety = np.exp(entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1))
    if corners is None:
        return ((counts > 0).sum(axis=1) >= _WHOLE_SYSTEM) & (variety >= _WHOLE_SYSTEM / 2)
    return (counts @ corners > 0).all(axis=1) & (variety >= len(_CORNERS) / 2)


def _labels_part_the_tokens(columns: list[Floats], speakers: Groups, labels: Groups) -> bool:
    """Whether labels explain over a quarter of the variance of F1 or F2 within speakers, as vowels do."""
    count, width = len(speakers.names) + 1, len(labels.names) + 1
    variances = []
    for groups, size in ((speakers.codes, count), (speakers.codes * width + labels.codes, count * width)):
        moments = group_moments(columns, groups, size)
        variances.append(moments.scatter.sum(axis=1) / np.maximum(moments.size - 1, 0).sum(axis=1))
    within_speakers, within_vowels = variances
    return not (within_vowels > 0.75 * within_speakers).all()


def vowel_faults(
    basis: list[list[Floats]],
    statistics: Statistics,
    speakers: Groups,
    labels: Groups | None,
    *,
    logarithms: bool,
    min_vowels: int,
    strict: bool,
) -> dict[int, str]:
    """The speakers whose vowels do not span the space, and what they lack.

    basis: for F1, F2, ..., the columns that gave the statistics. logarithms: whether both are in logarithms.
    """
    faults: dict[int, str] = {}
    if min_vowels <= 1:
        return faults
    middles = [own[len(own) // 2] for own in basis[:2] if own]
    labelled = whole = np.zeros(len(speakers.names) + 1, bool)
    phonetic = False
    if labels is not None and labels.names and middles:
        counts = _tokens_by_vowel(middles[0], speakers, labels)
        labelled = 2 * counts.sum(axis=1) > statistics.tokens[:2].max(axis=0)
        vowels = (counts > 0).sum(axis=1)
        corners = _named_corners(labels)
        phonetic = corners.any(axis=1).mean() > 0.25  # a list of words may hold "foot" by chance
        whole = labelled & _whole_systems(counts, corners if phonetic else None)
        for speaker in np.flatnonzero(labelled[:-1] & (vowels[:-1] < min_vowels)).tolist():
            faults[speaker] = f"{vowels[speaker]}, where {min_vowels} are needed"
    if len(middles) < 2:
        return faults

    mean, deviation = _in_hertz(statistics, logarithms)
    running = np.interp(np.log(statistics.tokens[0]), np.log([_WORD_LIST, _RUNNING_SPEECH]), [0, 1])
    missed = _missed_edges(mean, deviation, np.where(labelled & phonetic, 0, running))
    suspect = missed.any(axis=0) & ~whole
    if suspect.any() and not strict:
        # The limits hold for F1 and F2 of vowels. Before they overrule a user, the table must bear that out:
        # the speaker is far narrower than the others, or the labels behave as those of vowels do.
        spread = deviation / mean
        narrow = (spread < _NARROW * np.nanmedian(spread, axis=1, keepdims=True)).any(axis=0)
        vowel_like = labels is not None and _labels_part_the_tokens(middles, speakers, labels)
        suspect &= narrow | (labelled & vowel_like)
    for speaker in np.flatnonzero(suspect).tolist():
        edges = " or ".join(edge.name for edge, far in zip(_EDGES, missed[:, speaker], strict=True) if far)
        faults.setdefault(speaker, f"no {edges} vowels")
    return faults
