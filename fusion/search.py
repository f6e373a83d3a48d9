"""The search for the weights under which linear fusion is most often right."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import choice, integer
from lpcore.weights.grid import grid_size
from lpcore.weights.grid_search import search_grid
from lpcore.weights.optimum import search_exactly
from lpcore.weights.result import WeightSearch, result_at
from lpcore.weights.samples import MAX_MEMBERS, check_samples
from lpcore.weights.scores import check_scores

MAX_STEPS = 1_000_000
MAX_POINTS = 2_000_000_000
MAX_ROWS_TIMES_SAMPLES = 10**12
MAX_KEPT = 10_000


def check_steps(steps: int | None, members: int, samples: int) -> None:
    """Refuse a search that is past the limits."""
    integer(members, "the number of members in a search", 1, MAX_MEMBERS)
    if steps is None:
        if members > 3:
            raise ValueError(f"the exact optimum (steps=None) takes up to three members, not {members}")
        return
    steps = integer(steps, "steps", 1, MAX_STEPS)
    size = grid_size(steps, members)
    points = f"{size:,}" if size < 1e30 else f"about 10^{math.log10(size):.0f}"
    what = f"steps={steps} for {members} members is a grid of {points} points"
    if size > MAX_POINTS:
        raise ValueError(f"{what}, and the limit is {MAX_POINTS:,}: use fewer steps")
    if grid_size(steps, members - 1) * samples > MAX_ROWS_TIMES_SAMPLES:
        raise ValueError(f"{what}, too large to search for {samples:,} samples: use fewer steps")


def search_weights(
    scores: ArrayLike,
    y: ArrayLike,
    *,
    steps: int | None = 100,
    sample_weight: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    across: str = "mean",
    keep: int = 100,
) -> WeightSearch:
    """Find the weights under which `linear` is most often right.

    scores: (members, samples, classes), of any real dtype; a memory map is read piece by piece.
    y: (samples,) class indices.
    steps: try every weight vector in multiples of 1 / steps, and return the best one that is nearest to the
        centroid of all best ones. None finds the exact optimum, for up to three members.
    sample_weight: (samples,), or "balanced" to maximise the mean of the classes' recalls.
    conditions: (samples,) labels of test conditions, such as signal-to-noise ratios. The search then
        maximises the "mean" or the "worst" of their accuracies, as `across` says.
    keep: how many of the best points to return from a grid of over five million, which is not stored.
    """
    worst = choice(across, "across", {"mean": False, "worst": True})
    samples = check_samples(check_scores(scores), y, sample_weight, conditions, worst)
    keep = integer(keep, "keep", 1, MAX_KEPT)
    check_steps(steps, samples.members, samples.count)
    if samples.members == 1:
        return result_at(samples, np.ones(1))
    return search_exactly(samples) if steps is None else search_grid(samples, int(steps), keep)
