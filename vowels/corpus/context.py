"""What surrounds each phone: its neighbours, its word, and other speakers."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.alphabets import SYLLABIC, Kind, is_pause
from vowels.corpus.intervals import Intervals, as_text, pick
from vowels.corpus.labels import timit
from vowels.corpus.labels.base import Track
from vowels.corpus.phones import Phones

# By whether a phone is the first of its word (1), and whether it is the last (2).
_POSITIONS = ("medial", "initial", "final", "whole")
_TOUCHING_SECONDS = 1e-6  # two intervals that share less than this only touch


def containing_words(words: Intervals, intervals: Intervals) -> Array:
    """For each interval, the index of the word that its middle lies in, or -1."""
    if not len(words.tier):
        return np.full(len(intervals.tier), -1)
    middles = intervals.starts / 2 + intervals.ends / 2
    keys = words.tier + 1j * words.starts  # complex numbers sort by tier, then by time
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], intervals.tier + 1j * middles, side="right") - 1]
    inside = (words.tier[found] == intervals.tier) & (words.starts[found] <= middles)
    inside &= middles < words.ends[found]
    named = np.array([bool(name) for name in words.names])[words.codes[found]]
    return np.where(inside & named, found, -1)


def _place_in_word(word_of: Array) -> Array:
    """For each of some phones, how many of them come before it in its word."""
    return pd.Series(word_of).groupby(word_of).cumcount().to_numpy()


def dictionary_stress(intervals: Intervals, words: Intervals, word_of: Array, dictionary: Path) -> Array:
    """Each syllable's stress, in words spoken with as many syllables as the dictionary has; else NaN."""
    entries = timit.read_stresses(dictionary)
    patterns = [entries.get(name.lower(), []) for name in words.names]
    lengths = np.array([len(pattern) for pattern in patterns], int)
    syllabic = np.array([name.lower() in SYLLABIC for name in intervals.names], bool)
    rows = np.flatnonzero(syllabic[intervals.codes] & (word_of >= 0))
    spoken = np.bincount(word_of[rows])[word_of[rows]]
    rows = rows[spoken == lengths[words.codes[word_of[rows]]]]
    # With all patterns end to end, a syllable's stress lies at its word's offset plus its place in the word.
    offsets = (np.cumsum(lengths) - lengths)[words.codes[word_of[rows]]]
    stress = np.full(len(word_of), np.nan)
    stress[rows] = np.fromiter(chain.from_iterable(patterns), float)[offsets + _place_in_word(word_of[rows])]
    return stress


def neighbouring_phones(intervals: Intervals, phones: Phones, rows: Array) -> dict[str, Array]:
    """The labels that adjoin these phones on their tiers."""
    labels = [symbol.label for symbol in phones.symbols]
    columns = {}
    for name, step in (("previous", -1), ("next", 1)):
        same_tier = pick(intervals.tier, rows + step) == intervals.tier[rows]
        columns[name] = as_text(labels, np.where(same_tier, pick(phones.codes, rows + step), -1))
    return columns


def word_context(words: Intervals, word_of: Array, phones: Phones, rows: Array) -> dict[str, Any]:
    """The words spoken before and after these phones' words, their word's times, and their place in it."""
    word = word_of[rows]
    spoken = np.flatnonzero(np.array([not is_pause(name) for name in words.names], bool)[words.codes])
    before = pick(spoken, np.searchsorted(spoken, word, side="left") - 1)
    after = pick(spoken, np.searchsorted(spoken, word, side="right"))
    columns: dict[str, Any] = {}
    for name, neighbour in (("previous_word", before), ("next_word", after)):
        same_tier = pick(words.tier, neighbour) == pick(words.tier, word)
        columns[name] = as_text(words.names, np.where(same_tier, pick(words.codes, neighbour), -1))
    columns["word_start"] = pick(words.starts, word, np.nan) + 0.0  # -0 becomes 0
    columns["word_end"] = pick(words.ends, word, np.nan)

    is_first, is_last = pick(word_of, rows - 1) != word, pick(word_of, rows + 1) != word
    columns["position"] = as_text(_POSITIONS, np.where(word >= 0, is_first + 2 * is_last, -1))
    vowels = np.flatnonzero(phones.are(Kind.VOWEL) & (word_of >= 0))
    syllable = np.full(len(word_of), np.nan)
    syllable[vowels] = _place_in_word(word_of[vowels]) + 1
    columns["syllable"] = pd.array(syllable[rows], dtype="Int64")
    return columns


def overlaps(tracks: Sequence[Track], intervals: Intervals, rows: Array) -> Array:
    """Whether another speaker of the recording is speaking during each of these phones."""
    silent = cache(lambda label: is_pause(label.strip()))
    overlap = np.zeros(len(rows), bool)
    edges = np.searchsorted(intervals.tier[rows], np.arange(len(tracks) + 1))
    for number, track in enumerate(tracks):
        own = slice(edges[number], edges[number + 1])
        for other in track.others:
            speech = np.array([not silent(label) for label in other.labels], bool)
            starts, ends = np.sort(np.array(other.starts)[speech]), np.sort(np.array(other.ends)[speech])
            # Some interval overlaps a phone if more have begun by its end than have ended by its start.
            begun = np.searchsorted(starts, intervals.ends[rows[own]] - _TOUCHING_SECONDS)
            ended = np.searchsorted(ends, intervals.starts[rows[own]] + _TOUCHING_SECONDS)
            overlap[own] |= begun > ended
    return overlap


def coincidences(tracks: Sequence[Track], intervals: Intervals, rows: Array) -> Array:
    """Whether another speaker of the recording says something with the very times of each of these phones."""
    found = np.zeros(len(rows), bool)
    edges = np.searchsorted(intervals.tier[rows], np.arange(len(tracks) + 1))
    for number, track in enumerate(tracks):
        for other in track.others:
            own = slice(edges[number], edges[number + 1])
            labels = dict(zip(zip(other.starts, other.ends, strict=True), other.labels, strict=True))
            spans = zip(intervals.starts[rows[own]].tolist(), intervals.ends[rows[own]].tolist(), strict=True)
            found[own] |= np.array(
                [span in labels and not is_pause(labels[span].strip()) for span in spans], bool
            )
    return found
