"""The exact optimum for two or three members.

Where two classes tie on a line, the tie rule widens it to a band. Normally the bands are taken as the lines
that they stand for. But saturated probabilities put lines less than a band apart, and then the bands' own
edges are the boundaries.
"""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.weights import weight_optimum
from lpcore.kernels.weights.decisions import TIE
from lpcore.kernels.weights.simplex_cells import FULL_SHARE, LINE, new_cut
from lpcore.parallel import run_each
from lpcore.weights.grid_search import search_grid
from lpcore.weights.result import WeightSearch, result_at
from lpcore.weights.samples import OpenSamples, Samples
from lpcore.weights.scores import size_of, split

_LINES_PER_CALL = 1_000_000  # so that Ctrl-C is noticed
_FIRST_STACK = 128
_FALLBACK_STEPS = 600


class _Cell(NamedTuple):
    corners: Floats  # (3, corners)
    dimensions: int
    share: float  # of the samples that are right in it


def _piece_lines(found: OpenSamples, total: int, band_edges: bool) -> Array:
    """A line for each pair, whose sample's share is its part of `total` units."""
    pairs, count = found.pairs, found.pairs.starts[-1]
    own, other, loses_ties = pairs.own[:, :count], pairs.other[:, :count], pairs.loses_ties[:count] != 0
    size = np.maximum(np.abs(own), np.abs(other)).max(axis=0) + 1e-300
    own, other = own / size, other / size
    margin, tie = own - other, TIE * np.maximum(np.abs(own), np.abs(other))
    if band_edges:
        # The edge on the side where the tie is lost, moved in a little so that rounding cannot undo a find.
        margin += np.where(loses_ties, -TIE, TIE) * np.abs(own) - tie / 200
        tie /= 1000
    lines = np.zeros(count, LINE)
    lines["margin"][:, : len(own)], lines["tie"][:, : len(own)] = margin.T, tie.T
    lines["sample"], lines["loses_ties"] = pairs.sample[:count], loses_ties
    lines["share"] = found.units[pairs.sample[:count]] * (FULL_SHARE / total)
    return lines


def _lines(samples: Samples, band_edges: bool) -> tuple[Array, Array]:
    """All samples' lines, and the share of each condition that is always right.

    The kernel maximises the lowest share among conditions, so for their mean they are pooled into one.
    """
    size = samples.data.scores.piece_size
    pieces = [(k, piece) for k, each in enumerate(samples.conditions) for piece in split(each.samples, size)]
    first_samples = np.cumsum([0, *(size_of(piece) for _, piece in pieces)])

    def work(number: int) -> tuple[Array, int, float]:
        condition, piece = pieces[number]
        total = samples.conditions[condition].total
        if not samples.worst:
            condition, total = 0, total * len(samples.conditions)
        found = samples.data.open_samples(piece)
        lines = _piece_lines(found, total, band_edges)
        lines["sample"] += first_samples[number]
        lines["condition"] = condition
        return lines, condition, found.always_right / total

    done = run_each(work, list(range(len(pieces))), 100 * samples.count / len(pieces))
    lines, conditions, shares = zip(*done, strict=True)
    # NumPy copies records field by field, and bytes at once.
    return np.concatenate([each.view(np.uint8) for each in lines]).view(LINE), np.bincount(conditions, shares)


def _doubled(array: Array) -> Array:
    return np.concatenate([array, array], dtype=array.dtype)


def _best_cell(lines: Array, always_right: Floats, members: int, stop_if_blurred: bool) -> _Cell | None:
    """The best cell; or None on meeting a margin that is about as large as a tie, if that is to stop it."""
    stack, cut = (
        weight_optimum.new_stack(_FIRST_STACK, members, len(lines), always_right),
        new_cut(len(lines)),
    )
    progress = stack.progress[0]
    while progress["waiting"]:
        reason = weight_optimum.branch_and_bound(lines, stack, cut, _LINES_PER_CALL)
        if progress["blurred"] and stop_if_blurred:
            return None
        if reason == weight_optimum.LISTS_FULL:
            stack = stack._replace(lists=_doubled(stack.lists))
        elif reason == weight_optimum.STACK_FULL:
            order = np.append(stack.order, len(stack.order) + np.arange(len(stack.order)))
            stack = stack._replace(cells=_doubled(stack.cells), tallies=_doubled(stack.tallies), order=order)
    best = progress["best"]
    return _Cell(best["corners"][:, : best["corner_count"]], best["dimensions"], progress["best_share"])


def _centred(point: Floats, directions: Floats, lines: Array) -> Floats:
    """Move to the middle of the region in which every sample that is right at the point stays right."""
    margin, tie = lines["margin"] @ point, lines["tie"] @ point
    lost = np.where(lines["loses_ties"], margin <= tie, margin < -tie)
    wrong = np.zeros(lines["sample"].max(initial=0) + 1, bool)
    wrong[lines["sample"][lost]] = True
    binding = np.flatnonzero(~wrong[lines["sample"]] & (margin > tie))
    walls = np.vstack([lines["margin"][binding], np.eye(3)[point > 0]]).T.copy()
    for direction in [*directions] * len(directions):
        nearness = (direction @ walls) / (point @ walls)  # each wall is reached by a step of -1 / nearness
        if nearness.min() < 0 < nearness.max():
            point = point - direction * (1 / nearness.min() + 1 / nearness.max()) / 2
    return point


def _member_scales(lines: Array) -> Floats:
    """Factors (3,) for members whose margins are far smaller, which would crowd all lines against an edge."""
    sizes = np.abs(lines["margin"][:: len(lines) // 1000 + 1]).sum(axis=0)
    return np.where((sizes > 1e-100) & (sizes < sizes.max() / 4), sizes.max() / (sizes + 1e-100), 1)


def _best_weights(samples: Samples, band_edges: bool = False) -> tuple[Floats, float]:
    """Weights that no point of the simplex beats, and the share that they reach in exact arithmetic."""
    lines, always_right = _lines(samples, band_edges)
    scales = _member_scales(lines)
    if (scales != 1).any():
        lines["margin"] *= scales
        lines["tie"] *= scales
    cell = _best_cell(lines, always_right, samples.members, stop_if_blurred=not band_edges)
    if cell is None:
        return _best_weights(samples, band_edges=True)
    point = cell.corners.mean(axis=1)
    if cell.dimensions == 2:
        point = _centred(point, np.eye(3) - np.eye(3)[[1, 2, 0]], lines)
    elif cell.dimensions == 1:
        point = _centred(point, (cell.corners[:, 0] - cell.corners[:, -1])[None], lines)
    point *= scales
    return point[: samples.members] / point.sum(), cell.share


def search_exactly(samples: Samples) -> WeightSearch:
    """The best of all weights of two or three members, in the middle of their region."""
    weights, share = _best_weights(samples)
    result = result_at(samples, weights)
    if result.objective[0] >= share - weight_optimum.SAME_SHARE:
        return result
    # The optimum hangs on a tie that rounding decides, as where scores of both signs cancel to 0.
    on_grid = result_at(samples, search_grid(samples, _FALLBACK_STEPS, 1).weights)
    return on_grid if on_grid.objective[0] > result.objective[0] else result
