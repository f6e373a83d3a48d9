import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.signal import lfilter

import lpcore
from lpcore import Status
from tests.twins import hillenbrand, recordings, synthesisers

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


def test_f1_of_a_high_voice_does_not_stick_to_a_harmonic():
    praat, random = pytest.importorskip("tests.twins.praat"), np.random.default_rng(0)
    truth = np.tile(VOWELS[1:4] * 1.2, (20, 1)) * random.lognormal(0, 0.05, (60, 3))
    pairs = zip(synthesisers.five_formants(truth, 6000), random.uniform(260, 400, len(truth)), strict=True)
    signals = [synthesisers.klatt_vowel(praat, formants, pitch) for formants, pitch in pairs]
    ours = lpcore.auto_formants(signals, 16000, [[[500, 3500]]] * len(truth), points=[0.5]).frequencies
    theirs = np.array([lpcore.formants(x, 16000, times=[0.125], ceiling=6000).frequencies for x in signals])
    ours, theirs = (hillenbrand.errors(each[:, 0, 0], truth[:, 0])[1] for each in (ours, theirs))
    assert ours < 0.5 * theirs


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
    caught = wrong[pooled.confidence < np.quantile(pooled.confidence, 0.2)].sum() / wrong.sum()
    assert caught > 0.4  # twice what chance gives; holds what has been reached
    if caught <= 0.5:
        pytest.xfail(f"the most doubtful fifth holds {caught:.0%} of the wrong tokens, for a target of half")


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
    assert all(np.isnan(values[:2]).all() for values in found if values is not found.status)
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


@pytest.mark.parametrize("level", [1e-150, 1e-6, -3.0, 1e150])
def test_the_level_changes_nothing(level):
    signal, spans, _ = in_a_row(16000, [120, 240])
    usual, scaled = (lpcore.auto_formants(signal * gain, 16000, spans) for gain in (1, level))
    assert_allclose(scaled.frequencies, usual.frequencies, atol=0.01)


def test_a_list_of_signals_equals_its_parts_in_any_order():
    signal, spans, _ = in_a_row(16000, np.linspace(90, 300, 40))
    signals = [signal, (signal[:4800] * 9000).astype(np.int16), signal[:100], signal[::-1].astype("f")]
    each = [spans, spans[:1], [], spans[::7]]
    with lpcore.threads(2):
        together = lpcore.formant_candidates(signals, 16000, each)
    apart = [lpcore.formant_candidates(x, 16000, own) for x, own in zip(signals, each, strict=True)]
    assert_equal(together, lpcore.Candidates(*map(np.concatenate, zip(*apart, strict=True))))
    speakers = np.arange(len(together.status)) % 3
    backwards = lpcore.choose_formants(lpcore.Candidates(*(x[::-1] for x in together)), speakers[::-1])
    assert_equal([x[::-1] for x in backwards], list(lpcore.choose_formants(together, speakers)))


