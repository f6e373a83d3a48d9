"""Pitch against a laryngograph, beside Praat; and finding vowels with no labels."""

import numpy as np
import pytest
import soundfile

import lpcore
import vowels
from lpcore import find_vowels

STEP = 0.015  # of the laryngograph's values
TIMIT_VOWELS = "iy|ih|eh|ey|ae|aa|aw|ay|ah|ao|oy|ow|uh|uw|ux|er|ax|ix|axr|ax-h"
SYLLABIC_CONSONANTS = "el|em|en|eng"


@pytest.fixture(scope="module")
def fda(data):
    """Signals at 20 kHz, the times of their reference values, and all those values in a row."""
    files = sorted((data / "fda").glob("*.flac"))
    references = [np.loadtxt(file.with_suffix(".f0ref")) for file in files]
    times = [np.arange(len(reference)) * STEP for reference in references]
    return [soundfile.read(file)[0] for file in files], times, np.concatenate(references)


def praat_pitch(signals, rate, times, step, floor):
    parselmouth = pytest.importorskip("parselmouth")
    found = []
    for signal, wanted in zip(signals, times, strict=True):
        track = parselmouth.Sound(signal, rate).to_pitch_ac(step, floor, pitch_ceiling=500)
        nearest = np.rint((wanted - track.x1) / track.dx).astype(int)
        found.append(np.take(track.selected_array["frequency"], nearest, mode="clip"))
    return found


def errors(found, reference):
    """The shares of voicing errors and of gross errors."""
    found = np.nan_to_num(np.concatenate(found))
    both = (found > 0) & (reference > 0)
    return np.mean((found > 0) != (reference > 0)), np.mean(np.abs(found[both] / reference[both] - 1) > 0.2)


def test_pitch_accuracy(benchmark, doc_table, fda):
    signals, times, reference = fda
    noisy = [lpcore.add_noise(signal, 5, random_state=0) for signal in signals]
    trackers = {
        "lpcore": lambda sounds: lpcore.pitch(sounds, 20_000, times),
        "Praat, 60–500 Hz, every 15 ms": lambda sounds: praat_pitch(sounds, 20_000, times, STEP, 60),
        "Praat, 75–500 Hz, every 5 ms": lambda sounds: praat_pitch(sounds, 20_000, times, 0.005, 75),
    }
    results = benchmark.pedantic(
        lambda: {
            name: [*errors(track(signals), reference), *errors(track(noisy), reference)]
            for name, track in trackers.items()
        }
    )
    header = "Tracker", "Voicing errors", "Gross errors", "Voicing errors at 5 dB", "Gross errors at 5 dB"
    doc_table("pitch", header, [[name, *(f"{share:.2%}" for share in row)] for name, row in results.items()])
    ours, praat, _ = results.values()
    assert ours[0] <= 0.9 * praat[0]
    assert ours[1] <= 0.67 * praat[1]


def test_pitch_speed(race, fda):
    signals, times, _ = fda
    race(
        "Pitch of 30 sentences, every 15 ms",
        lambda: [lpcore.pitch(signal, 20_000, wanted) for signal, wanted in zip(signals, times, strict=True)],
        {"Praat": (lambda: praat_pitch(signals, 20_000, times, STEP, 60), 10, 7)},
    )


def counts(source, ignored):
    """For each folder: vowels found rightly, found in all, and labelled. `ignored` labels do not count."""
    totals = {}
    for file, tokens in source.tokens.groupby("file"):
        signal, rate = soundfile.read(source.root / file)
        middles = find_vowels(signal, rate).mean(axis=1)[:, None] / rate
        inside = (middles >= tokens["start"].to_numpy()) & (middles < tokens["end"].to_numpy())
        counted = ~tokens["label"].str.fullmatch(ignored).to_numpy()
        row = inside[:, counted].any(axis=0).sum(), len(middles) - inside[:, ~counted].sum(), counted.sum()
        totals[file.split("/")[0]] = totals.get(file.split("/")[0], 0) + np.array(row)
    return totals


def test_vowel_finding_accuracy(benchmark, doc_table, data):
    timit = vowels.read_source(data / "timit_sample", labels=f"{TIMIT_VOWELS}|{SYLLABIC_CONSONANTS}")
    speakers = benchmark.pedantic(lambda: counts(timit, SYLLABIC_CONSONANTS))
    languages = counts(vowels.read_source(data / "voxangeles"), "")
    parts = {
        "TIMIT sample": speakers.values(),
        "Its regions 5–8, on which nothing was chosen": [n for name, n in speakers.items() if name >= "dr5"],
        "VoxAngeles": languages.values(),
        "Its languages h–z, on which nothing was chosen": [n for name, n in languages.items() if name >= "h"],
    }
    rows, scores = [], []
    for name, part in parts.items():
        right, found, labelled = sum(part)
        scores.append(2 * right / (found + labelled))
        rows.append(
            [name, f"{labelled:,}", f"{right / found:.3f}", f"{right / labelled:.3f}", f"{scores[-1]:.3f}"]
        )
    doc_table("vowel-finding", ("Recordings", "Vowels", "Precision", "Recall", "F-score"), rows)
    assert scores[0] >= 0.9


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_vowel_finding_speed(clock, data, rate):
    sentences = [soundfile.read(file)[0] for file in sorted(data.glob("timit_sample/*/*.wav"))[:60]]
    signals = [lpcore.resample(sentence, 16_000, rate) for sentence in sentences]
    seconds = sum(map(len, signals)) / rate
    find_vowels(signals[0], rate)
    clock(
        f"Finding the vowels in {seconds:.0f} s of sentences at {rate // 1000} kHz",
        lambda: [find_vowels(signal, rate) for signal in signals],
        limit=round(seconds / 1000, 3),
    )
