import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import fusion
import lpcore
from vowels import plots

AWKWARD = ["$", "_x", "{", "$\\nothing^$", "@", "3:"]


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def search(members=3, steps=20):
    """Only the second member is ever right."""
    scores = np.random.default_rng(0).random((members, 500, 2)) * [0.5, 1] + [0, 0.5]
    scores[1] = scores[1, :, ::-1]
    return fusion.search_weights(scores, np.zeros(500, int), steps=steps)


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax, names: plots.vowel_chart([1, 2, 3], [3, 1, 2], names, ax=ax),
        lambda ax, names: plots.confusion_matrix(names, names[::-1], ax=ax),
        lambda ax, names: plots.accuracy_by_snr([10, 0], dict.fromkeys(names, (1, 0.5)), ax=ax),
        lambda ax, names: plots.weight_triangle(search(), names, ax=ax),
    ],
)
@pytest.mark.parametrize("names", [AWKWARD[:3], AWKWARD[3:]])
def test_labels_stay_text(ax, draw, names):
    assert draw(ax, names) is ax
    ax.figure.draw_without_rendering()
    assert {text.get_text() for text in ax.findobj(Text) if not text.get_parse_math()} >= set(names)


def test_confusions_are_shares_of_each_true_label(ax):
    plots.confusion_matrix(["iy", "iy", "iy", "iy", "aa"], ["iy", "iy", "aa", None, "aa"], ax=ax)
    np.testing.assert_array_equal(ax.images[0].get_array(), [[100, 0, 0], [25, 50, 25]])
    assert [text.get_text() for text in ax.get_xticklabels()] == ["ɑ", "i", "none"]


def test_accuracy_runs_from_clean_speech_to_the_noisiest(ax):
    plots.accuracy_by_snr([0, np.inf, 20], {"net": [[0.2, 1, 0.7], [0.4, 1, 0.9]]}, ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0, 30], [20, 80], [25, 100]])
    assert ax.xaxis_inverted()
    assert "clean" in [text.get_text() for text in ax.get_xticklabels()]


def test_each_corner_of_the_triangle_shows_its_own_member(ax):
    plots.weight_triangle(search(), ax=ax)
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    spots = ax.transData.transform([[0.07, 0.03], [0.93, 0.03], [0.5, 0.78]]).astype(int)
    assert [pixels[y, x, 1] > 200 for x, y in spots] == [False, True, False]


def test_the_envelope_peaks_at_the_formants(ax):
    frame = lpcore.synthesize_vowels([700, 1200, 2600], 100, 30, rate=8000, length=240, source="impulse")
    plots.lp_envelope(frame, 8000, 6, window=None, ax=ax)
    np.testing.assert_allclose([float(text.get_text()) for text in ax.texts], [700, 1200, 2600], atol=8)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), ax.lines[1].get_ydata(), atol=0.1)


def test_the_spectrogram_is_dark_under_its_tracks_and_pauses_have_none(ax):
    vowel = lpcore.synthesize_vowels([600, 1700, 2600, 3600, 4700], 60, 110, rate=16000, length=4800)
    signal = lpcore.add_noise(np.concatenate([vowel, np.zeros(4800)]), 70, random_state=0)
    plots.spectrogram(signal, 16000, ax=ax)
    times, second = ax.lines[1].get_data()
    assert np.median(second) == pytest.approx(1700, abs=30)
    assert times.max() < 0.32
    levels = ax.images[0].get_array()[:, :200].mean(axis=1)
    hertz = np.linspace(*ax.images[0].get_extent()[2:], len(levels))
    assert hertz[np.where(abs(hertz - 1700) < 450, levels, -np.inf).argmax()] == pytest.approx(1700, abs=60)


def test_silence_gives_a_white_spectrogram(ax):
    image = plots.spectrogram(np.zeros(4000, np.int16), 8000, ax=ax).images[0]
    assert image.get_array().max() <= image.get_clim()[0]


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plots.spectrogram(np.ones((4000, 2)), 8000), "one channel"),
        (lambda: plots.spectrogram(np.ones(10), 8000), "the signal has 10"),
        (lambda: plots.lp_envelope(np.zeros(240), 8000), "silent"),
        (lambda: plots.confusion_matrix(["a"], ["a", "b"]), "must both be"),
        (lambda: plots.accuracy_by_snr([0, 10], {"net": [50, 90]}), "share from 0 to 1"),
        (lambda: plots.weight_triangle(search(members=2)), "three members"),
        (lambda: plots.weight_triangle(search(steps=4000)), "whole grid"),
    ],
)
def test_bad_input_names_the_cause(draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw()