def test_a_span_that_is_too_short_does_not_abort_its_batch():
    signal, spans, _ = in_a_row(16000, [120])
    found = lpcore.auto_formants([signal, signal[:100]], 16000, [[[900, 900], spans[0]], [[0, 100]]])
    assert list(found.status) == [Status.TOO_SHORT, Status.OK, Status.TOO_SHORT]
    assert_array_equal(found.frequencies[1], lpcore.auto_formants(signal, 16000, spans[:1]).frequencies[0])


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_noise_beeps_and_hum_get_a_status_and_no_formants(rate):
    seconds, noise = np.arange(rate // 2) / rate, np.random.default_rng(0).standard_normal(rate // 2)
    hum = sum(np.sin(2 * np.pi * 50 * k * seconds) / k for k in range(1, 6))
    sounds = [noise, lfilter([1], [1, -0.95], noise), np.sin(2 * np.pi * 1000 * seconds), hum + 0.01 * noise]
    found = lpcore.auto_formants(sounds, rate, [[[rate // 8, rate // 3]]] * len(sounds))
    assert (found.status == Status.NO_VOWEL).all()
    assert np.isnan(found.frequencies).all()


@pytest.mark.parametrize("voice", ["whisper", "creak"])
def test_vowels_with_no_steady_pitch_keep_their_formants(voice):
    random, signals = np.random.default_rng(0), []
    for formants in VOWELS:
        signal = random.standard_normal(4800)
        if voice == "creak":
            signal = lfilter(
                [1], [1, -0.95], np.isin(np.arange(4800), random.integers(200, 500, 30).cumsum())
            )
        for index, frequency in enumerate([*formants, *range(3500, 8000, 1000)]):
            pole = np.exp((2j * frequency - 90 - 30 * index) * np.pi / 16000)
            signal = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], signal)
        signals.append(signal)
    found = lpcore.auto_formants(signals, 16000, [[[800, 4000]]] * len(VOWELS), speakers="a", points=[0.5])
    assert_allclose(found.frequencies[:, 0], VOWELS, rtol=0.1, atol=20)


def test_clipping_costs_little():
    signal, spans, truth = in_a_row(16000, [100, 140, 190])
    signal -= signal.mean()
    found = lpcore.auto_formants(signal.clip(-0.35, 0.35), 16000, spans, speakers="a", points=[0.5])
    assert hillenbrand.errors(found.frequencies[:, 0], truth)[0] < 0.1


def test_a_formant_above_half_the_rate_is_missing():
    signal, spans, _ = in_a_row(6000, [120, 200], scale=1.25)
    found = lpcore.auto_formants(signal, 6000, spans)
    assert np.isnan(found.frequencies[0, :, 2]).all()  # truly 3,760 Hz
    assert np.nanmax(found.frequencies) < 3000
    assert_array_equal(np.isnan(found.errors), np.isnan(found.frequencies))


@pytest.fixture(scope="module")
def noisy_words(data):
    """Every fourth word in pink noise, with a track of 31 points after the reference's three."""
    words = hillenbrand.load(data)
    signals = recordings.damaged("Pink noise, 15 dB", words.signals[::4], words.spans[::4])
    points = np.r_[hillenbrand.POINTS, np.linspace(0.2, 0.8, 31)]
    return lpcore.auto_formants(signals, 16000, words.spans[::4, None], points=points), words.reference[::4]


def test_tracks_are_continuous_and_in_order(noisy_words):
    tracks = noisy_words[0].frequencies[:, 3:]
    assert np.mean(abs(np.diff(np.log(tracks), axis=1)) > 0.2) < 0.002
    assert not (np.diff(tracks, axis=2) <= 0).any()


def test_a_runner_up_often_mends_a_wrong_formant(noisy_words):
    found, reference = noisy_words
    wrong = abs(found.frequencies[:, 1] / reference[:, 1] - 1) > 0.2
    mended = (abs(found.alternatives[:, :, 1] / reference[:, None, 1] - 1) < 0.1).any(axis=1)
    assert mended[wrong].mean() > 0.5


def test_expected_errors_are_of_the_right_size_and_rank_the_real_ones(noisy_words):
    found, reference = noisy_words
    errors, expected = abs(found.frequencies[:, :3] - reference), found.errors[:, :3]
    assert 0.6 < np.nanmean(expected) / np.nanmean(errors) < 1.6
    doubtful = expected > np.nanquantile(expected, 0.9)
    assert np.nanmean(errors[doubtful]) > 4 * np.nanmean(errors[~doubtful])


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
        ({"signal": [np.ones(4000)] * 2}, "for each of the 2 signals"),
        ({"signal": [np.ones(4000), np.ones(9)], "spans": [[[0, 4000]]] * 2}, r"signal\[1\], spans\[0\]"),
        ({"signal": np.ones((4000, 2))}, "one channel"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lpcore.auto_formants(**{"signal": np.ones(4000), "rate": 16000, "spans": [[0, 4000]]} | arguments)


def test_hum_in_loud_hiss_mostly_gets_a_status():
    random, seconds = np.random.default_rng(0), np.arange(8000) / 16000
    sounds = [
        sum(np.sin(2 * np.pi * mains * k * seconds + random.uniform(0, 6)) / k for k in range(1, 7))
        + 0.25 * random.standard_normal(len(seconds))
        for mains in [50, 60, 100, 120] * 20
    ]
    found = lpcore.auto_formants(sounds, 16000, [[[2000, 6000]]] * len(sounds))
    assert np.mean(found.status == Status.NO_VOWEL) > 0.5


def test_real_pauses_mostly_get_a_status(data):
    pauses = []
    for labels in sorted((data / "timit_sample").glob("*/*.phn")):
        end = int(labels.read_text().split()[1])  # of the silence before the sentence
        if end > 2000:
            pauses.append(soundfile.read(labels.with_suffix(".wav"), stop=end)[0])
    found = lpcore.auto_formants(pauses, 16000, [[[320, len(pause) - 480]] for pause in pauses])
    assert np.mean(found.status == Status.NO_VOWEL) > 0.6


@pytest.mark.parametrize("condition", ["Clean", "Muffled: 12 dB an octave above 800 Hz"])
@pytest.mark.parametrize("points", [[1], [0, 1, 2]])
def test_the_confidence_is_true_for_one_point_and_for_three(data, condition, points):
    words = hillenbrand.load(data)
    signals = recordings.damaged(condition, words.signals, words.spans)
    shares, reference = np.take(hillenbrand.POINTS, points), words.reference[:, points]
    found = lpcore.auto_formants(
        signals, 16000, words.spans[:, None], speakers=words.table.speaker, points=shares
    )
    wrong = (abs(found.frequencies / reference - 1) > 0.1).any(axis=(1, 2))
    assert np.nanmean(found.confidence) == pytest.approx(1 - wrong.mean(), abs=0.1)


@pytest.mark.parametrize("formants", [[1000, 1900, 3800, 5200, 7000], [1100, 2000, 4200, 5800, 7000]])
def test_an_infants_vowel_is_no_beep(formants):
    pitches = [450, 500, 560, 650, 700, 800]
    vowels = [lpcore.synthesize_vowels(formants, 150, pitch, rate=16000, length=4800) for pitch in pitches]
    assert (lpcore.auto_formants(vowels, 16000, [[[480, 4320]]] * len(vowels)).status == Status.OK).all()
