import numpy as np
import pandas as pd
import pytest
import soundfile

import lpcore
from lpcore import pitch
from lpcore.kernels.pitch.cues import CUES, cue_rows, new_scratch
from lpcore.signal.f0 import analysis_for, prepare


def vowel(f0, rate=16_000, formants=(500, 1500, 2500, 3500)):
    return lpcore.synthesize_vowels(formants, 90, f0, rate=rate, length=rate // 4)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("formants", [(270, 2290, 3010, 3700), (730, 1090, 2440, 3500)])
def test_finds_the_pitch_of_synthetic_vowels(rate, formants):
    truth = np.geomspace(65, 900, 30)
    found = [pitch(token, rate, 0.125) for token in vowel(truth, rate, formants)]
    np.testing.assert_allclose(found, truth, rtol=0.01)


@pytest.mark.parametrize(("floor", "ceiling"), [(60, 500), (150, 300), (100, 200), (25, 2000)])
def test_a_voice_is_right_or_empty_in_any_range(floor, ceiling):
    truth = np.geomspace(40, 1400, 60)
    found = np.ravel(pitch(list(vowel(truth)), 16_000, [0.125] * 60, floor=floor, ceiling=ceiling))
    inside = (truth > 1.01 * floor) & (truth < 0.99 * ceiling)
    outside = (truth < 0.99 * floor) | (truth > 1.01 * ceiling)
    np.testing.assert_allclose(found[inside], truth[inside], rtol=0.015)
    assert np.isnan(found[outside]).all()


def test_pure_tones():
    truth = np.geomspace(62, 990, 300)
    tones = np.sin(2 * np.pi * truth[:, None] * np.arange(4000) / 16_000)
    np.testing.assert_allclose(pitch(list(tones), 16_000, [0.125] * 300), truth, atol=2.5)


def test_hum_in_a_pause_is_not_a_voice():
    seconds = np.arange(16_000) / 16_000
    hum = 0.002 * (np.sin(2 * np.pi * 61 * seconds) + 0.5 * np.sin(2 * np.pi * 183 * seconds))
    found = pitch(np.pad(vowel(200), (0, 12_000)) + hum, 16_000, [0.1, 0.5, 0.7, 0.9])
    np.testing.assert_allclose(found, [200, np.nan, np.nan, np.nan], rtol=0.01)


def test_a_quiet_talker_beside_a_loud_one_has_a_pitch():
    signal = np.concatenate([vowel(110), np.zeros(4000), vowel(220) * 10 ** (-25 / 20)])
    np.testing.assert_allclose(pitch(signal, 16_000, [0.125, 0.625]), [110, 220], rtol=0.01)


def test_a_value_does_not_depend_on_the_other_times_and_signals():
    random = np.random.default_rng(0)
    signals = [
        lpcore.add_noise(vowel(f0)[:length], 10, random_state=0) for f0, length in [(90, 4000), (300, 900)]
    ]
    times = [random.uniform(0, 0.25, 300), random.uniform(0, 0.06, (2, 3))]
    together = pitch(signals, 16_000, times)
    for signal, wanted, found in zip(signals, times, together, strict=True):
        assert np.isfinite(found).mean() > 0.6
        np.testing.assert_array_equal(found.ravel(), [pitch(signal, 16_000, time) for time in wanted.ravel()])
    with pytest.raises(ValueError, match="each of the 2 signals"):
        pitch(signals, 16_000, times[:1])


def test_level_offset_and_dtype_change_nothing():
    samples = (vowel(133) * 30_000).astype(np.int16)
    times = [[0.0, 0.1], [0.2, 0.25]]
    assert pitch(samples, 16_000, times).shape == (2, 2)
    np.testing.assert_allclose(pitch(samples, 16_000, times), pitch(samples * 1e-9 + 1e-4, 16_000, times))


def test_no_voice_is_nan():
    noise = np.random.default_rng(0).normal(size=16_000)
    assert np.isnan(pitch(noise, 16_000, np.linspace(0, 1, 40))).mean() > 0.9
    assert np.isnan(pitch(np.zeros(4000), 16_000, [0.1], voicing=0)).all()
    assert np.isnan(pitch(vowel(120), 16_000, [-0.1, 0.3, np.nan])).all()
    assert np.isnan(pitch(np.empty(0), 16_000, [0.0])).all()
    assert pitch(vowel(120), 16_000, []).shape == (0,)


def test_one_nan_sample_costs_only_the_times_near_it():
    samples = vowel(120)
    samples[3200] = np.nan
    np.testing.assert_allclose(pitch(samples, 16_000, [0.1, 0.2]), [120, np.nan], rtol=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"floor": 0}, "floor"), ({"ceiling": 50}, "ceiling"), ({"voicing": 2}, "voicing")],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pitch(vowel(120), 16_000, [0.1], **arguments)


