"""Class probabilities under normal distributions: linear and quadratic discriminants."""

from typing import NamedTuple

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import (
    TILE,
    Matrix,
    affine,
    lowest_power,
    read_tile,
    softmax,
    squared_length,
    write_tile,
)
from lpcore.kernels.simd.vector import LANES, fma, store

# Rows of a triangular matrix that are multiplied together, each only as far as the last one reaches.
BAND = 4


class Discriminant(NamedTuple):
    """The log score of class c for a scaled row x.

    If linear, it is an affine map of x, and `weights` is that (classes, features + 1) matrix, flat.
    If not, it is constants[c] - |W_c x + b_c|² / 2 with a lower triangular W_c. For each class and each BAND
    rows of W_c, `weights` then holds their columns up to the diagonal, and b_c.
    """

    scaling: Array
    linear: bool
    weights: Array
    constants: Array


@kernel(inline=True)
def _quadratic_scores(model: Discriminant, features: int, tile: Array, scores: int) -> None:
    at, whitened = 0, features
    for c in range(len(model.constants)):
        for top in range(0, features, BAND):
            reach = min(top + BAND, features)
            affine(model.weights, Matrix(at, reach - top, reach, False), tile, 0, tile, whitened + top)
            at += (reach - top) * (reach + 1)
        for offset in range(0, TILE, LANES):
            score = fma(squared_length(tile, whitened, features, offset), -0.5, model.constants[c])
            store(tile, (scores + c) * TILE + offset, score)


@kernel
def class_probabilities(
    rows: Array, picks: Array, model: Discriminant, gains: bool, tile: Array, out: Array
) -> None:
    """The softmax of the scores, for the picked rows.

    gains: whether out holds something to add to the scores first. tile: 2 * features + classes lines.
    """
    features, classes = rows.shape[1], out.shape[1]
    scores = 2 * features
    for first in range(0, len(picks), TILE):
        read_tile(rows, picks, first, model.scaling, tile, 0)
        if model.linear:
            affine(model.weights, Matrix(0, classes, features, False), tile, 0, tile, scores)
        else:
            _quadratic_scores(model, features, tile, scores)
        if gains:
            for i in range(min(TILE, len(picks) - first)):
                for c in range(classes):
                    tile[(scores + c) * TILE + i] += out[picks[first + i], c]
        softmax(tile, scores, classes, lowest_power(tile))
        write_tile(tile, scores, picks, first, out)
