"""Slow and obvious versions of the classifiers, and seeded data for them."""

from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax


def blobs(rows, features=3, classes=4, seed=0, apart=1.0):
    """Overlapping Gaussian classes. The centres do not depend on the seed, and every class has a row."""
    centers = np.random.default_rng(features).normal(0, apart, (classes, features))
    rng = np.random.default_rng([seed, rows])
    y = rng.permutation(rows) % classes
    return centers[y] + rng.normal(size=(rows, features)), y


def units(X, centers, spread):
    return np.exp2(-cdist(X, centers, "sqeuclidean") / spread**2)


def pnn(X, y, queries, spread):
    squares = cdist(queries, X, "sqeuclidean") / spread**2
    sums = np.exp2(squares.min(axis=1, keepdims=True) - squares) @ (y[:, None] == np.unique(y))
    return sums / sums.sum(axis=1, keepdims=True)


def newrb(X, y, spread, goal, most):
    """The rows chosen as centres, and the outputs on X, by Gram-Schmidt on the whole activation matrix."""
    targets, activations = 1.0 * (y[:, None] == np.unique(y)), units(X, X, spread)
    left, chosen = activations.copy(), []
    while True:
        with np.errstate(all="ignore"):
            ratios = (left.T @ targets) ** 2 / np.outer((left**2).sum(axis=0), (targets**2).sum(axis=0))
        scores = (np.nan_to_num(ratios) ** 2).sum(axis=1)
        scores[chosen] = -1
        chosen.append(scores.argmax())
        column = left[:, chosen[-1]].copy()
        left -= np.outer(column, column @ left / (column @ column))
        design = np.column_stack([activations[:, chosen], np.ones(len(X))])
        outputs = design @ np.linalg.lstsq(design, targets)[0]
        if len(chosen) == most or (len(chosen) > 1 and np.mean((outputs - targets) ** 2) < goal):
            return chosen, outputs


def layers(X, sizes, weights, relu=False, soft=False):
    """The inputs and each layer's activations, with the weight matrices."""
    values, matrices, at = [X], [], 0
    for i, (m, n) in enumerate(pairwise(sizes), start=2):
        matrices.append(weights[at : at + n * (m + 1)].reshape(n, m + 1))
        at += n * (m + 1)
        total = values[-1] @ matrices[-1][:, :-1].T + matrices[-1][:, -1]
        if i == len(sizes):
            values.append(softmax(total, axis=1) if soft else expit(total))
        else:
            values.append(np.maximum(total, 0) if relu else expit(total))
    return values, matrices


def gdx(X, y, sizes, weights, epochs):
    """The weights after so many epochs of traingdx, and how many steps it rejected."""
    targets = np.eye(sizes[-1])[y]

    def error_and_descent(weights):
        values, matrices = layers(X, sizes, weights)
        delta, parts = 2 * (targets - values[-1]) / targets.size, []
        for below, above, matrix in zip(values[-2::-1], values[:0:-1], matrices[::-1], strict=True):
            delta = delta * above * (1 - above)
            parts.insert(0, delta.T @ np.column_stack([below, np.ones(len(X))]))
            delta = delta @ matrix[:, :-1]
        return np.mean((targets - values[-1]) ** 2), np.concatenate(parts, axis=None)

    rate, rejected = 0.01, 0
    error, descent = error_and_descent(weights)
    step = rate * descent
    for _ in range(epochs):
        step = 0.9 * step + 0.1 * rate * descent
        new_error, new_descent = error_and_descent(weights + step)
        if new_error / error > 1.04:
            rate, rejected = rate * 0.7, rejected + 1
            step = rate * descent
        else:
            rate *= 1.05 if new_error < error else 1
            weights, error, descent = weights + step, new_error, new_descent
    return weights, rejected


def _sums(values):
    return np.cumsum(values, axis=-1)[..., -1]


def art(X, y, rule, vigilance=0.9, rate=0.1, choice=1e-3):
    """The nodes' weights and labels after one pass over rows in [0, 1]."""
    weights, seen = np.empty((0, 2 * X.shape[1])), []
    for row, label in zip(np.hstack([X, 1 - X]), y, strict=True):
        overlaps, needed, winner = _sums(np.minimum(row, weights)), vigilance, None
        matches = overlaps / X.shape[1]
        order = np.argsort(-overlaps / (choice + _sums(weights)), kind="stable")
        for node in order[matches[order] >= vigilance]:
            if matches[node] >= needed:
                if rule != "track" or seen[node][0] == label:
                    winner = node
                    break
                needed = matches[node] + 1e-10
        if winner is None:
            weights, seen = np.vstack([weights, row]), [*seen, [label]]
        elif rule != "skip" or seen[winner][0] == label:
            weights[winner] = rate * np.minimum(row, weights[winner]) + (1 - rate) * weights[winner]
            seen[winner].append(label)
    return weights, np.array([part[-1] if rule == "relabel" else np.bincount(part).argmax() for part in seen])


def art_winners(X, weights, choice=1e-3):
    overlaps = _sums(np.minimum(np.hstack([X, 1 - X])[:, None], weights))
    return (overlaps / (choice + _sums(weights))).argmax(axis=1)
