"""Real speech, joined and labelled anew, for tests of how recordings are read."""

import numpy as np
import pandas as pd
import soundfile

from vowels.corpus import MONOPHTHONGS

RATE = 16_000
MIDDLE = ["F1_50", "F2_50", "F3_50"]


def sentences(data, speaker, count):
    """The signal of a TIMIT speaker's first sentences end to end, and its vowels as (start, end, label)."""
    signals, vowels = [], []
    for path in sorted(sorted((data / "timit_sample").glob("dr?-*"))[speaker].glob("*.phn"))[:count]:
        before = sum(map(len, signals))
        for first, last, phone in map(str.split, path.read_text().splitlines()):
            if phone in MONOPHTHONGS:
                vowels.append(((before + int(first)) / RATE, (before + int(last)) / RATE, phone.upper()))
        signals.append(soundfile.read(path.with_suffix(".wav"))[0])
    signal = np.concatenate(signals)
    return 0.4 * signal / abs(signal).max(), vowels


def moved(vowels, seconds):
    return [(start + seconds, end + seconds, label) for start, end, label in vowels]


def write_grid(path, length, tiers):
    """A short TextGrid of {tier name: [(start, end, label), ...]}, with empty intervals between."""
    lines = ['"ooTextFile"', '"TextGrid"', 0, length, "<exists>", len(tiers)]
    for name, vowels in tiers.items():
        intervals, reached = [], 0
        for start, end, label in [*vowels, (length, length, "")]:
            intervals += [span for span in [(reached, start, ""), (start, end, label)] if span[1] > span[0]]
            reached = end
        lines += ['"IntervalTier"', f'"{name}"', 0, length, len(intervals)]
        lines += [part for start, end, label in intervals for part in (start, end, f'"{label}"')]
    text = "\n".join(map(str, lines[2:]))
    path.with_suffix(".TextGrid").write_text(
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{text}\n'
    )


def labelled(path, signal, tiers, length=None, rate=RATE, **audio):
    """Write a recording and its TextGrid. tiers may be a single list of vowels."""
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, signal, rate, **audio)
    write_grid(path, length or len(signal) / rate, tiers if isinstance(tiers, dict) else {"phones": tiers})
    return path


def token_table(path, vowels):
    return pd.DataFrame(vowels, columns=["start", "end", "label"]).assign(file=str(path))


def share_close(table, expected, tolerance=0.05):
    """The share of midpoint formants that lie within the tolerance of another table's."""
    return np.mean(abs(table[MIDDLE].to_numpy() / expected[MIDDLE].to_numpy() - 1) < tolerance)
