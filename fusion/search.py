"""The search for the weights under which linear fusion does best."""

from concurrent.futures import Executor
from typing import Literal

from numpy.typing import ArrayLike

from lpcore.checks import choice, integer
from lpcore.weights.result import WeightSearch
from lpcore.weights.samples import check_samples
from lpcore.weights.scores import check_scores
from lpcore.weights.search import Plan, plan_search, run_search

MAX_KEPT = 10_000

Steps = int | Literal["auto"] | None


def check_search(
    steps: Steps, metric: str, max_members: int | None, executor: Executor | None, members: int, samples: int
) -> Plan:
    """Refuse bad settings, or a search of so many members and samples that is past the limits."""
    log_loss = choice(metric, "metric", {"accuracy": False, "balanced": False, "log_loss": True})
    if executor is not None and not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}")
    return plan_search(steps, max_members, log_loss, members, samples)


def search_weights(
    scores: ArrayLike,
    y: ArrayLike,
    *,
    steps: Steps = "auto",
    metric: str = "accuracy",
    max_members: int | None = None,
    sample_weight: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    across: str = "mean",
    keep: int = 100,
    executor: Executor | None = None,
) -> WeightSearch:
    """Find the weights under which `linear` does best.

    Parameters
    ----------
    scores : array (members, samples, classes), or a list of arrays (samples, classes)
        Of any real dtype, for up to 1,000 members. Memory maps are read piece by piece.
    y : array (samples,)
        The true classes, as indices into the columns of the scores.
    steps : int, "auto" or None
        A number tries every weight vector in multiples of 1 / steps, and returns the best one that is nearest
        to the centroid of all best ones. "auto" is 100 for up to five members; for more it climbs along
        lines from several starts, which is not exhaustive. None finds the exact optimum of up to three.
    metric : {"accuracy", "balanced", "log_loss"}
        "balanced" is the mean of the classes' recalls. "log_loss" needs probabilities; unless `steps` is a
        number, its exact optimum is found, for any number of members.
    max_members : int, optional
        Give weight to at most so many members. Every subset of that size is searched; where that is past the
        limits, steps="auto" drops the lightest members instead.
    sample_weight : array (samples,) or "balanced", optional
        What each sample counts for. "balanced" gives every class the same total.
    conditions : array (samples,), optional
        Labels of test conditions, such as signal-to-noise ratios. The metric is then taken in each.
    across : {"mean", "worst"}
        Whether the mean or the worst of the conditions is to be best.
    keep : int
        How many of the best points to return with `max_members`, or from a grid of over five million.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Its workers count shards of the samples on a grid. The result is the same.

    Returns
    -------
    WeightSearch
        The `weights` (members,), their `accuracy`, whether they are proven best (`exhaustive`), and the
        counts at the other points.

    Examples
    --------
    Each member is wrong on one sample, and only a mixture gets both right.

    >>> first, second = [[0.9, 0.1], [0.6, 0.4]], [[0.4, 0.6], [0.1, 0.9]]
    >>> result = search_weights([first, second], [0, 1], steps=4)
    >>> result.weights, result.accuracy, result.exhaustive
    (array([0.5, 0.5]), 1.0, True)
    >>> result.correct
    array([1, 2, 2, 2, 1])
    """
    checked = check_scores(scores)
    worst = choice(across, "across", {"mean": False, "worst": True})
    samples = check_samples(checked, y, sample_weight, conditions, worst, balanced=metric == "balanced")
    plan = check_search(steps, metric, max_members, executor, samples.members, samples.count)
    return run_search(plan, samples, integer(keep, "keep", 1, MAX_KEPT), executor)
