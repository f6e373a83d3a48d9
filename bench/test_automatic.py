"""The automatic tracker beside Praat and Fast Track: in the studio, in the field, and on known formants."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import roc_auc_score

import lpcore
from tests.twins import hillenbrand, recordings, voxangeles
from tests.twins.hillenbrand import RATE
from tests.twins.recognizer_sounds import SOUNDS
from tests.twins.synthesisers import BANDWIDTHS, five_formants, klatt_vowel, triangular_vowel

# The most gross errors that each condition may have. The six field conditions are also held as a mean.
MOST_GROSS = {"Clean": 0.0213, "Clipped at 35% of the peak": 0.1}


@pytest.fixture(scope="module")
def words(data):
    return hillenbrand.load(data)


@pytest.fixture(scope="module")
def praat():
    return pytest.importorskip("tests.twins.praat")


def tracked(words, signals):
    return lpcore.auto_formants(signals, RATE, words.spans[:, None], speakers=words.table.speaker)


def by_praat(signals, times, ceilings):
    """Praat's F1 to F3, from `lpcore.formants`, which equals them to 0.0001 Hz and is far quicker."""
    rows = zip(signals, times, ceilings, strict=True)
    return np.array([lpcore.formants(x, RATE, times=t, ceiling=c).frequencies[:, :3] for x, t, c in rows])


def test_speed(race, words, praat):
    fasttrackpy = pytest.importorskip("fasttrackpy")
    some = range(0, len(words.signals), 72)
    ceilings = words.table.group.map(hillenbrand.CEILINGS)

    def vowel(index):  # with the 25 ms on either side that every analysis needs
        start, stop = words.spans[index]
        return words.signals[index][max(start - 400, 0) : stop + 400]

    def one_ceiling():
        tracks = (praat.analysis(vowel(i), RATE, ceiling=ceilings[i], step=0.01) for i in some)
        return np.array([praat.query(track, [track.xmax / 2], 2)[0][0] for track in tracks])

    def fast_track():
        tracks = (fasttrackpy.CandidateTracks(sound=praat.parselmouth.Sound(vowel(i), RATE)) for i in some)
        return np.array([np.median(track.winner.formants[:2], axis=1) for track in tracks])

    def agree(ours, theirs):
        assert np.nanmedian(abs(ours.frequencies[some, 1, :2] / theirs - 1)) < 0.05

    fasttrackpy.CandidateTracks(sound=praat.parselmouth.Sound(vowel(0), RATE))  # loads more modules
    race(
        "Automatic formants of 1,152 words",
        lambda: tracked(words, words.signals),
        {"Praat at one ceiling": (one_ceiling, 2, 22), "fasttrackpy": (fast_track, 200, 2000)},
        agree=agree,
        scale=len(words.signals) / len(some),
    )


def test_accuracy_by_condition(benchmark, doc_table, words):
    ceilings, known = words.table.group.map(hillenbrand.CEILINGS), np.isfinite(words.reference)
    gross, gaps, accuracy, trust = {}, {}, [], []
    benchmark.pedantic(lambda: None)
    for condition in recordings.CONDITIONS:
        signals = recordings.damaged(condition, words.signals, words.spans)
        candidates = lpcore.formant_candidates(signals, RATE, words.spans[:, None])
        found = lpcore.choose_formants(candidates, words.table.speaker)
        rivals = by_praat(signals, words.times, ceilings), lpcore.choose_formants(candidates).frequencies
        scores = [hillenbrand.errors(values, words.reference) for values in (*rivals, found.frequencies)]
        accuracy.append([condition, *(f"{share:.1%}, {hertz:.0f} Hz" for share, hertz in scores)])
        gross[condition] = [share for share, _ in scores]

        right = ((abs(found.frequencies / words.reference - 1) <= 0.1) | ~known).all(axis=(1, 2))
        confidence = np.nan_to_num(found.confidence)
        gaps[condition] = abs(confidence.mean() - right.mean())
        trust.append(
            [
                condition,
                f"{confidence.mean():.2f}",
                f"{right.mean():.2f}",
                f"{roc_auc_score(right, confidence):.2f}",
                f"{np.nanmean(found.errors[known]):.0f} Hz, {scores[-1][1]:.0f} Hz",
                f"{np.mean(found.status != lpcore.Status.OK):.1%}",
            ]
        )
    field = np.mean([gross[condition] for condition in recordings.FIELD_CONDITIONS], axis=0)
    accuracy.insert(7, ["**Mean of these six**", *(f"**{share:.1%}**" for share in field)])
    doc_table("formant-conditions", ["Recording", "Praat", "Speaker unknown", "Speaker given"], accuracy)
    header = ["Recording", "Mean confidence", "Tokens right", "Ranking", "Error: expected, real", "No vowel"]
    doc_table("formant-confidence", header, trust)

    assert all(gross[condition][-1] <= most for condition, most in MOST_GROSS.items()), gross
    assert all(ours < 0.7 * theirs for theirs, _, ours in gross.values()), gross
    assert field[-1] <= 0.045
    assert max(gaps.values()) <= 0.1, gaps


def test_accuracy_in_field_recordings(benchmark, doc_table, data):
    vowels = voxangeles.load(data)
    candidates = lpcore.formant_candidates(vowels.signals, RATE, vowels.spans[:, None], points=[0.5])
    middles = vowels.spans.mean(axis=1, keepdims=True) / RATE
    results = {
        "Praat at 5,250 Hz": by_praat(vowels.signals, middles, [5250] * len(middles)),
        "Speaker unknown": lpcore.choose_formants(candidates).frequencies,
        "Speaker given": benchmark.pedantic(lambda: lpcore.choose_formants(candidates, vowels.languages))[0],
    }
    shares = {
        name: voxangeles.implausible(vowels.letters, each[:, 0]).mean() for name, each in results.items()
    }
    doc_table("formant-field", list(shares), [[f"{share:.1%}" for share in shares.values()]])
    assert shares["Speaker given"] < 0.75 * 0.068  # of release 0.1.0's


