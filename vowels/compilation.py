"""Filling the kernel cache ahead of time, by a small run of everything."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import soundfile

import classifiers
import fusion
import lpcore
import vowels
from lpcore.checks import Array
from lpcore.compilation import compile_signal_kernels, is_cached
from vowels.recognition.demonstration import synthesize_corpus

_SPEAKERS = 6


def _fit_and_predict(estimator: Any, features: Array, labels: Array) -> None:
    estimator.fit(features, labels)
    estimator.predict(features)
    estimator.predict_proba(features)


def _classifiers() -> None:
    random = np.random.default_rng(0)
    labels = np.arange(1500) % 3
    features = random.normal(size=(len(labels), 4)) + labels[:, None]
    estimators = [
        classifiers.Gaussian(),
        classifiers.Gaussian(covariance="class"),
        classifiers.CategoryART(),
        classifiers.CategoryART(vigilance=0.97),  # many nodes, which are searched through an index
        classifiers.PNN(),
        classifiers.RBF(),
        classifiers.MLP(),
        classifiers.MLP(solver="gdx", max_epochs=2),
    ]
    for estimator in estimators:
        _fit_and_predict(estimator, features, labels)
        if "dtype" in estimator.get_params():
            _fit_and_predict(estimator.set_params(dtype=np.float32), features, labels)
    with_gaps = np.where(features > 2, np.nan, features)
    for covariance in ("pooled", "class"):
        classifiers.Gaussian(covariance).fit(features, labels).predict(with_gaps)


def _fusion() -> None:
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 50)
    for dtype in (np.float64, np.float32):
        scores = random.dirichlet(np.ones(3), (7, len(labels))).astype(dtype)
        fusion.linear(scores)
        fusion.majority_vote(scores)
        fusion.weighted_majority_vote(scores, np.full(len(scores), 0.2))
        for members in (2, 3, 4, 5, 7):
            for metric in ("accuracy", "balanced", "log_loss"):
                fusion.search_weights(scores[:members], labels, metric=metric)
        fusion.search_weights(scores, labels, max_members=3)
        fusion.search_weights(scores[:3], labels, steps=None)


def _corpus(folder: Path) -> Path:
    """A few synthetic speakers, of whom the first is recorded in floats at 48 kHz and the rest in 16 bits."""
    table = synthesize_corpus(folder, _SPEAKERS)
    first = folder / pd.read_csv(table)["file"][0]
    signal, rate = soundfile.read(first)
    soundfile.write(first, lpcore.resample(signal, rate, 48_000), 48_000, "FLOAT")
    return table


def _commands() -> None:
    with TemporaryDirectory(prefix="vowels-compile-") as folder:
        corpus = _corpus(Path(folder))
        measured = vowels.measure(corpus, intensity=True, tracks=5, dct=3, lp="lsf", normalize="lobanov")
        vowels.measure(corpus, ceiling=5500)
        vowels.summarize(measured)
        vowels.predict(vowels.train(corpus), corpus)
        vowels.predict(vowels.train(measured), measured)


def compile(*, progress: Callable[[int, int], None] | None = None) -> None:
    """Compile the numerical kernels now, so that no later call has to wait for that.

    The machine code is kept beside the package, or under NUMBA_CACHE_DIR if that is set. It suits the
    processor that compiled it; another kind of processor compiles its own.

    Parameters
    ----------
    progress : callable, optional
        Called as progress(steps done, steps in all).

    Raises
    ------
    ValueError
        If there is no writable folder to keep the code in.
    """
    if not is_cached():
        raise ValueError("compiled kernels cannot be kept: set NUMBA_CACHE_DIR to a writable folder")
    steps = (_commands, compile_signal_kernels, _classifiers, _fusion)
    for done, step in enumerate(steps, 1):
        step()
        if progress:
            progress(done, len(steps))
