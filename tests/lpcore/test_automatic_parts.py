"""The automatic tracker's kernels beside plain twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import convolution_matrix, solve_toeplitz
from scipy.signal import argrelmax, lfilter

import lpcore
from lpcore.formant import decoding, frames, network
from lpcore.formant.excerpts import cut_excerpts
from lpcore.kernels.formant.band_scale import BANDS, band_to_hertz, hertz_to_band
from lpcore.kernels.formant.janssen import restore_stretches
from lpcore.kernels.formant.readings import BINS, PEAK_REACH, gather_mass
from lpcore.kernels.formant.tracker_inputs import mix_spectra
from tests.lpcore.test_automatic import in_a_row


@pytest.mark.parametrize("rows", [1, 5, 6, 7, 20])
def test_layers_equal_numpy(rows):
    random = np.random.default_rng(rows)
    first, second = random.normal(size=(network.DURATION + 2, 64)) / 8, random.normal(size=(65, 130))
    arrays = {"encoder0": first, "encoder1": second, "errors": None}
    inputs = random.normal(size=(rows, 3, network.DURATION + 1)).astype(np.float32)
    expected = np.maximum(inputs @ first[:-1] + first[-1], 0) @ second[:-1] + second[-1]
    states, voices, *_ = network.encode(network.unpack(arrays), inputs)
    assert_allclose(states, expected[..., : network.STATE], rtol=1e-3, atol=1e-3)
    assert_allclose(voices, expected[..., network.STATE :][..., : network.VOICE].mean(axis=1), 1e-3, 1e-3)


def test_selective_prediction_equals_levinson_on_the_band_below_the_ceiling():
    signal, spans, _ = in_a_row(16000, [110])
    poles = frames.analyse_frames(signal.astype("f"), 16000.0, spans[:, 0].copy()).poles
    hertz = np.fft.rfftfreq(8192, 1 / 16000)
    window = np.exp(-48 * (np.linspace(-0.5, 0.5, 802)[1:-1]) ** 2)
    for start, found in zip(spans[:, 0], poles, strict=True):
        frame = signal[start : start + 800]
        power = abs(np.fft.rfft(window * (frame - np.average(frame, weights=window)), 8192)) ** 2
        power *= 1 + (hertz / 100) ** 2
        power += 1e-4 * power[hertz < 4000].mean()
        for ceiling, own in zip(frames.CEILINGS[:4], found, strict=False):
            top = 1.1 * ceiling
            lags = np.cos(np.pi * np.outer(range(12), hertz / top)) @ (power * (hertz < top))
            roots = np.roots(np.r_[1, -solve_toeplitz(lags[:-1], lags[1:])])
            expected = np.sort(np.angle(roots[roots.imag > 0])) * top / np.pi
            assert_allclose(own[0, :3], expected[expected > 50][:3], rtol=0.005)


@pytest.mark.parametrize("rate", [8000.0, 16000.0, 44100.0])
def test_robust_prediction_leans_less_towards_harmonics(rate):
    signal, spans, truth = in_a_row(int(rate), [200, 240, 280])
    first_poles = frames.analyse_frames(signal.astype("f"), rate, spans[:, 0].copy()).poles[:, :, 0, 0]
    errors = abs(first_poles - truth[:, :1]).mean(axis=0)
    assert errors[-1] < 0.8 * errors[:3].min()


def plain_pulse_shape(frame, fit):
    x = np.array(
        [
            frame[fit.offset + first :][: len(taps)] @ taps
            for first, taps in zip(fit.firsts, fit.taps, strict=True)
        ]
    )
    x -= x.mean()
    taper, weights, order = fit.taper, fit.taper, len(x) - len(fit.taper)
    past = convolution_matrix(x, order + 1, "valid")
    for _ in range(3):
        weighted = past * np.sqrt(weights)[:, None]
        errors = past[:, 0] - past[:, 1:] @ np.linalg.lstsq(weighted[:, 1:], weighted[:, 0])[0]
        nearby = np.convolve(np.pad(errors**2, 1, "edge"), np.ones(3) / 3, "valid")
        weights = taper / (nearby + taper @ errors**2)
    smooth = np.r_[0, lfilter([1], [1, -0.8], x[1:] + x[:-1])]
    shifted = [np.pad(smooth, 60)[60 + order + lag :][: len(taper)] for lag in range(-28, 52, 2)]
    scale = np.sqrt(taper @ errors**6 * (taper @ smooth[order:] ** 2))
    kurtosis = taper @ errors**4 / (taper @ errors**2) ** 2
    unpredicted = taper @ errors**2 / (taper @ x[order:] ** 2)
    return np.r_[
        6 * np.dot(shifted, taper * errors**3) / scale,
        1.5 * np.log(kurtosis / 6),
        0.5 * np.log(unpredicted / 0.05),
    ]


@pytest.mark.parametrize("rate", [6000.0, 16000.0, 44100.0])
def test_the_pulse_shape_equals_numpy_for_either_polarity(rate):
    signal, spans, _ = in_a_row(int(rate), [130, 310])
    signal += 0.01 * np.random.default_rng(0).standard_normal(len(signal))
    expected = [plain_pulse_shape(signal[start:], frames._robust_fit(rate)) for start in spans[:, 0]]
    for polarity in (1, -1):
        found = frames.analyse_frames(polarity * signal.astype("f"), rate, spans[:, 0].copy()).pulses
        assert_allclose(found, expected, atol=2e-3)


def test_a_silent_frame_has_no_pulse_shape():
    assert_array_equal(frames.analyse_frames(np.zeros(1000, "f"), 16000.0, np.array([0])).pulses, 0)


def test_mixed_spectra_and_unrest_equal_numpy():
    random = np.random.default_rng(0)
    grid, own = (random.lognormal(0, 3, (2, count, BANDS)).astype("f") for count in (9, 3))
    mixes = random.random((3, 4, 10)).astype("f")
    out, unrest = np.empty((2, 3, 4 * BANDS), "f"), np.empty((2, BANDS), "f")
    mix_spectra(grid, own, mixes, out, unrest)
    mean = grid.mean(axis=(1, 2), keepdims=True)
    mixed = (
        np.einsum("smf,tfb->tsmb", mixes[..., :-1], grid / mean) + mixes[..., -1:] * (own / mean)[:, :, None]
    )
    assert_allclose(out, (0.4 * np.log(mixed + 1e-6) + 1).reshape(out.shape), atol=1e-4)
    powers = grid / mean + 1e-6
    assert_allclose(unrest, np.log(powers.mean(axis=1)) - np.log(powers).mean(axis=1), atol=1e-4)


def test_gathered_mass_is_a_convolution_whose_peaks_are_lifted():
    masses = np.random.default_rng(0).uniform(0.3, 1, (5, BINS)).astype("f")
    gathered, lifted = np.empty((2, 5, BINS), "f")
    gather_mass(masses, gathered, lifted, np.zeros(BINS + 2 * PEAK_REACH, "f"))
    biweight = (1 - np.linspace(-1, 1, 2 * PEAK_REACH + 1) ** 2) ** 2
    assert_allclose(gathered, [np.convolve(row, biweight, "same") for row in masses], rtol=1e-5)
    peaks = argrelmax(gathered, axis=1)
    masses[peaks] = gathered[peaks]
    assert_array_equal(lifted, masses)


def test_the_gap_between_two_sharp_rivals_is_no_peak():
    masses = sum(height * np.exp(-((np.arange(BINS) - at) ** 2) / 2) for at, height in [(30, 1), (40, 0.9)])
    gathered, lifted = np.empty((2, 1, BINS), "f")
    gather_mass(masses[None].astype("f"), gathered, lifted, np.zeros(BINS + 2 * PEAK_REACH, "f"))
    assert 31 < gathered.argmax() < 39
    assert lifted.argmax() == 30


def corrected(readings, bias, tidy):
    """With an expected error of one band."""
    blank = network.Decoding(*(np.zeros((1, 1, width)) for width in network.OUTPUTS))
    said = blank._replace(bias=np.array([[bias]], float), tidy=np.full((1, 1, 1), tidy))
    places, left = decoding._corrected(np.array(readings, float)[None, :, None], said)
    return places[0, :, 0], left[0, 0]


def test_corrected_formants_stay_in_order_and_above_zero_and_a_runner_up_keeps_its_own_peak():
    places, _ = corrected([[3, 40, 44], [3, 30, 44]], bias=[7, -5, 2], tidy=30)
    assert_allclose(places, [[0, 45, 46], [0, 30, 42]])


@pytest.mark.parametrize(
    ("tidy", "expected", "left"), [(30, [26, 41, 70], [0, 0, 0]), (-20, [30, 40, 70], [4, 1, 0])]
)
def test_a_tidy_voice_loses_its_bias_and_another_keeps_it_as_doubt(tidy, expected, left):
    places, doubt = corrected([[30, 40, 70]], bias=[4, -1, 0], tidy=tidy)
    assert_allclose(places[0], expected)
    assert_allclose(doubt, np.hypot(left, 1))


@pytest.mark.parametrize("rate", [8000.0, 22050.0, 48000.0])
def test_a_tone_lands_in_its_band_and_none_lies_above_half_the_rate(rate):
    tone = np.sin(2 * np.pi * 1234 * np.arange(int(rate) // 10) / rate)
    (bands,) = frames.band_powers(tone.astype("f"), rate, np.array([10]))
    assert abs(np.average(np.arange(BANDS), weights=bands) - hertz_to_band(1234)) < 0.15
    assert_array_equal(bands[band_to_hertz(np.arange(BANDS)) > rate / 2], 0)


def test_restored_samples_minimise_the_residual():
    random = np.random.default_rng(0)
    x, predictor = (
        random.normal(size=200),
        lpcore.convert(random.uniform(-0.7, 0.7, 9), "reflection", "predictor"),
    )
    places = np.sort(random.choice(np.arange(9, 191), 60, replace=False))
    matrix = convolution_matrix(np.r_[1, -predictor], len(x))
    known = np.delete(np.arange(len(x)), places)
    expected = np.linalg.lstsq(matrix[:, places], -matrix[:, known] @ x[known])[0]
    # Every other rail lies beyond the solution, and so holds it.
    rails = expected * np.resize([0.5, 2], len(places))
    restore_stretches(
        x, places, rails, np.array([[0, 60]]), predictor[None], np.empty((60, 10)), np.empty(70)
    )
    assert_allclose(x[places], expected * np.resize([1, 2], len(places)), atol=1e-5)


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
@pytest.mark.parametrize("bottom", [-0.35, -np.inf])
def test_clipped_excerpts_are_restored_and_others_left_alone(rate, bottom):
    signal, spans, _ = in_a_row(rate, [125])
    signal -= signal.mean()

    def likeness(samples):
        excerpts = cut_excerpts([samples] * len(spans), rate, spans)
        for at, (start, stop) in zip(excerpts.firsts + round(0.05 * rate) // 2, spans, strict=True):
            yield np.corrcoef(excerpts.samples[at : at + stop - start], signal[start:stop])[0, 1]

    clipped = signal.clip(bottom, 0.35)
    before = np.array([np.corrcoef(clipped[slice(*span)], signal[slice(*span)])[0, 1] for span in spans])
    assert_allclose(list(likeness(signal)), 1, atol=1e-10)
    shares = [np.mean((clipped != signal)[slice(*span)]) for span in spans]
    assert_allclose(cut_excerpts([clipped] * len(spans), rate, spans).restored, shares, atol=0.02)
    assert not cut_excerpts([signal] * len(spans), rate, spans).restored.any()
    # Clipping also cuts the impulses that excite these vowels, and those no predictor can restore.
    assert np.mean(1 - np.array(list(likeness(clipped)))) < 0.5 * np.mean(1 - before)


def test_a_hidden_layer_that_would_be_padded_is_refused():
    weights = network.unpack({"screen0": np.ones((4, 5)), "screen1": np.ones((6, 1)), "errors": None})
    with pytest.raises(ValueError, match="multiple of 32"):
        network.probability(weights.screen, np.ones((2, 3)))
