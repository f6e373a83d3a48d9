import numpy as np
import pandas as pd
import pytest
import soundfile

import lpcore
from lpcore.signal.f0 import pitch


def vowel(f0, rate=16_000, formants=(500, 1500, 2500, 3500)):
    return lpcore.synthesize_vowels(formants, 90, f0, rate=rate, length=rate // 4)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("formants", [(270, 2290, 3010, 3700), (730, 1090, 2440, 3500)])
def test_finds_the_pitch_of_synthetic_vowels(rate, formants):
    truth = np.geomspace(70, 450, 25)
    found = [pitch(token, rate, 0.125) for token in vowel(truth, rate, formants)]
    np.testing.assert_allclose(found, truth, rtol=0.01)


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
    assert np.isnan(pitch([], 16_000, [0.0])).all()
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
    assert np.mean(np.abs(np.log(np.array(found) / table["f0"])) < 0.1) > 0.93
