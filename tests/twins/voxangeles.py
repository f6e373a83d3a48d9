"""VoxAngeles's vowels, and which midpoints are implausible for their labels."""

import re
import unicodedata
from types import SimpleNamespace

import numpy as np
import soundfile

RATE = 16_000
_INTERVAL = re.compile(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "([^"]*)"')


def load(data):
    """Each token of i, a, u or o, whatever its diacritics, and the other vowels of the same speakers."""
    tokens = []
    for grid in sorted((data / "voxangeles").glob("*/*.TextGrid")):
        raw = grid.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xfe\xff", b"\xff\xfe") else "utf-8")
        signal = soundfile.read(grid.with_suffix(".flac"))[0]
        for start, end, label in _INTERVAL.findall(text.partition('name = "phones"')[2]):
            letter = unicodedata.normalize("NFD", label)[:1]
            if letter and letter in "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ":
                span = round(float(start) * RATE), min(round(float(end) * RATE), len(signal))
                tokens.append((signal, span, letter, grid.parent.name, grid.stem))
    signals, *columns = zip(*tokens, strict=True)
    spans, letters, languages, names = map(np.array, columns)
    return SimpleNamespace(
        signals=list(signals), spans=spans, letters=letters, languages=languages, names=names
    )


def implausible(letters, midpoints):
    """For each token with one of the four letters: whether its F1 to F3 break the rule, or are missing."""
    f1, f2, _ = midpoints.T
    plausible = np.select([letters == "i", letters == "a"], [f2 >= 1600, f1 >= 400], f2 <= 1700)
    return ~plausible[np.isin(letters, list("iauo"))]
