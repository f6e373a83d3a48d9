"""Which search suits the members, the samples and the metric, and the limits past which none does."""

import math
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from lpcore.checks import integer
from lpcore.weights.climbing import search_by_climbing
from lpcore.weights.grid import grid_size
from lpcore.weights.grid_search import is_stored, search_grid
from lpcore.weights.likelihood import check_probabilities, search_likelihood, search_likelihood_grid
from lpcore.weights.optimum import search_exactly
from lpcore.weights.result import WeightSearch, listed, result_at
from lpcore.weights.samples import Samples
from lpcore.weights.subsets import MOST_BOUNDED_STEPS, search_subsets, search_triplets

MAX_MEMBERS = 1000
MAX_STEPS = 1_000_000
MAX_SUBSETS = 200_000
MAX_POINTS = 2_000_000_000
MAX_ROWS_TIMES_SAMPLES = 10**12
MAX_LOGARITHMS = 10**11

_AUTO_STEPS, _AUTO_MEMBERS = 100, 5


class Plan(NamedTuple):
    """A search that is within the limits."""

    method: Literal["grid", "exact", "climb", "likelihood", "likelihood grid"]
    steps: int  # of a grid
    subset_size: int  # the most members that get weight
    every_subset: bool  # otherwise the lightest members are dropped until few enough are left


def _approximately(count: int) -> str:
    return f"{count:,}" if count < 1e30 else f"about 10^{math.log10(count):.0f}"


def _grid_refusal(steps: int, size: int, subsets: int, samples: int, log_loss: bool) -> str | None:
    """Why the grids of so many subsets of this size are too large, if they are."""
    points = subsets * grid_size(steps, size)
    members = f"{size} members" if subsets == 1 else f"{subsets:,} subsets of {size} members"
    what = f"steps={steps} for {members} is a grid of {_approximately(points)} points"
    remedy = "use fewer steps, or steps='auto'"
    if points > MAX_POINTS:
        return f"{what}, and the limit is {MAX_POINTS:,}: {remedy}"
    if subsets * grid_size(steps, size - 1) * samples > MAX_ROWS_TIMES_SAMPLES:
        return f"{what}, too large to search for {samples:,} samples: {remedy}"
    if log_loss and (points * samples > MAX_LOGARITHMS or not is_stored(steps, size)):
        return f"{what}, too large for the log loss of {samples:,} samples: {remedy}"
    return None


def plan_search(steps: Any, max_members: int | None, log_loss: bool, members: int, samples: int) -> Plan:
    """The plan for `steps`, which is a number, "auto" or None. Refuses a search that is past the limits."""
    integer(members, "the number of members in a search", 1, MAX_MEMBERS)
    size = members if max_members is None else min(integer(max_members, "max_members"), members)
    subsets = math.comb(members, size)
    few_subsets = subsets <= MAX_SUBSETS
    if isinstance(steps, str):
        if steps != "auto":
            raise ValueError(f"steps must be an integer, 'auto' or None, not {steps!r}")
        if log_loss:
            return Plan("likelihood", 0, size, few_subsets and size <= _AUTO_MEMBERS)
        if (
            size <= _AUTO_MEMBERS
            and few_subsets
            and not _grid_refusal(_AUTO_STEPS, size, subsets, samples, False)
        ):
            return Plan("grid", _AUTO_STEPS, size, True)
        return Plan("climb", 0, size, False)

    if not few_subsets:
        raise ValueError(
            f"max_members={size} of {members} members is {_approximately(subsets)} subsets, "
            f"and the limit is {MAX_SUBSETS:,}: use steps='auto'"
        )
    if steps is None:
        if size > 3 and not log_loss:
            raise ValueError(f"the exact optimum (steps=None) takes up to three members, not {size}")
        return Plan("likelihood" if log_loss else "exact", 0, size, True)
    steps = integer(steps, "steps", 1, MAX_STEPS)
    if refusal := _grid_refusal(steps, size, subsets, samples, log_loss):
        raise ValueError(refusal)
    return Plan("likelihood grid" if log_loss else "grid", steps, size, True)


def _search_all_members(plan: Plan, keep: int, executor: Executor | None, samples: Samples) -> WeightSearch:
    if plan.method == "likelihood" or (plan.method == "likelihood grid" and samples.members == 1):
        return search_likelihood(samples)
    if plan.method == "likelihood grid":
        return search_likelihood_grid(samples, plan.steps, executor)
    if samples.members == 1:
        return result_at(samples, np.ones(1))
    if plan.method == "exact":
        return search_exactly(samples)
    if plan.method == "climb":
        return search_by_climbing(samples)
    return search_grid(samples, plan.steps, keep, executor)


def _search_dropping_members(plan: Plan, samples: Samples) -> WeightSearch:
    """Search, drop the lighter half of the members that are too many, and search again."""
    members = np.arange(samples.members)
    found = _search_all_members(plan, 1, None, samples)
    while (surplus := np.count_nonzero(found.weights) - plan.subset_size) > 0:
        heaviest = np.argsort(-found.weights, kind="stable")[: plan.subset_size + surplus // 2]
        members = members[np.sort(heaviest)]
        found = _search_all_members(plan, 1, None, samples.of_members(members))
    weights = np.zeros(samples.members)
    weights[members] = found.weights
    found = replace(found, weights=weights, weights_at=listed(weights[None]), complete=False)
    alone = search_subsets(samples, 1, 1, partial(_search_all_members, plan, 1, None))
    return alone if alone.objective[0] > found.objective[0] else found


def run_search(plan: Plan, samples: Samples, keep: int, executor: Executor | None) -> WeightSearch:
    """Carry out the plan. Where not every point can be returned, `keep` of the best are."""
    if plan.method == "likelihood" and samples.worst and len(samples.conditions) > 1:
        raise ValueError("the worst condition's log loss is searched on a grid: give a number for steps=")
    if plan.method in ("likelihood", "likelihood grid"):
        check_probabilities(samples)

    search = partial(_search_all_members, plan, keep, executor)
    if plan.subset_size == samples.members:
        return search(samples)
    if not plan.every_subset:
        return replace(_search_dropping_members(plan, samples), exhaustive=False)
    if plan.method == "grid" and plan.subset_size == 3 and plan.steps <= MOST_BOUNDED_STEPS:
        return search_triplets(samples, plan.steps, keep, executor)
    return search_subsets(samples, plan.subset_size, keep, search)
