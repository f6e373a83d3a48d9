"""The three combination rules of Byorick, Ramachandran and Polikar."""

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, number
from lpcore.weights.rules import highest_sum, most_votes, vote_weights
from lpcore.weights.scores import check_amounts, check_scores, check_weights


def linear(scores: ArrayLike, weights: ArrayLike | None = None) -> Array:
    """The class with the highest weighted sum of scores.

    Sums within 1e-12 (relative) of the best are tied, and the lowest index wins.

    Parameters
    ----------
    scores : array (members, samples, classes), or a list of arrays (samples, classes)
        Finite, of any real dtype and layout.
    weights : array (members,), optional
        Not negative, and not all zero. The default is equal weights.

    Returns
    -------
    ndarray (samples,)
        Class indices.

    Examples
    --------
    >>> scores = [[[0.6, 0.4]], [[0.1, 0.9]]]
    >>> linear(scores), linear(scores, [0.9, 0.1])
    (array([1]), array([0]))
    """
    checked = check_scores(scores)
    if weights is None:
        return highest_sum(checked, np.full(checked.members, 1 / checked.members))
    return highest_sum(checked, check_weights(weights, "weights", checked.members))


def majority_vote(scores: ArrayLike) -> Array:
    """The class that most members put first. A tied vote goes to the highest summed score.

    Parameters
    ----------
    scores : array (members, samples, classes), or a list of arrays (samples, classes)
        Finite, of any real dtype and layout.

    Returns
    -------
    ndarray (samples,)
        Class indices.

    Examples
    --------
    >>> majority_vote([[[0.6, 0.4]], [[0.6, 0.4]], [[0.0, 1.0]]])
    array([0])
    """
    checked = check_scores(scores)
    return most_votes(checked, np.ones(checked.members))


def weighted_majority_vote(scores: ArrayLike, errors: ArrayLike, *, floor: float = 1e-6) -> Array:
    """A vote in which each member counts ln(1 / error). A tied vote goes to the highest summed score.

    Parameters
    ----------
    scores : array (members, samples, classes), or a list of arrays (samples, classes)
        Finite, of any real dtype and layout.
    errors : array (members,)
        The share of held-out samples that each member gets wrong, from 0 to 1.
    floor : float
        Smaller errors count as this one.

    Returns
    -------
    ndarray (samples,)
        Class indices.

    Examples
    --------
    >>> weighted_majority_vote([[[0.6, 0.4]], [[0.6, 0.4]], [[0.0, 1.0]]], errors=[0.4, 0.4, 0.1])
    array([1])
    """
    checked = check_scores(scores)
    rates = check_amounts(errors, "errors", checked.members, "member")
    if (rates > 1).any():
        raise ValueError(f"errors must be shares between 0 and 1, but one is {rates.max():g}")
    if number(floor, "floor", 0, 1) == 0:
        raise ValueError("floor must be above 0, or a member without errors gets an infinite weight")
    return most_votes(checked, vote_weights(rates, floor))
