"""What each phone's label means: its alphabet, its one spelling, its stress, and whether it is a vowel."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.alphabets import ALPHABETS, ARPABET, Alphabet, Kind
from vowels.corpus.alphabets.praat_symbols import to_unicode
from vowels.corpus.intervals import Intervals
from vowels.corpus.options import compile_option
from vowels.io.text import listing

# A slip of the hand makes a foreign label now and then. Another alphabet makes them all the time: one vowel
# of an inventory of twenty is a twentieth of the tokens.
_FOREIGN_SHARE = 0.05
# One tier is a small sample, so it takes more to give it up.
_SLIPS_OF_TIER, _FOREIGN_SHARE_OF_TIER = 2, 0.25


class Symbol(NamedTuple):
    """A distinct label in one alphabet. `label` is what the table shows: no stress, and one spelling."""

    written: str
    alphabet: Alphabet
    kind: Kind
    label: str
    stress: int | None


class Phones(NamedTuple):
    """codes: (phones,) into `symbols`. recognised: (tiers,) whether the tier is in a known alphabet."""

    symbols: list[Symbol]
    codes: Array
    recognised: Array

    def are(self, kind: Kind) -> Array:
        """Which phones are of this kind."""
        return np.array([symbol.kind == kind for symbol in self.symbols], bool)[self.codes]


def _choose_alphabets(vowels: Array, foreign: Array) -> Array:
    """Each tier's alphabet, from the counts (alphabets, tiers) of its vowels and foreign labels in each.

    The source's alphabet is the one with the fewest foreign labels. A short tier may fit several, so it
    keeps the source's unless that plainly fails it.
    """
    main = np.lexsort([vowels.sum(axis=1) == 0, foreign.sum(axis=1)])[0]
    own = foreign.argmin(axis=0)
    fails = (foreign[main] > 1) | (vowels[main] == 0)
    fails &= foreign[main] > _FOREIGN_SHARE_OF_TIER * vowels[main]
    return np.where(fails & (2 * foreign.min(axis=0) < foreign[main]), own, main)


def _recognised(vowels: Array, foreign: Array) -> Array:
    """Which tiers are in their alphabet, from each one's counts. None is, if the source as a whole is not."""
    known = (foreign <= _SLIPS_OF_TIER) | (foreign <= _FOREIGN_SHARE_OF_TIER * vowels)
    vowel_count, foreign_count = vowels[known].sum(), foreign[known].sum()
    too_many = foreign_count > max(1, _FOREIGN_SHARE * vowel_count) or foreign_count >= vowel_count
    if too_many or 2 * known.sum() <= len(known):
        return np.zeros_like(known)
    return known


def _one_label_each(symbols: list[Symbol]) -> list[Symbol]:
    r"""The symbols with one spelling for `AA` and `aa`, for `\ct` and `ɔ`, and for `a:` and `aː`."""
    arpabet = [symbol for symbol in symbols if symbol.alphabet is ARPABET]
    if len({symbol.label.islower() for symbol in arpabet if symbol.kind == Kind.VOWEL}) > 1:
        symbols = [
            symbol._replace(label=symbol.label.lower()) if symbol.alphabet is ARPABET else symbol
            for symbol in symbols
        ]

    def sound(label: str) -> str:
        return to_unicode(label).replace(":", "ː")

    # The shortest spelling has the fewest backslashes, and ː sorts after the colon.
    spellings: dict[str, str] = {}
    for label in sorted(sorted({symbol.label for symbol in symbols}, reverse=True), key=len):
        spellings.setdefault(sound(label), label)
    return [symbol._replace(label=spellings[sound(symbol.label)]) for symbol in symbols]


def interpret(intervals: Intervals) -> Phones:
    """Read the labels of phone tiers."""
    kinds = np.array([[alphabet.kind(name) for name in intervals.names] for alphabet in ALPHABETS])
    vowels = np.array([intervals.count_by_tier(row == Kind.VOWEL) for row in kinds])
    foreign = np.array([intervals.count_by_tier(row == Kind.FOREIGN) for row in kinds])
    chosen = _choose_alphabets(vowels, foreign)
    tiers = np.arange(intervals.tier_count)

    codes, pairs = pd.factorize(intervals.codes * len(ALPHABETS) + chosen[intervals.tier])
    symbols = []
    for name, number in zip(*np.divmod(pairs, len(ALPHABETS)), strict=True):
        written, alphabet = intervals.names[name], ALPHABETS[number]
        symbols.append(Symbol(written, alphabet, Kind(kinds[number, name]), *alphabet.split_stress(written)))
    return Phones(_one_label_each(symbols), codes, _recognised(vowels[chosen, tiers], foreign[chosen, tiers]))


def matching(pattern: str, spellings: Sequence[Collection[str]], labels: Collection[str]) -> Array:
    """For each set of spellings, whether the pattern matches one in full. If none, lists the labels."""
    matches = compile_option(pattern, "labels").fullmatch
    wanted = np.array([any(name and matches(name) for name in names) for names in spellings], bool)
    if not wanted.any():
        there = listing(sorted(filter(None, labels)), 100)
        raise ValueError(f"no label matches {pattern!r} in full; the labels are {there}")
    return wanted


def matching_phones(pattern: str, phones: Phones) -> Array:
    """Which phones match the pattern as they are written, or without stress in any of their spellings."""
    stressless: defaultdict[str, set[str]] = defaultdict(set)
    for symbol in phones.symbols:
        stressless[symbol.label] |= {symbol.label, symbol.alphabet.split_stress(symbol.written)[0]}
    spellings = [{symbol.written, *stressless[symbol.label]} for symbol in phones.symbols]
    return matching(pattern, spellings, [symbol.written for symbol in phones.symbols])[phones.codes]
