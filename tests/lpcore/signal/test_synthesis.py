import numpy as np
import pytest
from scipy import stats

from lpcore import threads
from lpcore.signal.synthesis import add_noise, perturb, synthesize_vowels
from tests.twins import synthesis as twin


@pytest.mark.parametrize("source", ["impulse", "glottal"])
@pytest.mark.parametrize(
    ("tokens", "count", "length"), [(1, 1, 1), (3, 4, 240), (4, 3, 256), (9, 5, 257), (17, 9, 1500)]
)
def test_vowels_equal_scipy_filtering(source, tokens, count, length):
    rng = np.random.default_rng(tokens)
    formants = (np.arange(count) + rng.uniform(0.2, 0.8, (tokens, count))) * 7900 / count
    bandwidths, pitch = rng.uniform(40, 300, (tokens, count)), rng.uniform(60, 400, tokens)
    pitch[0] = 200  # pulses exactly on samples, and a harmonic exactly at half the rate
    ours = synthesize_vowels(formants, bandwidths, pitch, rate=16000, length=length, source=source)
    if source == "glottal" and length == 1:
        assert not ours.any()
    else:
        expected = twin.vowels(formants, bandwidths, pitch, 16000, length, source)
        np.testing.assert_allclose(ours, expected, atol=1e-8 * np.abs(expected).max())


def test_every_whole_period_puts_impulses_on_its_multiples():
    periods = np.arange(3, 300)
    trains = synthesize_vowels([np.nan], 100, 8000 / periods, rate=8000, length=1100, source="impulse")
    np.testing.assert_array_equal(trains, np.arange(1100) % periods[:, None] == 0)


def test_a_glottal_vowel_has_only_harmonics_of_its_fractional_pitch():
    signal = synthesize_vowels([500, 1500, 2500], 80, 217, rate=8000, length=2_000_000)
    power = np.abs(np.fft.rfft(signal[-8000:])) ** 2
    assert power[217::217].sum() > (1 - 1e-9) * power.sum()
    assert np.abs(signal).max() == pytest.approx(0.5)


def test_a_batch_broadcasts_and_equals_its_rows_on_any_thread_count():
    formants, pitch = np.array([[700, 1200], [300, np.nan]]), np.linspace(80, 350, 75)[:, None]
    with threads(3):
        batch = synthesize_vowels(formants, [90, 110], pitch, rate=16000, length=4000)
    assert batch.shape == (75, 2, 4000)
    for i, f0 in enumerate(pitch[:, 0]):
        np.testing.assert_array_equal(batch[i, 1], synthesize_vowels([300], 90, f0, rate=16000, length=4000))


def test_empty_input_gives_empty_output():
    assert synthesize_vowels(np.empty((0, 3)), 90, 100, rate=8000, length=5).shape == (0, 5)
    assert synthesize_vowels([500], 90, 100, rate=8000, length=0).shape == (0,)
    assert add_noise(np.empty((2, 0)), 10).shape == (2, 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"formants": [500, 4000]}, "half the rate"),
        ({"formants": [0, 1500]}, "between 0"),
        ({"formants": 500}, "last axis"),
        ({"formants": ["a", "b"]}, "real numbers"),
        ({"bandwidths": [80, np.nan]}, "bandwidths must be positive"),
        ({"bandwidths": [80, 90, 100]}, "broadcast"),
        ({"pitch": np.nan}, "pitch"),
        ({"pitch": 0.01}, "pitch"),
        ({"length": 0.3}, "must be an integer"),
        ({"length": 10**12}, "at most"),
        ({"rate": np.inf}, "rate"),
        ({"source": "buzz"}, "source"),
    ],
)
def test_bad_vowels_name_the_cause(change, cause):
    arguments = {"formants": [500, 1500], "bandwidths": 80, "pitch": 100, "rate": 8000, "length": 240}
    with pytest.raises(ValueError, match=cause):
        synthesize_vowels(**arguments | change)


