"""The fusion rules and the weight searches. These rows need only the package."""

import itertools
import math

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import fusion
import lpcore
from bench.test_classifiers_core import peak_megabytes
from classifiers import PNN, Gaussian
from lpcore.kernels.simd.vector import LANES, aligned, fma, lane_sum, load, minimum, select, splat
from tests.twins import fusion as twin

SAMPLES, CLASSES = 50_000, 13
GROUP = 4 * LANES


def leads_of(scores, y):
    """(members, other classes, samples): how far the true class is ahead."""
    others = (y + np.arange(1, scores.shape[2])[:, None]) % scores.shape[2]
    return scores[:, np.arange(len(y)), y][:, None] - scores[:, np.arange(len(y)), others]


def brute_force(scores, y):
    """What tries given weights on every sample: vectorised, unrolled, and blocked for the L1 cache."""
    members, rivals, samples = (leads := leads_of(scores, y)).shape
    leads = np.pad(leads, ((0, 0), (0, 0), (0, -samples % GROUP)))
    blocks = aligned(leads.shape[2] // GROUP, rivals, members, GROUP)
    blocks[:] = leads.reshape(members, rivals, -1, GROUP).transpose(2, 1, 0, 3)

    @numba.njit(nogil=True)
    def count(blocks, grid):
        correct = np.zeros(len(grid), np.int64)
        for block in blocks:
            for point in range(len(grid)):
                a = b = c = d = splat(np.inf)
                for at in range(0, rivals * members * GROUP, members * GROUP):
                    p = q = r = s = splat(0.0)
                    for m in range(members):
                        w, i = grid[point, m], at + m * GROUP
                        p, q = fma(w, load(block, i), p), fma(w, load(block, i + LANES), q)
                        r, s = fma(w, load(block, i + 2 * LANES), r), fma(w, load(block, i + 3 * LANES), s)
                    a, b, c, d = minimum(a, p), minimum(b, q), minimum(c, r), minimum(d, s)
                right = select(a > 0.0, 1.0, 0.0) + select(b > 0.0, 1.0, 0.0)
                correct[point] += lane_sum(right + select(c > 0.0, 1.0, 0.0) + select(d > 0.0, 1.0, 0.0))
        return correct

    count(blocks, np.empty((0, members)))
    return lambda grid: count(blocks, np.ascontiguousarray(grid))


def numpy_counts(leads, grid):
    correct = np.zeros(len(grid), np.int64)
    for first in range(0, leads.shape[2], 256):
        block = np.ascontiguousarray(leads[:, :, first : first + 256])
        for start in range(0, len(grid), 16):
            margins = np.tensordot(grid[start : start + 16], block, 1).min(axis=1)
            correct[start : start + 16] += np.count_nonzero(margins > 0, axis=1)
    return correct


@pytest.mark.parametrize(
    ("members", "steps", "samples", "classes", "target", "floor"),
    [
        (3, 1000, SAMPLES, CLASSES, 500, 510),
        (3, 100, 500_000, CLASSES, 2, 21),
        (3, 1000, 2000, 50, 2, 870),
        (3, 1000, 20_000, 2, 2, 210),
        (4, 50, SAMPLES, CLASSES, 20, 20),
        (5, 50, 20_000, CLASSES, 20, 26),
        (6, 50, 4000, CLASSES, 20, 26),
    ],
)
def test_grid(race, benchmark, members, steps, samples, classes, target, floor):
    samples = samples if benchmark.enabled else 300
    scores, y = twin.soft_scores(members, samples, classes)
    size = len(grid := fusion.search_weights(scores[:, :1], y[:1], steps=steps).grid)
    part = np.linspace(0, size - 1, 2 * 10**7 // max(samples, 20_000), dtype=int)
    points, compiled, leads = grid[part], brute_force(scores, y), leads_of(scores, y)
    rivals = {"compiled, vectorised brute force": (lambda: compiled(points), target, floor)}
    if target == 500:
        rivals["cache-blocked NumPy"] = (lambda: numpy_counts(leads, points), 500, 6500)
    race(
        f"Weight search, {members} members, {size:,} points, {samples:,} samples, {classes} classes",
        lambda: fusion.search_weights(scores, y, steps=steps),
        rivals,
        agree=lambda ours, theirs: assert_array_equal(ours.correct[part], theirs),
        scale=size / len(part),
    )


@pytest.mark.parametrize(("members", "skill", "floor"), [(3, 2, 0.9), (3, 0, 0.4), (2, 2, 0.35)])
def test_exact_optimum(race, members, skill, floor):
    scores, y = twin.soft_scores(members, SAMPLES, CLASSES, skill=skill)

    def no_worse(ours, theirs):
        assert ours.accuracy >= theirs.accuracy

    race(
        f"Exact best weights, {members} members{'' if skill else ' that guess'}, {SAMPLES:,} samples",
        lambda: fusion.search_weights(scores, y, steps=None),
        {"our grid at steps=2000": (lambda: fusion.search_weights(scores, y, steps=2000), 0.2, floor)},
        agree=no_worse,
    )


def tuned_greedy_selection(scores, y, rounds=25):
    """`twin.greedy_selection` at its quickest: on margins in float32, class by class, without ties."""
    members, samples, classes = scores.shape
    own = np.arange(samples) * classes + y
    others = np.arange(samples) * classes + (y + np.arange(1, classes)[:, None]) % classes
    margins = np.empty((members, classes - 1, samples), np.float32)
    for member, out in zip(scores, margins, strict=True):
        np.subtract(member.take(own), member.take(others), out=out, casting="unsafe")
    total, trial = np.zeros((2, classes - 1, samples), np.float32)
    picks, best = np.zeros(members), (-1, None)
    for _ in range(rounds):
        correct = [np.count_nonzero(np.add(total, each, out=trial).min(axis=0) > 0) for each in margins]
        total += margins[np.argmax(correct)]
        picks[np.argmax(correct)] += 1
        if max(correct) > best[0]:
            best = max(correct), picks / picks.sum()
    return best[1]


def accuracy(scores, y, weights):
    return np.mean(fusion.linear(scores, weights) == y)


@pytest.mark.parametrize(("members", "tuned_floor"), [(8, 1.25), (20, 1.6), (50, 1.9)])
def test_many_members(race, benchmark, members, tuned_floor):
    scores, y = twin.soft_scores(members, SAMPLES if benchmark.enabled else 5000, CLASSES)

    def no_worse(ours, theirs):
        assert ours.accuracy >= accuracy(scores, y, theirs)

    race(
        f"Weight search, {members} members, {len(y):,} samples, {CLASSES} classes",
        lambda: fusion.search_weights(scores, y),
        {
            "25 rounds of greedy selection in NumPy": (lambda: twin.greedy_selection(scores, y), 3, 11),
            "greedy selection, tuned: margins in float32": (
                lambda: tuned_greedy_selection(scores, y),
                3,
                tuned_floor,
            ),
        },
        agree=no_worse,
    )


def test_many_members_accuracy(benchmark, doc_table):
    samples = SAMPLES if benchmark.enabled else 3000

    def row(kind):
        scores, y = twin.ensemble(kind, 20, 2 * samples, CLASSES, seed=2025)
        known, new = (scores[:, :samples], y[:samples]), (scores[:, samples:], y[samples:])
        greedy, ours = tuned_greedy_selection(*known), fusion.search_weights(*known).weights
        assert accuracy(*known, ours) >= accuracy(*known, greedy)
        return [kind, *(f"{100 * accuracy(*part, w):.2f}" for part in (known, new) for w in (greedy, ours))]

    rows = benchmark.pedantic(lambda: [row(kind) for kind in twin.ENSEMBLES], rounds=1)
    doc_table(
        "fusion-climb",
        ["Members", "Greedy, searched", "lpcore, searched", "Greedy, new", "lpcore, new"],
        rows,
    )


def test_real_members_accuracy(benchmark, figure, data):
    """Trees and neighbours tie often, and members that share their features make long, flat ridges."""
    table = pd.read_csv(data / "onze" / "onze_vowels_full.csv.gz").sample(SAMPLES + 6000, random_state=1)
    X, y = table[["F1_50", "F2_50", "yob"]].to_numpy(), pd.factorize(table["vowel"])[0]
    (new, truth), rng = (X[:SAMPLES], y[:SAMPLES]), np.random.default_rng(1)
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (6, None)]
    scores = []
    for member in [*trees, KNeighborsClassifier(5), Gaussian("class")] * 3:
        rows = SAMPLES + rng.permutation(6000)[:3000]
        scores.append(clone(member).fit(X[rows], y[rows]).predict_proba(new))
    ours = benchmark.pedantic(lambda: fusion.search_weights(scores, truth).accuracy, rounds=1)
    greedy = accuracy(scores, truth, twin.greedy_selection(scores, truth))
    figure("Weight search, 12 classifiers of onze's vowels", f"{ours:.2%} (greedy selection: {greedy:.2%})")
    assert ours >= greedy


@pytest.mark.parametrize(("members", "alike", "floor"), [(20, False, 3.2), (9, True, 1.2)])
def test_every_triplet(race, benchmark, members, alike, floor):
    samples = SAMPLES if benchmark.enabled else 1000
    scores, y = (
        twin.ensemble("alike", members, samples, CLASSES)
        if alike
        else twin.soft_scores(members, samples, CLASSES)
    )
    triplets = list(itertools.combinations(range(members), 3))
    winner = tuple(np.flatnonzero(fusion.search_weights(scores, y, max_members=3).weights))
    part = [winner, *triplets[:: math.ceil(len(triplets) / 230)]] if benchmark.enabled else triplets

    def same_optimum(ours, theirs):
        assert ours.accuracy == theirs

    race(
        f"Best triplet of {members} {'equally good ' if alike else ''}members, {samples:,} samples",
        lambda: fusion.search_weights(scores, y, max_members=3),
        {
            "a loop over our search of three": (
                lambda: max(fusion.search_weights(scores[list(each)], y).accuracy for each in part),
                3,
                floor,
            )
        },
        agree=same_optimum,
        scale=len(triplets) / len(part),
    )


def test_default_estimator_with_many_members(clock):
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=1520)
    X = rng.standard_normal((10, 16))[y] + rng.standard_normal((1520, 16))
    model = fusion.Fusion([(str(k), Gaussian(), [2 * k, 2 * k + 1]) for k in range(8)])
    model.fit(X, y)
    clock("Fusion fit, 1,520 rows, eight members", lambda: model.fit(X, y), limit=0.1)
    assert model.score(X, y) > 1.5 * (1 - model.errors_.min())


