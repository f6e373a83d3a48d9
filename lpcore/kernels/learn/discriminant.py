"""Class probabilities under Gaussians with a covariance for each class."""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import TILE, affine, gather, scatter, softmax, squared_length
from lpcore.kernels.simd.vector import LANES, fma, store

# Rows of a triangular matrix that are multiplied together, each only as far as the last one reaches.
BAND = 4


@kernel
def quadratic_probabilities(
    rows: Array, picks: Array, scaling: Array, bands: Array, constants: Array, tile: Array, out: Array
) -> None:
    """softmax over c of constants[c] - |W_c x + b_c|**2 / 2, for lower triangular W_c.

    bands: for each class and each BAND rows of W_c, their columns up to the diagonal and then b_c; flat.
    tile: 2 * features + classes lines.
    """
    features, classes = rows.shape[1], len(constants)
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        at = 0
        for c in range(classes):
            for top in range(0, features, BAND):
                reach = min(top + BAND, features)
                affine(bands, at, reach, reach - top, tile, 0, tile, features + top)
                at += (reach - top) * (reach + 1)
            for offset in range(0, TILE, LANES):
                score = fma(squared_length(tile, features, features, offset), -0.5, constants[c])
                store(tile, (2 * features + c) * TILE + offset, score)
        softmax(tile, 2 * features, classes, -1000.0)
        scatter(tile, 2 * features, picks, first, out)