def test_each_row_gets_gaussian_noise_at_its_own_level():
    signal = (np.sin(np.arange(200_000) * 0.1) * [[30000], [100], [0]]).astype(np.int16)
    noise = add_noise(signal, [0, 20, 10], random_state=1) - signal
    ratio = np.mean(signal[:2].astype(float) ** 2, axis=1) / noise[:2].var(axis=1)
    np.testing.assert_allclose(10 * np.log10(ratio), [0, 20], atol=0.05)
    assert np.mean((noise[0] / noise[0].std()) ** 4) == pytest.approx(3, abs=0.05)
    assert not noise[2].any()
    np.testing.assert_array_equal(add_noise(signal, np.inf), signal)


def test_the_noise_is_normal_and_white():
    noise = add_noise(np.ones(1_000_003), 0, random_state=0) - 1
    assert stats.kstest(noise, "norm").pvalue > 0.01
    assert np.mean(np.abs(noise) > 3) == pytest.approx(0.0027, rel=0.06)
    for values in noise, noise**2 - 1:
        assert max(abs(values[lag:] @ values[:-lag]) for lag in range(1, 40)) < 0.004 * (values @ values)


@pytest.mark.parametrize("shape", [(1,), (15,), (17,), (5000, 7), (3, 2, 11_000)])
def test_noise_follows_box_and_muller_across_rows_and_pieces(shape):
    signal = np.random.default_rng(0).normal(size=shape[::-1]).T
    words = np.random.default_rng(1).integers(2**64, size=(signal.size // 16 + 1) * 8, dtype=np.uint64)
    radii, angles = (words.view(np.uint32).reshape(-1, 2, 8).swapaxes(0, 1) + 0.5) / 2**32
    points = np.sqrt(-2 * np.log(radii)) * np.exp(2j * np.pi * (angles - 0.5))
    noise = np.hstack([points.real, points.imag]).ravel()[: signal.size].reshape(shape)
    expected = signal + noise * np.sqrt(np.mean(signal**2, axis=-1, keepdims=True))
    np.testing.assert_allclose(add_noise(signal, 0, random_state=1), expected, atol=1e-7)


def test_each_row_may_have_its_own_span():
    signal = np.tile(np.repeat([1.0, 3.0], 50_000), (2, 1))
    noise = add_noise(signal, 0, span=[[0, 10], [50_000, 100_000]], random_state=0) - signal
    np.testing.assert_allclose(noise.std(axis=1), [1, 3], rtol=0.01)


def test_the_level_comes_from_the_finite_samples_of_the_span():
    signal = np.zeros(100_000)
    signal[1000:2000], signal[1500] = 2, np.nan
    noise = add_noise(signal, 20, span=(1000, 2000), random_state=0) - signal
    assert np.isnan(noise).sum() == 1
    assert noise[2000:].std() == pytest.approx(0.2, rel=0.01)


def test_perturbation_is_uniform_with_a_size_for_each_dimension():
    moved = perturb(np.ones((50_000, 2)), [0.1, 3], random_state=0) - 1
    np.testing.assert_allclose(
        np.quantile(moved / [0.1, 3], [0, 0.25, 1], axis=0).T, [[-1, -0.5, 1]] * 2, atol=0.02
    )


@pytest.mark.parametrize("function", [add_noise, perturb])
def test_a_seed_fixes_the_result_and_the_input_is_kept(function):
    values = np.ones((3, 50))
    first, again, other = (function(values, 1, random_state=seed) for seed in (5, 5, 6))
    assert (first == again).all()
    assert (first != other).all()
    assert (values == 1).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: add_noise(x, np.nan), "decibels"),
        (lambda x: add_noise(x, [1, 2, 3]), "snr has shape"),
        (lambda x: add_noise(x, 0, span=(0.1, 0.2)), "sample indices"),
        (lambda x: add_noise(x, 0, span=(4, 11)), "end <= 10"),
        (lambda x: add_noise(x + 1j, 0), "real numbers"),
        (lambda x: perturb(x, 1, random_state="0"), "random_state"),
        (lambda x: perturb(x, -1), "negative"),
        (lambda x: perturb(x, [1, 2]), "size has shape"),
    ],
)
def test_bad_noise_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(np.ones((2, 10)))
