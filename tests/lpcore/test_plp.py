import numpy as np
import pytest
from scipy.signal import resample_poly

import lpcore
from lpcore.signal import plp
from lpcore.signal.word_vowel import vowel_of_word

RATE = 16_000
SPAN = np.array([[0.15, 0.4]])


def describe(signal, rate, spans, copies=1):
    return plp.vowel_features([signal], rate, [spans], copies, np.arange(len(spans)), recipe=1)


def word(formants=(600, 1200, 2500, 3400, 4500), pitch=130, snr=40):
    vowel = lpcore.synthesize_vowels(formants, 100, pitch, rate=RATE, length=4000)
    return lpcore.add_noise(np.pad(vowel, (2400, 3200)), snr, span=(2400, 6400), random_state=0)


def test_features_end_in_duration_and_pitch():
    features = describe(word(), RATE, SPAN)
    assert features.shape == (1, 1, plp.WIDTH)
    np.testing.assert_allclose(np.exp(features[0, 0, -2:]), [0.25, 130], rtol=0.01)


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 44_100, 48_000])
def test_the_sample_rate_matters_far_less_than_the_vowel(rate):
    features = describe(word(), RATE, SPAN)
    neighbour = describe(word((660, 1320, 2500, 3400, 4500)), RATE, SPAN)
    resampled = describe(resample_poly(word(), rate, RATE), rate, SPAN)
    assert np.linalg.norm((resampled - features)[..., :14]) < 0.15 * np.linalg.norm(
        (neighbour - features)[..., :14]
    )


def test_the_level_changes_nothing():
    np.testing.assert_allclose(describe(word() * 1e-5, RATE, SPAN), describe(word(), RATE, SPAN), atol=1e-9)


def test_a_batch_equals_its_rows_and_the_first_copy_is_unaltered():
    starts = np.linspace(0, 0.5, 19)
    spans, signal = np.column_stack([starts, starts + 0.1]), word()
    alone = np.concatenate([describe(signal, RATE, span[None]) for span in spans])
    np.testing.assert_allclose(describe(signal, RATE, spans), alone, atol=1e-9)
    copies = describe(signal, RATE, spans, copies=5)
    np.testing.assert_allclose(copies[:, :1], alone, atol=1e-9)
    assert (np.abs(copies[:, 1:] - alone).max(axis=2) > 0.01).all()


def test_recordings_that_are_described_together_do_not_hear_each_other():
    signals = [word()[2400:6400], 100 * word(pitch=250)[3000:3100], word(snr=0)]
    spans = [np.array([[0, 0.25], [0.24, 0.25]]), np.array([[0, 0.006]]), SPAN]
    alone = np.concatenate(
        [describe(signal, RATE, each) for signal, each in zip(signals, spans, strict=True)]
    )
    np.testing.assert_allclose(
        plp.vowel_features(signals, RATE, spans, 1, np.arange(4), recipe=1), alone, atol=1e-9
    )


@pytest.mark.parametrize("samples", [3, 100, 511, 513])
@pytest.mark.parametrize("rate", [8000, 16_000])
def test_tiny_recordings_give_finite_features(samples, rate):
    signal = word()[3000 : 3000 + samples]
    assert np.isfinite(describe(signal, rate, np.array([vowel_of_word(signal, rate)]), copies=16)).all()


@pytest.mark.parametrize("snr", [60, 10, 0])
def test_the_vowel_is_found(snr):
    np.testing.assert_allclose(vowel_of_word(word(snr=snr), RATE), SPAN[0], atol=0.025)


def test_a_click_is_not_taken_for_the_vowel():
    signal = word()
    signal[8500] = 10
    np.testing.assert_allclose(vowel_of_word(signal, RATE), SPAN[0], atol=0.015)


def test_a_file_that_is_all_vowel_is_taken_whole():
    fading = word()[2400:6400] * np.linspace(1, 0.5, 4000)
    np.testing.assert_allclose(vowel_of_word(fading, RATE), [0, 0.25], atol=0.015)


@pytest.mark.parametrize("gain", [1e-6, 1, 32_768])
@pytest.mark.parametrize("snr", [0, 40, 200])
def test_recipe_2_begins_with_recipe_1_at_any_level(gain, snr):
    signal = (gain * word(snr=snr)).astype(np.float32)
    features = plp.vowel_features([signal], RATE, [SPAN], 4, np.arange(1))
    assert features.shape == (1, 4, plp.WIDTH + plp.FAR_WIDTH)
    np.testing.assert_allclose(
        features[..., : plp.WIDTH - 1], describe(signal, RATE, SPAN, 4)[..., :-1], atol=1e-3
    )
    assert np.exp(features[0, 0, plp.WIDTH - 1]) == pytest.approx(130, rel=0.01)


def test_only_the_far_context_hears_a_distant_sound():
    signal, other = word(), word()
    other[8000:8300] += signal[3000:3300]  # 110 ms after the vowel
    both = plp.vowel_features([signal, other], RATE, [SPAN, SPAN], 1, np.arange(2))[:, 0]
    change = np.abs(both[1] - both[0])
    assert change[: plp.WIDTH].max() < 1e-4 < 1 < change[plp.WIDTH :].max()
