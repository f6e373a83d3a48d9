"""Every array function and estimator method on a small, a TIMIT-sized and a ten-times-TIMIT input.

The other files race rivals; this one checks that time and memory grow no faster than the job.
"""

import timeit
import tracemalloc
from functools import cache

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import classifiers
import fusion
import lpcore
import vowels
from bench.report import duration
from tests.twins.classifiers import blobs
from tests.twins.prediction import speech_like

SIZES = (100, 51_414, 514_140)


@cache
def signal(rows):
    return speech_like(rows + 3, 57).ravel().astype(np.float32)


def view(rows):
    return lpcore.frames(signal(rows), 203, 57)


@cache
def predictors(rows):
    return lpcore.lpc(view(rows), 11, window="hann").predictor


@cache
def tokens(rows):
    return blobs(rows, 7, 9, 0, 0.8)


@cache
def scores(rows):
    return np.random.default_rng(0).random((3, rows, 9), np.float32), tokens(rows)[1]


def formants(rows):
    return 500 * np.arange(1, 8, 2) * np.exp(0.1 * tokens(rows)[0][:, :4])


def fitted(estimator):
    return estimator.fit(*tokens(2000))


def call(function, inputs, *arguments, **options):
    """Makes the input, and returns the call to time."""

    def prepare(rows):
        given = inputs(rows)
        given = given if isinstance(given, tuple) else (given,)
        return lambda: function(*given, *arguments, **options)

    return prepare


def vowel_spans(rows):
    return signal(rows), 16000, np.arange(0, rows * 57 - 1500, 1500)[:, None] + [0, 1400]


ESTIMATORS = {name: getattr(classifiers, name) for name in ("Gaussian", "PNN", "RBF", "MLP", "CategoryART")}
WORK = {
    "autocorrelation": call(lpcore.autocorrelation, view, 11),
    "lpc, Burg": call(lpcore.lpc, view, 11, method="burg"),
    "lpc, covariance": call(lpcore.lpc, view, 11, method="covariance"),
    "features, LSF": call(lpcore.features, view, 11, kind="lsf", window="hann"),
    "features, float32": call(lpcore.features, view, 11, window="hann", dtype=np.float32),
    "signal_features": call(lpcore.signal_features, signal, 203, 57, 11, window="hann", pre_emphasis=0.97),
    "levinson": call(lpcore.levinson, lambda rows: lpcore.autocorrelation(view(rows), 11)),
    "convert": call(lpcore.convert, predictors, "predictor", "lar"),
    "is_stable": call(lpcore.is_stable, predictors),
    "resonances": call(lpcore.resonances, predictors, 11000),
    "envelope": call(lpcore.envelope, predictors, points=50),
    "power_spectrum": call(lpcore.power_spectrum, lambda rows: view(rows)[:, :100]),
    "pre_emphasize": call(lpcore.pre_emphasize, signal),
    "residual": call(lpcore.residual, lambda rows: (signal(rows), predictors(rows)), hop=57),
    "synthesize": call(lpcore.synthesize, lambda rows: (signal(rows), predictors(rows)[0])),
    "resample": call(lpcore.resample, signal, 22050, 10000),
    "formants": call(lpcore.formants, signal, 22050),
    "auto_formants": call(lpcore.auto_formants, vowel_spans),
    "pitch": call(lpcore.pitch, lambda rows: (signal(rows), 16000, np.linspace(0, rows / 300, rows // 10))),
    "track_formants": call(lpcore.track_formants, lambda rows: (formants(rows), formants(rows) / 10)),
    "synthesize_vowels": call(lpcore.synthesize_vowels, formants, 100, 120, rate=22050, length=57),
    "add_noise": call(lpcore.add_noise, signal, 10),
    "perturb": call(lpcore.perturb, predictors, 0.1),
    "normalize": call(vowels.normalize, lambda rows: (formants(rows), "lobanov"), speakers=None),
    "linear": call(fusion.linear, lambda rows: scores(rows)[0]),
    "majority_vote": call(fusion.majority_vote, lambda rows: scores(rows)[0]),
    "weighted_majority_vote": call(
        fusion.weighted_majority_vote, lambda rows: scores(rows)[0], [0.1, 0.2, 0.3]
    ),
    "search_weights": call(fusion.search_weights, scores),
    **{
        f"{name}.fit": call(lambda X, y, make=make: make().fit(X, y), tokens)
        for name, make in ESTIMATORS.items()
    },
    **{
        f"{name}.predict_proba": call(
            lambda model, X: model.predict_proba(X), lambda rows, make=make: (fitted(make()), tokens(rows)[0])
        )
        for name, make in ESTIMATORS.items()
    },
}


@pytest.mark.parametrize("name", WORK)
def test_growth(benchmark, figure, name):
    seconds, megabytes = [], []
    with lpcore.threads(1), threadpool_limits(1):
        benchmark.pedantic(WORK[name](SIZES[0]), warmup_rounds=1)
        if not benchmark.enabled:
            return
        for rows in SIZES:
            work = WORK[name](rows)
            tracemalloc.start()
            work()
            megabytes.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
            seconds.append(min(timeit.repeat(work, number=1, repeat=1 if rows == SIZES[-1] else 3)))
    figure(f"`{name}`", f"{' / '.join(map(duration, seconds))}; {megabytes[2]:,.0f} MB", table="growth")
    # Ten times the rows no longer fit the cache, so a little more than ten times the time is to be expected.
    # Growth with the square of the rows would be a hundredfold.
    assert seconds[2] < 40 * seconds[1]
    assert megabytes[2] < 25 * megabytes[1] + 10
