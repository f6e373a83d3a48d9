import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import lpcore
from lpcore import Status
from tests.twins import hillenbrand

VOWELS = np.array(
    [[270, 2290, 3010], [530, 1840, 2480], [730, 1090, 2440], [440, 1020, 2240], [490, 1350, 1690]]
)


def in_a_row(rate, pitches, scale=1.0):
    """Each vowel at each pitch, from SciPy's filters: a signal, its spans and the true formants."""
    truth = np.tile(VOWELS, (len(pitches), 1)) * scale
    length, signals = int(0.3 * rate), []
    for formants, pitch in zip(truth, np.repeat(pitches, len(VOWELS)), strict=True):
        signal = lfilter(
            [1], [1, -np.exp(-2 * np.pi * 50 / rate)], np.arange(length) % round(rate / pitch) == 0
        )
        frequencies = np.r_[formants, np.arange(3500, rate / 2, 1000) * scale]
        for index, frequency in enumerate(frequencies[frequencies < rate / 2 - 150]):
            pole = np.exp((2j * frequency - 60 - 30 * index) * np.pi / rate)
            signal = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], signal)
        signals.append(signal / abs(signal).max())
    starts = np.arange(len(truth)) * length
    return np.concatenate(signals), np.c_[starts + length // 5, starts + length * 4 // 5], truth


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize(("scale", "ceiling"), [(1, 5000), (1.17, 5500)])
def test_no_worse_than_a_well_chosen_ceiling_on_known_formants(rate, scale, ceiling):
    signal, spans, truth = in_a_row(rate, [80, 130, 200, 270, 350], scale)
    ceiling = ceiling if ceiling <= rate / 2 else None
    fixed = lpcore.formants(signal, rate, times=spans.mean(axis=1) / rate, ceiling=ceiling)
    found = lpcore.auto_formants(signal, rate, spans, points=[0.5])
    ours, theirs = (
        hillenbrand.errors(found.frequencies[:, 0], truth),
        hillenbrand.errors(fixed.frequencies[:, :3], truth),
    )
    assert ours[0] <= theirs[0]
    assert ours[1] <= theirs[1]
    assert_allclose(found.frequencies[:10, 0], truth[:10], rtol=0.05)
    assert (found.ceiling <= rate / 2).all()


def test_halves_the_errors_on_real_words_and_knows_which_to_doubt(data):
    words = hillenbrand.load(data)
    gross, mean = hillenbrand.errors(hillenbrand.by_group(words), words.reference)
    candidates = hillenbrand.candidates(words)
    pooled, alone = (
        lpcore.choose_formants(candidates, words.table.speaker),
        lpcore.choose_formants(candidates),
    )
    assert np.less(hillenbrand.errors(pooled.frequencies, words.reference), (gross / 2, mean * 2 / 3)).all()
    assert np.less(hillenbrand.errors(alone.frequencies, words.reference), (gross, mean)).all()
    wrong = (abs(pooled.frequencies / words.reference - 1) > 0.1).any(axis=(1, 2))
    assert wrong[pooled.confidence < np.quantile(pooled.confidence, 0.2)].sum() > wrong.sum() / 2


def test_a_value_depends_on_neither_threads_nor_other_tokens_nor_other_points():
    signal, spans, _ = in_a_row(16000, [100, 150, 220])
    with lpcore.threads(3):
        many = lpcore.auto_formants(signal, 16000, spans, points=[0.43, 0, 0.5, 1])
    with lpcore.threads(1):
        one = lpcore.auto_formants(signal, 16000, spans[6:7], points=[0.5, 0.43])
    assert_array_equal(one.frequencies[0], many.frequencies[6, [2, 0]])
    assert one.ceiling == many.ceiling[6]


def test_only_tokens_of_one_known_speaker_are_pooled():
    signal, spans, _ = in_a_row(16000, [120, 240])
    alone = lpcore.auto_formants(signal, 16000, spans).frequencies
    speakers = ["a", "a", "a", "b", None, None, np.nan, np.nan, pd.NA, pd.NA]
    pooled = lpcore.auto_formants(signal, 16000, spans, speakers=speakers).frequencies
    assert_array_equal((pooled != alone).any(axis=(1, 2)), [True] * 3 + [False] * 7)


def test_bad_tokens_are_flagged_and_do_not_reach_their_speaker():
    signal, spans, _ = in_a_row(16000, [120])
    signal[:4800], signal[7000] = 0, np.nan
    found = lpcore.auto_formants(signal, 16000, spans, speakers="a")
    assert list(found.status) == [Status.SILENT, Status.NONFINITE, 0, 0, 0]
    assert all(np.isnan(values[:2]).all() for values in found[:4])
    assert_array_equal(found.frequencies[2:], lpcore.auto_formants(signal, 16000, spans[2:], speakers="a")[0])


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_constant_offset_changes_nothing(rate):
    signal, spans, _ = in_a_row(rate, [120, 240])
    spans[0, 0], spans[-1, 1] = 0, len(signal)
    clean, shifted = (lpcore.auto_formants(signal * 0.02 + offset, rate, spans) for offset in (0, 0.1))
    assert_allclose(shifted.frequencies, clean.frequencies, atol=2)
    constant = lpcore.auto_formants(np.full(len(signal), 0.3), rate, spans)
    assert (constant.status == Status.SILENT).all()
    assert np.isnan(constant.frequencies).all()


def test_one_name_is_every_tokens_speaker():
    signal, spans, _ = in_a_row(16000, [120])
    one, each = (lpcore.auto_formants(signal, 16000, spans, speakers=s) for s in ("maria", [7] * 5))
    assert_array_equal(one.frequencies, each.frequencies)


def test_extreme_sizes():
    assert lpcore.auto_formants([], 16000, [], speakers=[]).frequencies.shape == (0, 3, 3)
    for rate in (6000, 11025, 192_000):
        assert lpcore.auto_formants([1.0], rate, [[0, 1]]).frequencies.shape == (1, 3, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"spans": [[0.05, 0.2]]}, "not seconds"),
        ({"points": [20, 50]}, "from 0 to 1"),
        ({"speakers": ["a", "b"]}, "2 speakers for 1 tokens"),
        ({"speakers": [["a"]]}, "one name"),
        ({"points": [0.5j]}, "real numbers"),
        ({"rate": 4000}, "at least 6000"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lpcore.auto_formants(**{"signal": np.ones(4000), "rate": 16000, "spans": [[0, 4000]]} | arguments)
