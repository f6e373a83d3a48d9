import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lpcore
from tests.lpcore.lp.test_prediction import KINDS
from tests.twins import prediction as twin


def predictors(order, count=21):
    return lpcore.lpc(twin.speech_like(count, 400, seed=order), order, window="hann").predictor


@pytest.mark.parametrize("order", [1, 2, 3, 10, 13, 48, 100])
def test_every_conversion_round_trips(order):
    values = {kind: lpcore.convert(predictors(order), "predictor", kind) for kind in KINDS}
    for source, target in itertools.product(KINDS, KINDS):
        assert_allclose(lpcore.convert(values[source], source, target), values[target], atol=1e-8)


@pytest.mark.parametrize("order", [1, 2, 7, 12, 31])
def test_cepstra_and_line_frequencies_match_their_definitions(order):
    for row in predictors(order, 5):
        assert_allclose(
            lpcore.convert(row, "predictor", "cepstrum", count=50), twin.cepstrum_by_fft(row, 50), atol=1e-9
        )
        assert_allclose(lpcore.convert(row, "predictor", "lsf"), twin.line_frequencies(row), atol=1e-10)


def test_close_line_frequencies_are_kept_apart():
    lines = np.array([0.2, 0.2001, 0.2003, 1, 1.00001, 2, 3.1, 3.11])
    assert_allclose(
        lpcore.convert(lpcore.convert(lines, "lsf", "reflection"), "reflection", "lsf"), lines, atol=1e-7
    )


def test_one_pole():
    model = lpcore.lpc(0.9 ** np.arange(400), 1)
    assert model.predictor == pytest.approx([0.9])
    cepstrum = lpcore.convert(model.predictor, "predictor", "cepstrum", count=4)
    assert_allclose(cepstrum, [0.9, 0.405, 0.243, 0.164025])
    assert_allclose(lpcore.convert(cepstrum, "cepstrum", "predictor", count=1), [0.9])


def test_log_area_ratios_over_their_range():
    k = np.tanh(np.linspace(-15, 15, 1001))[:, None]
    assert_allclose(lpcore.convert(k, "reflection", "lar"), np.log((1 - k) / (1 + k)), rtol=1e-14, atol=1e-15)


def test_stability_agrees_with_the_roots():
    rows = np.random.default_rng(0).normal(0, 0.4, (300, 5))
    expected = np.array([abs(np.roots(np.r_[1, -row])).max() < 1 for row in rows])
    assert 50 < expected.sum() < 250
    assert_array_equal(lpcore.is_stable(rows), expected)
    for kind in ("lar", "lsf"):
        assert_array_equal(np.isnan(lpcore.convert(rows, "predictor", kind)).T, [~expected] * 5)
    assert not lpcore.is_stable([[1.0], [np.nan]]).any()


def test_bad_arguments_name_the_cause():
    with pytest.raises(ValueError, match="radians"):
        lpcore.convert([500, 1500], "lsf", "predictor")
    with pytest.raises(ValueError, match="order 2"):
        lpcore.convert([0.5, 0.1], "predictor", "lar", count=3)
