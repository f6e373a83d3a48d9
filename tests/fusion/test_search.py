import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion import linear, search_weights
from lpcore import threads
from lpcore.kernels.weights.weight_grid import mark_intervals
from tests.twins import fusion as twin


def right_between(*spans):
    """Two members, and samples of class 1 that are right where the first weight is in an open span."""
    first = [[low, 1, 2 - high] for low, high in spans]
    second = [[1 + low, 1, 1 - high] for low, high in spans]
    return np.array([first, second]), np.ones(len(spans), int)


@pytest.mark.parametrize("kind", twin.AWKWARD)
@pytest.mark.parametrize(
    ("members", "steps", "classes"), [(2, 60, 4), (3, 30, 5), (3, 150, 3), (4, 12, 13), (5, 5, 3), (6, 6, 2)]
)
def test_every_count_is_what_linear_gives(kind, members, steps, classes):
    scores, y = twin.awkward_scores(kind, members, 43 if steps > 100 else 211, classes, seed=members)
    result = search_weights(scores, y, steps=steps)
    assert result.complete
    assert_array_equal(result.grid, twin.grid(members, steps))
    assert_array_equal(result.correct, twin.right(scores, y, result.grid).sum(axis=1))
    assert result.accuracy == np.mean(linear(scores, result.weights) == y) == result.objective.max()


@pytest.mark.parametrize("kind", ["soft", "fifths and thirds", "saturated"])
@pytest.mark.parametrize(("members", "steps"), [(2, 100_000), (3, 2100), (5, 50), (14, 4)])
def test_large_grids_at_random_points(kind, members, steps):
    scores, y = twin.awkward_scores(kind, members, 300, 4, seed=0)
    result = search_weights(scores, y, steps=steps)
    rows = np.random.default_rng(0).integers(len(result.correct), size=1000)
    assert_array_equal(result.correct[rows], twin.right(scores, y, result.grid[rows]).sum(axis=1))


def test_a_search_with_every_point_in_doubt_returns_to_python_now_and_then(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "lpcore.weights.grid.mark_intervals", lambda *a: calls.append(a) or mark_intervals(*a)
    )
    scores, y = twin.awkward_scores("subnormal", 3, 400, 8, seed=0)
    result = search_weights(scores * 1e25, y, steps=600)
    assert len(calls) > 1
    assert_array_equal(result.correct[::397], twin.right(scores * 1e25, y, result.grid[::397]).sum(axis=1))


def test_the_best_point_nearest_the_centroid_is_returned():
    assert_allclose(search_weights(*right_between((0.205, 0.595))).weights, [0.4, 0.6])
    # The centroid of two best regions lies between them.
    assert_allclose(search_weights(*right_between((0.005, 0.305), (0.895, 0.955))).weights, [0.28, 0.72])
    assert_allclose(search_weights(np.ones((3, 2, 1)), [0, 0], steps=30).weights, 1 / 3)
    assert search_weights(np.eye(2)[None], [0, 0]).weights.tolist() == [1]


@pytest.mark.parametrize("across", ["mean", "worst"])
@pytest.mark.parametrize("weighted", [False, True])
def test_conditions_and_sample_weights(across, weighted):
    scores, y = twin.awkward_scores("fifths", 3, 5000, 3, seed=2)
    rng = np.random.default_rng(0)
    conditions = rng.choice(["0 dB", "10 dB", "clean"], len(y), p=[0.6, 0.3, 0.1])
    weight = rng.exponential(size=len(y)) * (rng.random(len(y)) > 0.1) if weighted else np.ones(len(y))
    options = {"conditions": conditions, "across": across, "sample_weight": weight if weighted else None}
    result = search_weights(scores, y, steps=15, **options)
    right = twin.right(scores, y, result.grid)
    shares = {
        c: right @ (weight * (conditions == c)) / weight[conditions == c].sum() for c in set(conditions)
    }
    objective = (np.mean if across == "mean" else np.min)(list(shares.values()), axis=0)
    assert_allclose(result.correct, right @ weight, rtol=1e-12)
    assert_allclose(result.objective, objective, rtol=1e-12)
    (best,) = np.flatnonzero((result.grid == result.weights).all(axis=1))
    assert objective[best] == pytest.approx(objective.max())
    assert result.condition_accuracy == pytest.approx({c: share[best] for c, share in shares.items()})
    assert result.accuracy == pytest.approx(np.average(right[best], weights=weight))
    exact = search_weights(scores, y, steps=None, **options)
    assert exact.objective[0] >= search_weights(scores, y, steps=240, **options).objective.max() - 1e-12


def test_balanced_accuracy():
    scores, y = twin.soft_scores(3, 400, 4, skill=1)
    y = np.minimum(y, 1) * 2
    result = search_weights(scores, y, steps=10, sample_weight="balanced")
    right = twin.right(scores, y, result.grid)
    assert_allclose(result.objective, (right[:, y == 0].mean(axis=1) + right[:, y == 2].mean(axis=1)) / 2)


def test_the_best_k():
    result = search_weights(*twin.soft_scores(3, 72, 4), steps=10)
    weights, accuracies = pickle.loads(pickle.dumps(result)).best(8)
    assert_array_equal(weights[0], result.weights)
    assert_array_equal(accuracies, np.sort(result.correct)[:-9:-1] / 72)
    assert len(np.unique(result.best(1000)[0], axis=0)) == 66


