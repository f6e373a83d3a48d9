"""The fusion rules and the weight search, written the obvious way, and scores to try them on."""

import itertools
from functools import lru_cache

import numpy as np


def first_of_best(fused):
    best = fused.max(axis=-1, keepdims=True)
    return (fused >= best - 1e-12 * np.abs(best)).argmax(axis=-1)


def linear(scores, weights):
    return first_of_best(sum(w * member for w, member in zip(weights, scores, strict=True)))


def vote(scores, weights):
    tally = linear_sum = 0
    for weight, member in zip(weights, scores, strict=True):
        tally = tally + weight * (first_of_best(member)[:, None] == np.arange(member.shape[1]))
        linear_sum = linear_sum + member
    tied = tally >= tally.max(axis=1, keepdims=True) * (1 - 1e-12)
    return first_of_best(np.where(tied, linear_sum, -np.inf))


def grid(members, steps):
    bars = np.array(list(itertools.combinations(range(steps + members - 1), members - 1)))
    return (np.diff(bars, axis=1, prepend=-1, append=steps + members - 1) - 1) / steps


def right(scores, y, weights):
    """(points, samples): whether linear fusion is right."""
    blocks = np.array_split(weights, max(1, weights.size * scores[0].size // 1_000_000))
    return np.vstack([linear(scores, block.T[:, :, None, None]) == y for block in blocks])


def soft_scores(members, samples, classes, seed=0, skill=2.0, shared=0.7):
    """Probabilities of members whose errors are partly shared, and the true classes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=samples)
    logits = rng.standard_normal((members, samples, classes)) * np.sqrt(1 - shared**2)
    logits += shared * rng.standard_normal((samples, classes))
    logits[:, np.arange(samples), y] += skill * np.linspace(1, 0.8, members)[:, None]
    scores = np.exp(1.5 * logits, out=logits)
    scores /= scores.sum(axis=2, keepdims=True)
    return scores, y


ENSEMBLES = ["alike", "graded", "few good", "families", "unequally sharp"]


def ensemble(kind, members, samples, classes, seed=0):
    """Probabilities of members that differ in one of several ways, and the true classes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=samples)
    logits = 0.7 * rng.standard_normal((members, samples, classes))
    skill, sharpness = rng.uniform(1.2, 2.2, members), np.full(members, 1.5)
    if kind == "alike":
        skill[:] = 1.8
    elif kind == "few good":
        skill = np.where(np.arange(members) % 6 == 1, 2.2, 0.6)
    elif kind == "families":
        logits = 0.7 * (logits + rng.standard_normal((3, samples, classes))[rng.integers(3, size=members)])
    elif kind == "unequally sharp":
        sharpness = np.exp(rng.uniform(-1, 2, members))
    logits += 0.7 * rng.standard_normal((samples, classes))
    logits[:, np.arange(samples), y] += skill[:, None]
    logits *= sharpness[:, None, None]
    scores = np.exp(logits, out=logits)
    scores /= scores.sum(axis=2, keepdims=True)
    return scores, y


def greedy_selection(scores, y, rounds=25):
    """Caruana's ensemble selection, with replacement: the weights of its best round."""
    total, picks, best = np.zeros_like(scores[0]), np.zeros(len(scores)), (-1, None)
    for _ in range(rounds):
        correct = [np.count_nonzero((total + member).argmax(axis=1) == y) for member in scores]
        total += scores[np.argmax(correct)]
        picks[np.argmax(correct)] += 1
        if max(correct) > best[0]:
            best = max(correct), picks / picks.sum()
    return best[1]


@lru_cache(1)
def _awkward(members, samples, classes, seed):
    rng = np.random.default_rng(seed)
    soft, y = soft_scores(members, samples, classes, seed, skill=1.0)
    one_hot = np.eye(classes)[soft.argmax(axis=2)]
    fifths = rng.multinomial(5, soft) / 5
    small = rng.integers(-2, 3, soft.shape)
    return {
        "soft": soft,
        "fifths": fifths,
        "thirds": rng.multinomial(3, soft) / 3,
        "fifths and thirds": np.concatenate([fifths[:1], rng.multinomial(3, soft[1:]) / 3]),
        "one-hot": one_hot,
        "one one-hot": np.concatenate([soft[:-1], one_hot[-1:]]),
        "zeros": 0 * soft,
        "a zero member": np.concatenate([0 * soft[:1], fifths[1:]]),
        "identical": np.repeat(fifths[:1], members, axis=0),
        "negative": fifths - 1,
        "both signs": small / 3,
        "logarithms": np.log(soft),
        "saturated": (soft / soft.max(axis=2, keepdims=True)) ** 60,
        "rounded apart": (fifths + soft) - soft,
        "at the tolerance": rng.integers(1, 3, soft.shape) * (1 + 0.5e-12 * small),
        "float32": fifths.astype(np.float32).astype(float),
        "unequal scales": fifths * np.logspace(-9, 9, members)[:, None, None],
        "huge": fifths * 1e300,
        "subnormal": fifths * 1e-320,
    }, y


def awkward_scores(kind, members, samples, classes, seed):
    """Scores that tie often, or nearly, or that are of an unusual size, and the true classes."""
    kinds, y = _awkward(members, samples, classes, seed)
    return kinds[kind].copy(), y


AWKWARD = list(_awkward(2, 1, 2, 0)[0])


def arrangement_points(scores, y):
    """Weights in every corner, edge and cell that the samples' boundaries cut the simplex into."""
    members = len(scores)
    leads = (scores[:, np.arange(len(y)), y, None] - scores).reshape(members, -1).T
    lines = np.vstack([np.pad(leads, ((0, 0), (0, 3 - members))), np.eye(3)])
    lines = np.unique(lines[(lines.max(axis=1) > 0) & (lines.min(axis=1) <= 0)], axis=0)
    lines /= np.abs(lines).max(axis=1, keepdims=True)
    points = []
    for line in lines:
        crossings = np.cross(line, lines)
        crossings = crossings[np.abs(crossings.sum(axis=1)) > 1e-9]
        crossings /= crossings.sum(axis=1, keepdims=True)
        crossings = crossings[np.argsort(crossings @ np.cross(line, np.ones(3)))]
        middles = (crossings[1:] + crossings[:-1]) / 2
        points += [crossings, middles, middles + 1e-7 * line, middles - 1e-7 * line]
    points = np.vstack(points)
    points = np.maximum(points[points.min(axis=1) > -1e-12], 0)[:, :members]
    return points[points.any(axis=1)]