def test_two_threads(race, benchmark):
    scores, y = twin.soft_scores(3, 200_000 if benchmark.enabled else 5000, CLASSES)

    def on_one_thread():
        with lpcore.threads(1):
            return fusion.search_weights(scores, y, steps=1000)

    race(
        f"Weight search, 501,501 points, {len(y):,} samples, two threads",
        lambda: fusion.search_weights(scores, y, steps=1000),
        {"one thread": (on_one_thread, 1.7, 1.1)},
        agree=lambda ours, theirs: assert_array_equal(ours.correct, theirs.correct),
        threads=2,
    )


def test_a_million_mapped_samples(clock, figure, benchmark, tmp_path):
    scores, y = twin.soft_scores(3, SAMPLES, CLASSES)
    copies = 20 if benchmark.enabled else 1
    for m, member in enumerate(scores):
        np.save(tmp_path / f"{m}.npy", np.tile(member.astype(np.float32), (copies, 1)))
    mapped, labels = [np.load(tmp_path / f"{m}.npy", mmap_mode="r") for m in range(3)], np.tile(y, copies)
    peak = peak_megabytes(lambda: fusion.search_weights(mapped, labels, steps=1000))
    work = f"Weight search, 501,501 points, {len(labels):,} memory-mapped float32 samples"
    result = clock(work, lambda: fusion.search_weights(mapped, labels, steps=1000))
    part = fusion.search_weights([each[:SAMPLES] for each in mapped], y, steps=1000)
    assert_array_equal(result.correct, copies * part.correct)
    figure(f"{work}: memory beyond the input (limit 30 MB)", f"{peak:.0f} MB")
    assert peak < 30