@pytest.mark.parametrize("samples", [1, 300])
def test_a_grid_that_is_not_stored_gives_the_same_best_rows(monkeypatch, samples):
    scores, y = twin.soft_scores(4, samples, 3)
    whole = search_weights(scores, y, steps=30)
    monkeypatch.setattr("lpcore.weights.grid_search.MAX_STORED", 0)
    monkeypatch.setattr("lpcore.weights.grid_search._SLABS_AT_A_TIME", 5)
    monkeypatch.setattr("lpcore.weights.grid._SLAB_POINTS", 999)
    with threads(3):
        part = search_weights(scores, y, steps=30, keep=40)
    assert not part.complete
    assert_array_equal(part.weights, whole.weights)
    assert_array_equal(part.grid[0], whole.weights)
    assert_array_equal(part.correct, np.sort(whole.correct)[:-41:-1])
    assert_array_equal(part.correct, twin.right(scores, y, part.grid).sum(axis=1))
    assert len(np.unique(part.grid, axis=0)) == 40


def test_a_memory_map(tmp_path):
    scores, y = twin.soft_scores(3, 5000, 4)
    np.save(tmp_path / "scores.npy", scores.astype(np.float32))
    mapped = np.load(tmp_path / "scores.npy", mmap_mode="r")
    assert_array_equal(search_weights(mapped, y).correct, search_weights(np.float64(mapped), y).correct)


# Scores that sit on the very edge of the tolerance have no optimum apart from rounding.
@pytest.mark.parametrize("kind", [kind for kind in twin.AWKWARD if kind != "at the tolerance"])
def test_no_point_beats_the_exact_optimum(kind):
    for seed in range(8):
        scores, y = twin.awkward_scores(kind, 2 + (seed > 1), 24, 3, seed)
        result = search_weights(scores, y, steps=None)
        points = np.vstack([twin.arrangement_points(scores, y), twin.grid(len(scores), 60)])
        assert result.correct[0] >= twin.right(scores, y, points).sum(axis=1).max()
        assert result.accuracy == np.mean(linear(scores, result.weights) == y)
        assert result.weights.min() >= 0
        assert result.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", ["soft", "saturated", "one one-hot", "float32", "logarithms"])
def test_the_exact_optimum_of_many_samples(kind, monkeypatch):
    monkeypatch.setattr("lpcore.weights.optimum._FIRST_STACK", 8)
    scores, y = twin.awkward_scores(kind, 3, 5000, 6, seed=0)
    assert search_weights(scores, y, steps=None).accuracy >= search_weights(scores, y, steps=600).accuracy


def test_the_exact_optimum_is_in_the_middle_of_its_region():
    result = search_weights(*right_between((0.1, 0.700002), (0.7, 0.9)), steps=None)
    assert result.accuracy == 1
    assert_allclose(result.weights, [0.700001, 0.299999], rtol=1e-9)
    scores, y = twin.soft_scores(3, 200, 4)
    result = search_weights(scores, y, steps=None)
    nearby = result.weights + 1e-7 * np.random.default_rng(0).standard_normal((50, 3))
    assert (twin.right(scores, y, nearby).mean(axis=1) == result.accuracy).all()


def test_an_optimum_that_is_a_single_tie():
    # Class 0 wins where w0 >= 2 w1, where w1 >= 2 w2, and where 4 w2 >= w0.
    leads = np.array([[1, -2, 0], [0, 1, -2], [-1, 0, 4]]).T
    scores = np.stack([5 + leads, np.full((3, 3), 5)], axis=2)
    assert_allclose(search_weights(scores, [0, 0, 0], steps=None).weights, np.array([4, 2, 1]) / 7)


@pytest.mark.parametrize(
    ("members", "arguments", "message"),
    [
        (6, {"steps": 1000}, "8,459,043,543,951 points"),
        (900, {"steps": 10**6}, r"about 10\^"),
        (2, {"steps": 10**7}, "at most 1,000,000"),
        (4, {"steps": None}, "up to three members"),
        (3, {"steps": 0}, "steps"),
        (3, {"steps": 0.01}, "integer"),
        (3, {"y": [0, 1, 3]}, "from 0 to 2"),
        (3, {"y": [0, -1, 1]}, "from 0 to 2"),
        (3, {"y": [0, 0.5, 1]}, "from 0 to 2"),
        (3, {"y": ["a", "b", "c"]}, "class indices"),
        (3, {"y": [0, 1]}, "one for each sample"),
        (3, {"sample_weight": [1, -1, 1]}, "negative"),
        (3, {"sample_weight": "equal"}, "balanced"),
        (3, {"sample_weight": [1, 1, 0], "conditions": [5, 5, 0]}, "condition 0"),
        (3, {"conditions": [1]}, "one for each sample"),
        (3, {"conditions": ["a", None, "b"]}, "none missing"),
        (3, {"across": "best"}, "across"),
        (3, {"steps": "fine"}, "'auto'"),
        (1001, {}, "at most 1,000"),
        (3, {"metric": "f1"}, "metric"),
        (3, {"metric": "log_loss"}, "needs probabilities"),
        (3, {"metric": "log_loss", "conditions": [0, 0, 1], "across": "worst"}, "steps="),
        (3, {"max_members": 0}, "max_members"),
        (500, {"max_members": 3, "steps": 10}, "20,708,500 subsets"),
        (3, {"executor": 4}, "executor"),
    ],
)
def test_bad_input_names_the_cause(members, arguments, message):
    with pytest.raises(ValueError, match=message):
        search_weights(np.ones((members, 3, 3)), **{"y": [0, 1, 2]} | arguments)
