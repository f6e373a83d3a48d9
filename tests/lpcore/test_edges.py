"""No kernel reads outside its input: sizes around the vector width, against unreadable pages."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_equal

import lpcore
from tests.guarded import guarded

COUNTS = (0, 1, 3, 4, 5, 7, 8, 9, 16, 17)

ON_ROWS = {
    "autocorrelation": lambda x: lpcore.autocorrelation(x, x.shape[1] - 1, window="hann"),
    "lpc": lambda x: [
        lpcore.lpc(x, x.shape[1] - 1, method=m) for m in ("autocorrelation", "burg", "covariance")
    ],
    "float32": lambda x: [lpcore.lpc(x, x.shape[1] - 1, dtype="f4"), lpcore.power_spectrum(x, dtype="f4")],
    "from roots": lpcore.predictor_from_roots,
    "levinson": lpcore.levinson,
    "convert": lambda x: [
        lpcore.convert(x, "reflection", kind) for kind in ("predictor", "lar", "cepstrum", "lsf")
    ],
    "resonances": lambda x: lpcore.resonances(x, 8000),
    "spectra": lambda x: [lpcore.power_spectrum(x), lpcore.envelope(x, points=x.shape[1])],
    "filters": lambda x: [lpcore.residual(x, x), lpcore.synthesize(x, x)],
}
ON_SIGNALS = {
    "spans": lambda x: lpcore.features(x, 2, spans=[[0, 5], [len(x) - 7, len(x)], [0, len(x)]]),
    "view": lambda x: lpcore.features(lpcore.frames(x, len(x) - 9, 1), 3),
    "signals": lambda x: [
        lpcore.signal_features(x, 23, 5, pre_emphasis=0.9, center=c) for c in (False, True)
    ],
    "emphasis": lpcore.pre_emphasize,
    "filters": lambda x: [lpcore.residual(x, np.full((9, 3), 0.1), hop=hop) for hop in (1, 5, 300)],
    "resample": lambda x: [lpcore.resample(x, 16000, rate) for rate in (11000, 9999.5, 16000, 22050)],
    "formants": lambda x: [lpcore.formants(x, 16000, method=m) for m in ("burg", "autocorrelation")],
    "automatic": lambda x: lpcore.auto_formants(
        x, 16000, [[0, 1], [0, len(x)], [len(x) - 1, len(x)]], points=[0, 1]
    ),
    "noise": lambda x: lpcore.add_noise(x, 10, random_state=0),
    "pitch": lambda x: lpcore.pitch(x, 16000, [0, len(x) / 16000]),
}


@pytest.mark.parametrize("name", ON_ROWS)
def test_rows(name):
    rng = np.random.default_rng(0)
    for count, width, at_end in itertools.product(COUNTS, (2, *COUNTS[2:]), (False, True)):
        rows = rng.uniform(0, 0.5, (count, width))
        assert_equal(ON_ROWS[name](guarded(rows, at_end=at_end)), ON_ROWS[name](rows))


@pytest.mark.parametrize("name", ON_SIGNALS)
@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_signals(name, dtype):
    rng = np.random.default_rng(0)
    for length, at_end in itertools.product((23, 64, 801, 2048, 2049), (False, True)):
        signal = rng.integers(-1000, 1000, length).astype(dtype)
        assert_equal(ON_SIGNALS[name](guarded(signal, at_end=at_end)), ON_SIGNALS[name](signal))
