"""Roots and spectra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import freqz

import lpcore
from tests.lpcore.lp.test_conversion import predictors
from tests.twins.prediction import speech_like


def assert_same_roots(ours, theirs, tolerance):
    distances = abs(ours[:, None] - theirs) / np.maximum(1, abs(theirs))
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < tolerance


@pytest.mark.parametrize("order", [1, 2, 3, 10, 11, 24, 48, 130])
def test_roots_match_lapack(order):
    wild = np.random.default_rng(order).normal(size=(9, order)) * np.logspace(-8, 8, 9)[:, None]
    rows = np.r_[predictors(order), wild]
    found = lpcore.roots(rows)
    for row, ours in zip(rows, found, strict=True):
        theirs = np.roots(np.r_[1, -row])
        assert_same_roots(ours, theirs, 1e-9)
        assert (ours.imag == 0).sum() == (theirs.imag == 0).sum()
    assert_array_equal(found[2], lpcore.roots(rows[2]))


def test_awkward_roots():
    rows = [
        [0, 0, 0, 0],
        [0.5, 0, 0, 0],
        -np.poly([0.5, 0.5, -0.25, 0.7])[1:],
        [np.nan, 0, 0, 0],
        [0, 0, 0, 1],
    ]
    found = lpcore.roots(rows)
    assert_array_equal(found[0], 0)
    assert_allclose(np.sort(found[1]), [0, 0, 0, 0.5])
    assert_allclose(np.sort(found[2]), [-0.25, 0.5, 0.5, 0.7], atol=1e-6)
    assert np.isnan(found[3]).all()
    assert_same_roots(found[4], np.array([1, -1, 1j, -1j]), 1e-14)


@pytest.mark.parametrize("order", [1, 2, 11, 48, 130])
def test_roots_lead_back_to_their_predictor_in_any_order(order):
    rows = predictors(order)
    found = lpcore.roots(rows)
    by_angle = np.take_along_axis(found, np.angle(found).argsort(), -1)
    assert_allclose(lpcore.predictor_from_roots(by_angle), rows, atol=1e-9 * abs(rows).max())


def test_predictor_from_roots_matches_numpy_and_refuses_unpaired_roots():
    poles = [0.3, 0.2 + 0.9j, -1.5, 0.2 - 0.9j]
    found = lpcore.predictor_from_roots([poles, [np.nan, 0, 0, 0]])
    assert_allclose(found, [-np.poly(poles)[1:], [np.nan] * 4], atol=1e-14)
    with pytest.raises(ValueError, match=r"conjugate pairs.* row 1"):
        lpcore.predictor_from_roots([poles, [0.3, 0.2 + 0.9j, -1.5, 0.2 - 0.8j]])


def test_resonances_recover_chosen_poles():
    frequencies, bandwidths = np.array([2500, 30, 500, 4000]), np.array([120, 50, 60, -200])
    poles = np.exp((2j * frequencies - bandwidths) * np.pi / 10_000)
    found = lpcore.resonances(-np.poly(np.r_[poles, poles.conj(), 0.5, -0.5]).real[1:], 10_000)
    assert_allclose(found, [[500, 2500, 4000, np.nan, np.nan], [60, 120, 200, np.nan, np.nan]], atol=1e-7)


@pytest.mark.parametrize(
    ("length", "size"), [(1, 2), (3, 4), (8, 8), (11, 16), (31, 32), (240, 512), (1000, 1024)]
)
def test_power_spectrum_matches_numpy(length, size):
    frames = speech_like(11, length)
    expected = abs(np.fft.rfft(frames * np.hamming(length), size)) ** 2
    assert_allclose(
        lpcore.power_spectrum(frames, size=size, window="hamming"), expected, atol=1e-13 * expected.max()
    )


@pytest.mark.parametrize("points", [2, 33, 300])
def test_envelope_matches_scipy(points):
    model = lpcore.lpc(speech_like(5, 200), 7)
    for row, error, ours in zip(
        *model[::2], lpcore.envelope(model.predictor, model.error, points=points), strict=True
    ):
        assert_allclose(ours, error * abs(freqz(1, np.r_[1, -row], np.linspace(0, np.pi, points))[1]) ** 2)


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"error": 1j}, "real"), ({"error": [1, 2]}, "does not fit")]
)
def test_bad_envelope_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lpcore.envelope(np.zeros(1024), **arguments)
