"""The automatic tracker's runner-up readings for some tokens of a finished table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Floats
from vowels.corpus import Source
from vowels.measurement.earlier import with_audio
from vowels.measurement.measures.automatic import choose
from vowels.measurement.measures.base import FORMANTS
from vowels.measurement.running import Running, gathered_for, walks
from vowels.measurement.settings import Settings
from vowels.schema import Status

READINGS = 3
_COMPANIONS = 24  # further tokens of each speaker, by which the tracker knows the voice


def tracker_readings(source: Source, rows: ArrayLike, shares: Sequence[float] = (0.2, 0.5, 0.8)) -> Floats:
    """Ask the tracker for its readings of some tokens, whatever values their table holds by now.

    Parameters
    ----------
    source : Source
        Usually a table that `measure` wrote, from `read_source`. Its channels and offsets are obeyed.
    rows : array_like of int, shape (n,)
        Positions in `source.tokens`.
    shares : sequence of float
        Where to measure, as shares of each token.

    Returns
    -------
    ndarray of shape (n, 3, len(shares), 3)
        F1 to F3 in hertz: the best reading of each token, then two runners-up. NaN where there is none.
        The best is only close to what `measure` found, as fewer of the speaker's tokens are heard.
    """
    tokens, asked = source.tokens.reset_index(drop=True), np.asarray(rows, np.int64)
    others = tokens[tokens["speaker"].isin(tokens["speaker"].iloc[asked].dropna())]
    if "status" in others:
        others = others[others["status"] == Status.OK.value]
    heard = np.union1d(asked, others.groupby("speaker").head(_COMPANIONS).index)
    part = replace(source, tokens=tokens.iloc[heard].reset_index(drop=True), unselected=tokens[:0])

    readings = np.full((len(heard), READINGS, len(shares), FORMANTS), np.nan)
    for some, walked in walks(with_audio(part), Settings(points=tuple(shares)), Running()):
        if walked.values:
            found = choose(gathered_for("automatic", walked, some["speaker"]))
            readings[some.index] = np.concatenate([found.frequencies[:, None], found.alternatives], axis=1)
    return readings[heard.searchsorted(asked)]
