"""What a Fusion learns from held-out scores, and how it applies that."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fusion.search import check_search, search_weights
from fusion.training import HeldOut
from lpcore.checks import Floats, choice, number
from lpcore.learn.holdout import sample_every_class
from lpcore.learn.temperature import fit_temperature
from lpcore.weights.rules import LEAST_PROBABILITY, first_choices, fused_probabilities, vote_weights
from lpcore.weights.scores import check_weights

if TYPE_CHECKING:
    from fusion.estimator import Fusion

Learner = Callable[[HeldOut], Floats]

_PRIOR_ROWS = 1000.0  # a round number: searched weights are noisy far below it, and steady far above
_MOST_CALIBRATION_ROWS = 20_000


def member_errors(held_out: HeldOut) -> Floats:
    wrong = np.array([first_choices(member) != held_out.y for member in held_out.scores])
    return np.minimum(np.average(wrong, axis=1, weights=held_out.weights), 1)


def _vote_shares(held_out: HeldOut) -> Floats:
    """Each member's share of ln(1 / error). One without errors counts as if it had made half of one."""
    weights = vote_weights(member_errors(held_out), floor=0.5 / len(held_out.y))
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _searched(options: dict[str, Any], held_out: HeldOut) -> Floats:
    return search_weights(
        held_out.scores, held_out.y, sample_weight=held_out.weights, keep=1, **options
    ).weights


def _shrunk(
    learn: Learner, prior: Floats, prior_rows: float, most_members: int | None, held_out: HeldOut
) -> Floats:
    """The mean of the learned and the prior weights, each counted by its rows."""
    learned = learn(held_out)
    weights = len(held_out.y) * learned + prior_rows * prior
    if most_members is not None:
        weights[np.lexsort((-prior, -learned))[most_members:]] = 0
    return weights / weights.sum()


def _shares(weights: ArrayLike, name: str, members: int) -> Floats:
    checked = check_weights(weights, name, members)
    return checked / checked.sum()


def plan_weights(model: "Fusion", members: int, rows: int) -> tuple[Floats, Learner | None]:
    """The weights to use if nothing is held out, and what learns better ones from held-out rows.

    Bad settings fail here, before any member is fitted.
    """
    if not isinstance(model.weights, str):
        if model.rule == "weighted_vote":
            raise ValueError("rule='weighted_vote' learns its weights: give an array to rule='vote'")
        return _shares(model.weights, "weights", members), None
    searches: dict[str, dict[str, Any]] = {
        "search": {"steps": model.steps, "metric": model.metric},
        "likelihood": {"steps": "auto", "metric": "log_loss"},
        "equal": {},
    }
    search, equal = (
        choice(model.weights, "weights (if not an array)", searches),
        np.full(members, 1 / members),
    )
    learn: Learner
    if model.rule == "weighted_vote":
        learn, most_members = _vote_shares, None
    elif model.rule == "linear" and search:
        options: dict[str, Any] = search | {"max_members": model.max_members, "executor": model.executor}
        check_search(**options, members=members, samples=rows)
        learn, most_members = partial(_searched, options), model.max_members
    else:
        return equal, None

    prior, prior_rows = equal, 0.0
    if model.prior is not None:
        prior, prior_rows = _shares(model.prior, "prior", members), _PRIOR_ROWS
    if model.prior_strength is not None:
        prior_rows = number(model.prior_strength, "prior_strength", 0)
    return prior, partial(_shrunk, learn, prior, prior_rows, most_members) if prior_rows else learn


def likeliest_temperature(held_out: HeldOut, weights: Floats, voting: bool) -> float:
    every_row, rng = np.arange(len(held_out.y)), np.random.default_rng(0)
    rows = sample_every_class(every_row, held_out.y, _MOST_CALIBRATION_ROWS, rng)
    logs = np.log(fused_probabilities(held_out.scores[:, rows], weights, voting) + LEAST_PROBABILITY)
    return fit_temperature(
        logs, held_out.y[rows], None if held_out.weights is None else held_out.weights[rows]
    )


def combine_present(scores: Floats, weights: Floats, voting: bool, temperature: float) -> Floats:
    """`fused_probabilities`, each row from the members whose scores for it are not NaN."""
    present = ~np.isnan(scores[:, :, 0])
    if present.all():
        return fused_probabilities(scores, weights, voting, temperature)
    if not present.any(axis=0).all():
        raise ValueError("scores has rows that are NaN for every member")
    out = np.empty(scores.shape[1:])
    left = np.ones(len(out), bool)
    while left.any():  # once for each set of members that occurs
        members = present[:, left.argmax()]
        rows = np.flatnonzero((present == members[:, None]).all(axis=0))
        own_weights = weights[members] if weights[members].any() else np.ones(members.sum())
        # The temperature was fitted to the whole mixture, and says nothing about a part of it.
        own_temperature = 1.0 if weights[~members].any() else temperature
        out[rows] = fused_probabilities(scores[np.ix_(members, rows)], own_weights, voting, own_temperature)
        left[rows] = False
    return out
