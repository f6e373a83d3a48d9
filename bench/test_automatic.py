"""The automatic tracker beside Praat and Fast Track, on Hillenbrand's words."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import lpcore
from tests.lpcore.test_automatic import in_a_row
from tests.twins import hillenbrand
from tests.twins.hillenbrand import RATE


@pytest.fixture(scope="module")
def words(data):
    return hillenbrand.load(data)


def tracked(words):
    return lpcore.choose_formants(hillenbrand.candidates(words), words.table.speaker)


def test_accuracy(race, figure, words):
    praat = pytest.importorskip("tests.twins.praat")

    def by_praat(ceilings):
        rows = zip(words.signals, words.times, ceilings, strict=False)
        return np.array([praat.query(praat.analysis(x, RATE, ceiling=c), t, 3)[0] for x, t, c in rows])

    ceilings = words.table.group.map(hillenbrand.CEILINGS).tolist()
    found = race(
        "Automatic formants of 1,152 words",
        lambda: tracked(words),
        {"Praat at one ceiling": (lambda: by_praat(ceilings[:96]), 2, 2)},
        scale=len(ceilings) / 96,
    )
    results = {
        "Praat, 5,500 Hz": by_praat([5500] * len(ceilings)),
        "Praat, a ceiling for each group": by_praat(ceilings),
        "automatic, speaker unknown": lpcore.choose_formants(hillenbrand.candidates(words)).frequencies,
        "automatic, speaker given": found.frequencies,
    }
    scores = {name: hillenbrand.errors(values, words.reference) for name, values in results.items()}
    for name, (gross, mean) in scores.items():
        figure(f"Formant errors: {name}", f"{gross:.1%} gross, {mean:.0f} Hz mean", table="accuracy")
    wrong = (abs(found.frequencies / words.reference - 1) > 0.1).any(axis=(1, 2))
    area = roc_auc_score(~wrong, found.confidence)
    figure("Formant confidence: area under the ROC curve", f"{area:.2f}", table="accuracy")
    assert np.less(scores["automatic, speaker given"], scores["Praat, a ceiling for each group"]).all()


def test_speed(race, words):
    fasttrackpy = pytest.importorskip("fasttrackpy")
    sound = pytest.importorskip("parselmouth").Sound
    some = range(0, len(words.signals), 144)

    def fast_track():
        vowels = (sound(words.signals[i][slice(*words.spans[i])], RATE) for i in some)
        return np.array(
            [np.median(fasttrackpy.CandidateTracks(sound=v).winner.formants[:2], axis=1) for v in vowels]
        )

    fast_track()  # its first call loads more modules

    def agree(ours, theirs):
        assert np.nanmedian(abs(ours.frequencies[some, 1, :2] / theirs - 1)) < 0.05

    race(
        "Automatic formants of 1,152 words",
        lambda: tracked(words),
        {"fasttrackpy": (fast_track, 200, 80)},
        agree=agree,
        scale=len(words.signals) / len(some),
    )


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_known_formants(benchmark, figure, rate):
    praat = pytest.importorskip("tests.twins.praat")
    signal, spans, truth = in_a_row(rate, np.arange(80, 351, 30))
    ceiling, order = (5000, 10) if rate > 10_000 else (4000, 8)
    track = praat.analysis(signal, rate, ceiling=ceiling, order=order)
    found = benchmark.pedantic(lambda: lpcore.auto_formants(signal, rate, spans, points=[0.5]))
    ours = hillenbrand.errors(found.frequencies[:, 0], truth)
    theirs = hillenbrand.errors(praat.query(track, spans.mean(axis=1) / rate, 3)[0], truth)
    text = "{:.1%} gross, {:.0f} Hz mean; Praat {:.1%}, {:.0f} Hz".format(*ours, *theirs)
    figure(f"Formant errors on synthetic vowels at {rate / 1000:g} kHz", text, table="accuracy")
    assert np.less_equal(ours, theirs).all()