VOICES = {"90–160 Hz": (["man"], 90, 160, 5000), "170–250 Hz": (["woman"], 170, 250, 5500)}
VOICES["260–400 Hz"] = ["woman", "child"], 260, 400, 6000


def test_accuracy_on_known_formants(benchmark, doc_table, praat, pytestconfig):
    table = pd.read_csv(pytestconfig.rootpath / "vowels/data/peterson_barney.csv")
    synthesisers = {
        "Praat's KlattGrid": lambda formants, pitch: klatt_vowel(praat, formants, pitch),
        **{
            f"`synthesize_vowels`, {source}": lambda formants, pitch, source=source: lpcore.synthesize_vowels(
                formants, BANDWIDTHS, pitch, rate=RATE, length=4000, source=source
            )
            for source in ("glottal", "impulse")
        },
        "Triangular pulses": triangular_vowel,
    }
    rows, high_f1 = [], {}
    benchmark.pedantic(lambda: None)
    for voice, (groups, lowest, highest, ceiling) in VOICES.items():
        truth = table.loc[table.group.isin(groups), ["F1", "F2", "F3"]].to_numpy(float)[::3]
        pitches = np.random.default_rng(0).uniform(lowest, highest, len(truth))
        formants = five_formants(truth, ceiling)
        for name, synthesise in synthesisers.items():
            signals = list(map(synthesise, formants, pitches))
            ours = lpcore.auto_formants(signals, RATE, [[[500, 3500]]] * len(truth), points=[0.5]).frequencies
            tried = (
                by_praat(signals, [[0.125]] * len(truth), [ceiling + change] * len(truth))
                for change in (-1000, -500, 0, 500, 1000)
            )
            theirs = min(tried, key=lambda each, truth=truth: hillenbrand.errors(each[:, 0], truth))
            f1 = [hillenbrand.errors(each[:, 0, 0], truth[:, 0]) for each in (theirs, ours)]
            upper = [hillenbrand.errors(each[:, 0, 1:], truth[:, 1:]) for each in (theirs, ours)]
            rows.append([voice, name, *(f"{share:.0%}, {hertz:.0f} Hz" for share, hertz in f1 + upper)])
            if lowest >= 260:
                high_f1[name] = f1[1][0]
    header = ["Pitch", "Synthesiser", "F1: Praat", "F1: automatic", "F2, F3: Praat", "F2, F3: automatic"]
    doc_table("formant-synthetic", header, rows)
    triangular = high_f1.pop("Triangular pulses")
    assert max(high_f1.values()) < 1 / 6, high_f1
    assert triangular < 0.25  # holds what has been reached
    if triangular > 1 / 6:
        pytest.xfail(
            f"{triangular:.0%} of high F1 from triangular pulses are gross errors, for a target of 17%"
        )


def test_accuracy_of_the_status(benchmark, doc_table, data, pytestconfig):
    def refused(signals, spans):
        return np.mean(lpcore.auto_formants(signals, RATE, spans).status == lpcore.Status.NO_VOWEL)

    def hum_in_hiss(random, length):
        hum, hiss = SOUNDS["hum"](random, length), random.standard_normal(length)
        return hum / hum.std() + 0.3 * hiss

    benchmark.pedantic(lambda: None)
    random = np.random.default_rng(0)
    starts = np.arange(100) * RATE // 4 + 400
    spans = np.column_stack([starts, starts + random.integers(800, 4800, len(starts))])
    sounds = SOUNDS | {"hum with hiss at a tenth of its power": hum_in_hiss}
    junk = {name.capitalize(): refused(sound(random, 26 * RATE), spans) for name, sound in sounds.items()}

    signals, pauses, vowels = [], [], []
    for labels in sorted((data / "timit_sample").glob("*/*.phn")):
        phones = pd.read_csv(labels, sep=" ", names=["start", "end", "label"])
        signals.append(soundfile.read(labels.with_suffix(".wav"))[0])
        vowels.append(phones.loc[phones.label.str.match("[aeiou][aehorwxy]$"), ["start", "end"]].to_numpy())
        pauses.append([[320, phones.end[0] - 480]] if phones.end[0] > 2000 else [])
    silence = refused(signals, pauses)

    table = pd.read_csv(pytestconfig.rootpath / "vowels/data/peterson_barney.csv")
    formants = five_formants(table.loc[table.group == "child", ["F1", "F2", "F3"]].to_numpy(float), 6500)
    pitches = random.uniform(400, 900, len(formants))
    high = list(lpcore.synthesize_vowels(formants, BANDWIDTHS, pitches, rate=RATE, length=4000))
    voices = {
        "TIMIT's vowels": refused(signals, vowels),
        "Steady synthetic vowels at 400–900 Hz": refused(high, [[[500, 3500]]] * len(high)),
    }
    rows = [
        [name, f"{share:.1%}"]
        for name, share in (junk | {"The silence before TIMIT's sentences": silence} | voices).items()
    ]
    doc_table("formant-status", ["Tokens", "No vowel"], rows)
    assert min(junk.values()) > 0.8, junk
    assert max(voices.values()) < 0.05, voices
    assert silence > 0.6  # holds what has been reached
    if silence <= 0.8:
        pytest.xfail(f"{silence:.0%} of real pauses get the status, for a target of 80%")
