"""The exact optimum for two or three members."""

import numpy as np

from fusion.contests import Samples
from fusion.scores import Array
from lpcore.checks import Floats
from lpcore.kernels import weight_optimum as cell
from lpcore.kernels.vector import aligned
from lpcore.parallel import run_blocks

_LINES_PER_CALL = 5_000_000
_FIRST_STACK = 128
_CENTRING_SWEEPS = 3


def _lines(samples: Samples) -> tuple[Floats, Floats]:
    """All samples' lines, and the share of each condition that is always right. A mean is one condition."""
    pieces = [(k, each.total, piece) for k, each in enumerate(samples.conditions) for piece in each.pieces]
    merged = 1 if samples.worst else len(samples.conditions)

    def work(start: int, stop: int) -> list[tuple[Floats, int, float]]:
        found = []
        for number, (condition, total, piece) in enumerate(pieces[start:stop], start):
            contests, table, units, certain = samples.contests(piece)
            lines = np.zeros((len(table) - len(contests), cell.LINE))
            # Neighbouring contests need different tags, also across pieces that have no lines.
            tag = (condition // merged << cell.CONDITION_SHIFT) + 2 * firsts[number]
            cell.make_lines(contests, table, units, 1 / (total * merged), tag, lines, lines.view(np.int64))
            found.append((lines, condition // merged, certain / (total * merged)))
        return found

    firsts = np.cumsum([0, *(len(samples.y[piece]) for *_, piece in pieces)]).tolist()
    blocks = run_blocks(work, len(pieces), 100 * samples.count / len(pieces))
    lines, conditions, shares = zip(*(each for block in blocks for each in block), strict=True)
    return np.concatenate(lines), np.bincount(conditions, shares)


def _best_cell(lines: Floats, certain: Floats, members: int, at_least: float) -> tuple[Floats, int]:
    """The corners (3, corners) and dimensions of the best cell. It has no corners if none reaches at_least."""
    lists = np.empty(9 * len(lines) + 1, np.uint32)
    lists[: len(lines)] = np.arange(len(lines))
    cells, corners = (
        np.zeros((_FIRST_STACK + 1, 6), np.intp),
        np.zeros((_FIRST_STACK + 1, 3, cell.MOST_CORNERS)),
    )
    tallies, order = np.ones((_FIRST_STACK + 1, 2, len(certain))), np.arange(_FIRST_STACK)
    cells[0] = members, cell.WHOLE, 0, len(lines), len(lines), False
    corners[0, :, :3], tallies[0, 0] = np.eye(3), certain
    seen, ring = np.empty((len(lines) + 1, 3), np.int64), aligned(4, cell.RING)
    state, best = np.array([-1, 0, 1, 0]), np.array([at_least])
    while state[cell.WAITING]:
        stack = lists, cells, corners, tallies, order
        cell.branch_and_bound(lines, lines.view(np.int64), *stack, seen, ring, state, best, _LINES_PER_CALL)
        if state[cell.FULL] == cell.FULL_LISTS:
            lists = np.tile(lists, 2)
        elif state[cell.FULL] == cell.FULL_STACK:
            cells, corners, tallies = (np.concatenate([each, each]) for each in (cells, corners, tallies))
            order = np.concatenate([order, np.arange(len(order), len(cells) - 1)])
        state[cell.FULL] = 0
    return corners[-1, :, : state[cell.BEST_CORNERS]], state[cell.BEST_DIMENSIONS]


def _centred(point: Floats, directions: Array, lines: Floats) -> Floats:
    """Move to the middle of the region in which every sample that is right at the point stays right."""
    tags = lines.view(np.int64)[:, cell.TAG]
    leads = lines[:, cell.LEAD : cell.WIDTH]
    lead, width = leads @ point, lines[:, cell.WIDTH : cell.SHARE] @ point
    contest = (tags & (1 << cell.CONDITION_SHIFT) - 1) >> 1
    wrong = np.zeros(contest.max(initial=0) + 1, bool)
    wrong[contest[np.flatnonzero(np.where(tags & 1, lead <= width, lead < -width))]] = True
    walls = np.vstack(
        [leads[np.flatnonzero(~wrong[contest] & (lead > width))], np.eye(3)[point > 0]]
    ).T.copy()
    for direction in [*directions] * _CENTRING_SWEEPS:
        nearness = (direction @ walls) / (point @ walls)
        if nearness.min() < 0 < nearness.max():
            point = point - direction * (1 / nearness.min() + 1 / nearness.max()) / 2
    return point


def best_weights(samples: Samples, start: Floats) -> Floats:
    """Weights that no point of the simplex beats. The better `start` is, the sooner the search ends."""

    def merit(weights: Floats) -> float:
        return samples.objective(samples.correct(weights))[1]

    lines, certain = _lines(samples)
    at_least = merit(start)
    corners, dimensions = _best_cell(lines, certain, samples.members, at_least)
    if not corners.size:
        return start
    point = corners.mean(axis=1)
    if dimensions:
        edges = np.eye(3) - np.eye(3)[[1, 2, 0]] if dimensions == 2 else [corners[:, 0] - corners[:, -1]]
        point = _centred(point, np.array(edges), lines)
    weights = point[: samples.members] / point.sum()
    # Where scores of both signs cancel to 0, rounding decides a tie: `linear` has the last word.
    return weights if merit(weights) >= at_least - cell.SLACK else start