def test_agrees_with_hillenbrands_measurements(data):
    folder = data / "hillenbrand"
    table = pd.read_csv(folder / "tokens.csv").merge(pd.read_csv(folder / "reference.csv"))[::5]
    found = [
        pitch(*soundfile.read(folder / row.file), row.start + 0.35 * (row.end - row.start))
        for row in table.itertuples()
    ]
    assert np.mean(np.abs(np.log(np.array(found) / table["f0"])) < 0.1) > 0.95


def test_timits_pauses_are_not_voiced(data):
    found = []
    for labels in sorted(data.glob("timit_sample/*/sx*.phn")):
        signal, rate = soundfile.read(labels.with_suffix(".wav"))
        speech_starts = int(labels.read_text().split()[1]) / rate
        found.extend(pitch(signal, rate, np.arange(0, speech_starts - 0.03, 0.01)))
    assert len(found) > 500
    assert np.isfinite(found).mean() < 0.01


@pytest.mark.parametrize(("lowest", "highest"), [(50, 1500), (33, 2100)])
def test_the_autocorrelation_is_the_cosine_transform_of_the_amplitudes(lowest, highest):
    analysis = analysis_for(lowest, highest)
    window, scratch = analysis.long, new_scratch(analysis)
    noisy = lpcore.add_noise(vowel(140), 10, random_state=0)
    signal, times = prepare([noisy], 16_000, np.array([0.12]), np.array([1]), analysis)
    cue_rows(signal, times, analysis, scratch, np.empty((1, CUES), np.float32))

    frame = signal[times.at[0] - len(window.weights) // 2 :][: len(window.weights)].astype(float)
    bins, lags = len(window.band_weights), len(window.lag_gain)
    centred = (frame - np.average(frame, weights=window.weights)) * window.weights
    amplitudes = np.abs(np.fft.rfft(centred, 2 * bins))[:bins] * window.band_weights
    sums = np.fft.rfft(amplitudes, 4 * bins).real[:lags]
    found = scratch.lags[:: len(scratch.centres)][:lags]
    np.testing.assert_allclose(found, sums / sums[0] * window.lag_gain, atol=1e-4)


def syllables(count, f0=120):
    """One in each half second, from its start."""
    return np.tile(np.pad(vowel(f0), (0, 4000)), count)


def test_a_slammed_door_costs_only_the_seconds_near_it():
    signal = syllables(40)
    signal[-3200:-1600] = np.random.default_rng(0).normal(0, 100 * signal.std(), 1600)
    np.testing.assert_allclose(pitch(signal, 16_000, 0.125 + np.arange(30) / 2), 120, rtol=0.01)
    assert len(lpcore.find_vowels(signal, 16_000)) >= 30


def test_hum_in_a_long_pause_is_not_a_voice():
    signal = np.pad(syllables(2), (0, 60 * 16_000))
    phase = 2 * np.pi * 61 * np.arange(len(signal)) / 16_000
    signal += 0.002 * (np.sin(phase) + 0.5 * np.sin(3 * phase))
    assert np.isnan(pitch(signal, 16_000, np.arange(2, 60))).all()