@pytest.mark.parametrize(
    ("members", "samples", "classes", "dtype"), [(3, SAMPLES, CLASSES, "float64"), (6, 100_000, 4, "float32")]
)
@pytest.mark.parametrize("rule", ["linear", "majority_vote"])
def test_rules(race, rule, members, samples, classes, dtype):
    scores = twin.soft_scores(members, samples, classes)[0].astype(dtype)
    weights = np.full(members, 1 / members)

    def numpy_vote():
        cells = scores.argmax(axis=2) + np.arange(samples) * classes
        votes = np.bincount(cells.ravel(), minlength=samples * classes).reshape(samples, classes)
        return (votes + scores.sum(axis=0, dtype=float) / (members + 1)).argmax(axis=1)

    rival = numpy_vote if rule == "majority_vote" else lambda: np.tensordot(weights, scores, 1).argmax(axis=1)
    race(
        f"{rule}, {members} members, {samples:,} samples, {classes} classes, {dtype}",
        lambda: getattr(fusion, rule)(scores),
        {"NumPy, without the tie rule": (rival, 2, 2 if rule == "linear" else 3)},
        agree=assert_array_equal,
    )


def test_estimator(race):
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(CLASSES, size=10_000), rng.integers(50, size=5000)
    rows = rng.standard_normal((CLASSES, 12))[labels] + 1.5 * rng.standard_normal((10_000, 12))
    (X, new), (y, truth) = np.split(rows, 2), np.split(labels, 2)
    members = [("pooled", Gaussian()), ("class", Gaussian("class")), ("pnn", PNN(2.0))]
    grid = twin.grid(3, 100)

    def by_hand():
        options = {"groups": groups, "cv": GroupKFold(5), "method": "predict_proba"}
        scores = np.array([cross_val_predict(member, X, y, **options) for _, member in members])
        correct = numpy_counts(leads_of(scores, y), grid)
        return VotingClassifier(members, voting="soft", weights=grid[correct.argmax()]).fit(X, y).predict(new)

    race(
        "Fusion fit and predict, 5,000 rows, three members",
        lambda: fusion.Fusion(members).fit(X, y, groups).predict(new),
        {"scikit-learn VotingClassifier and a NumPy search": (by_hand, 2, 5)},
        agree=lambda ours, theirs: assert_allclose(
            np.mean(ours == truth), np.mean(theirs == truth), atol=0.005
        ),
    )
