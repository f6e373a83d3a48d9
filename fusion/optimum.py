"""The exact optimum for two or three members.

Where two classes tie on a line, `linear` widens it to a band. Normally the bands are taken as the lines that
they stand for. But saturated probabilities put lines less than a band apart, and then the bands' own edges
are the boundaries.
"""

import numpy as np

from fusion.contests import Samples
from lpcore.checks import Array, Floats
from lpcore.kernels.simd.vector import aligned
from lpcore.kernels.weights import weight_optimum as cell
from lpcore.kernels.weights.combine import TIE
from lpcore.kernels.weights.rivals import EARLIER, SAMPLE, SCORES
from lpcore.parallel import run_blocks

_LINES_PER_CALL = 1_000_000
_FIRST_STACK = 128


def _lines(samples: Samples, band_edges: bool) -> tuple[Floats, Array]:
    """All samples' lines, and the share of each condition that is always right. A mean is one condition."""
    pieces = [(k, each.total, piece) for k, each in enumerate(samples.conditions) for piece in each.pieces]
    merged = 1 if samples.worst else len(samples.conditions)

    def work(start: int, stop: int) -> list[tuple[Floats, int, float]]:
        found = []
        for number, (condition, total, piece) in enumerate(pieces[start:stop], start):
            edges, duels, units, certain = samples.contests(piece)
            duels = duels[:, : edges[-1]]
            sample, scores = duels[SAMPLE].astype(np.int64), duels[SCORES:]
            mine, other = np.split(scores / (np.abs(scores).max(axis=0) + 1e-300), 2)
            lead, width = mine - other, TIE * np.maximum(np.abs(mine), np.abs(other))
            if band_edges:
                # They are moved in a little, so that rounding cannot undo what is found.
                lead += TIE * (1 - 2 * duels[EARLIER]) * np.abs(mine) - width / 200
                width /= 1000
            lines = np.zeros((len(sample), cell.LINE))
            lines.T[cell.LEAD :][: samples.members], lines.T[cell.WIDTH :][: samples.members] = lead, width
            lines.view(np.int64)[:, cell.SHARE] = units[sample] * (cell.FULL_SHARE / (total * merged))
            tag = (condition // merged << cell.CONDITION_SHIFT) + 2 * firsts[number]
            lines.view(np.int64)[:, cell.TAG] = tag + 2 * sample + (duels[EARLIER] != 0)
            found.append((lines, condition // merged, certain / (total * merged)))
        return found

    firsts = np.cumsum([0, *(len(samples.y[piece]) for *_, piece in pieces)]).tolist()
    blocks = run_blocks(work, len(pieces), 100 * samples.count / len(pieces))
    lines, conditions, shares = zip(*(each for block in blocks for each in block), strict=True)
    return np.concatenate(lines), np.bincount(conditions, shares)


def _doubled(array: Array) -> Array:
    return np.concatenate([array, array])


def _best_cell(lines: Floats, certain: Floats, members: int, blur: bool) -> tuple[Floats, int, float] | None:
    """The best cell's corners (3, corners), dimensions and share; None at a blurred tie, unless `blur`."""
    lists = np.empty(9 * len(lines) + 1, np.uint32)
    lists[: len(lines)] = np.arange(len(lines))
    cells, corners = (
        np.zeros((_FIRST_STACK + 1, 6), np.intp),
        np.zeros((_FIRST_STACK + 1, 3, cell.MOST_CORNERS)),
    )
    tallies, order = np.ones((_FIRST_STACK + 1, 2, len(certain))), np.arange(_FIRST_STACK)
    cells[0] = members, cell.WHOLE, 0, len(lines), len(lines), False
    corners[0, :, :3], tallies[0, 0] = np.eye(3), certain
    seen, ring = np.empty((len(lines) + 1, 4), np.int64), aligned(4, cell.RING)
    state, best = np.array([-1, 0, 1, 0, 0]), np.zeros(1)
    while state[cell.WAITING]:
        stack = lists, cells, corners, tallies, order
        cell.branch_and_bound(lines, lines.view(np.int64), *stack, seen, ring, state, best, _LINES_PER_CALL)
        if state[cell.BLURRED] and not blur:
            return None
        if state[cell.NEEDS] == cell.LISTS:
            lists = _doubled(lists)
        elif state[cell.NEEDS] == cell.STACK:
            cells, corners, tallies = map(_doubled, (cells, corners, tallies))
            order = np.concatenate([order, np.arange(len(order), len(cells) - 1)])
        state[cell.NEEDS] = 0
    return corners[-1, :, : state[cell.BEST_CORNERS]], state[cell.BEST_DIMENSIONS], best[0]


def _centred(point: Floats, directions: Array, lines: Floats) -> Floats:
    """Move to the middle of the region in which every sample that is right at the point stays right."""
    tags = lines.view(np.int64)[:, cell.TAG]
    leads = lines[:, cell.LEAD : cell.WIDTH]
    lead, width = leads @ point, lines[:, cell.WIDTH : cell.SHARE] @ point
    sample = (tags & (1 << cell.CONDITION_SHIFT) - 1) >> 1
    wrong = np.zeros(sample.max(initial=0) + 1, bool)
    wrong[sample[np.flatnonzero(np.where(tags & 1, lead <= width, lead < -width))]] = True
    walls = np.vstack([leads[np.flatnonzero(~wrong[sample] & (lead > width))], np.eye(3)[point > 0]]).T.copy()
    for direction in [*directions] * len(directions):
        nearness = (direction @ walls) / (point @ walls)
        if nearness.min() < 0 < nearness.max():
            point = point - direction * (1 / nearness.min() + 1 / nearness.max()) / 2
    return point


def best_weights(samples: Samples, band_edges: bool = False) -> tuple[Floats, float]:
    """Weights that no point of the simplex beats, and the share that they reach in exact arithmetic."""
    lines, certain = _lines(samples, band_edges)
    # Members whose scores are on unequal scales would crowd all lines against an edge.
    sizes = np.abs(lines[:: len(lines) // 1000 + 1, cell.LEAD : cell.WIDTH]).sum(axis=0)
    scales = np.where((sizes > 1e-100) & (sizes < sizes.max() / 4), sizes.max() / (sizes + 1e-100), 1)
    if (scales != 1).any():
        lines[:, : cell.SHARE] *= np.tile(scales, 2)
    if not (found := _best_cell(lines, certain, samples.members, blur=band_edges)):
        return best_weights(samples, band_edges=True)
    corners, dimensions, share = found
    point = corners.mean(axis=1)
    if dimensions:
        edges = np.eye(3) - np.eye(3)[[1, 2, 0]] if dimensions == 2 else [corners[:, 0] - corners[:, -1]]
        point = _centred(point, np.array(edges), lines)
    point *= scales
    return point[: samples.members] / point.sum(), share - cell.SLACK
