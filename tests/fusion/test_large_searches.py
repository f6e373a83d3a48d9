"""Many members, subsets of them, the other metrics, memory maps and executors."""

import itertools
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score, log_loss

from fusion import linear, search_weights
from lpcore import threads
from lpcore.weights import subsets
from lpcore.weights.samples import check_samples
from lpcore.weights.scores import check_scores
from tests.guarded import guarded
from tests.twins import fusion as twin


def accuracy(scores, y, weights):
    return np.mean(twin.linear(scores, weights) == y)


def test_auto_is_the_grid_up_to_five_members():
    scores, y = twin.soft_scores(6, 30, 3)
    five, six = search_weights(scores[:5], y), search_weights(scores, y)
    assert (five.exhaustive, len(five.correct)) == (True, 4_598_126)
    assert (six.exhaustive, six.grid.tolist()) == (False, [six.weights.tolist()])
    assert search_weights(scores, y, steps=5).exhaustive


@pytest.mark.parametrize("kind", twin.AWKWARD)
@pytest.mark.parametrize(("samples", "classes"), [(1, 2), (5, 1), (203, 4), (2001, 19)])
def test_a_climb_is_truthful_and_no_worse_than_its_starts(kind, samples, classes):
    scores, y = twin.awkward_scores(kind, 6, samples, classes, seed=0)
    result = search_weights(scores, y)
    assert result.weights.min() >= 0
    assert result.weights.sum() == pytest.approx(1)
    assert result.accuracy == accuracy(scores, y, result.weights)
    assert result.accuracy >= max(accuracy(scores, y, weights) for weights in [*np.eye(6), np.full(6, 1 / 6)])


@pytest.mark.parametrize("kind", twin.ENSEMBLES)
@pytest.mark.parametrize(("samples", "classes"), [(2000, 5), (10_000, 10)])
def test_a_climb_is_as_good_as_greedy_selection(kind, samples, classes):
    scores, y = twin.ensemble(kind, 10, samples, classes, seed=7)
    assert search_weights(scores, y).accuracy >= accuracy(scores, y, twin.greedy_selection(scores, y))


def test_a_thousand_members_of_which_three_know_something():
    scores, y = twin.soft_scores(1000, 600, 3, skill=0, shared=0)
    scores[[5, 500, 900]] = twin.soft_scores(3, 600, 3, shared=0)[0]
    result = search_weights(scores, y)
    assert result.accuracy >= search_weights(scores[[5, 500, 900]], y).accuracy - 0.005
    assert set(np.flatnonzero(search_weights(scores, y, max_members=3).weights)) == {5, 500, 900}


@pytest.mark.parametrize("samples", [2000, 20_000])
def test_a_climb_follows_sample_weights_and_the_worst_condition(samples):
    scores, y = twin.soft_scores(6, samples, 4, shared=0)
    hard = np.arange(samples) % 10 == 0
    scores[:5, hard] = scores[:5, hard, ::-1]  # only the last member helps on these
    assert search_weights(scores, y).weights[5] < 0.4
    assert search_weights(scores, y, sample_weight=np.where(hard, 100, 1)).weights[5] > 0.6
    mean, worst = (search_weights(scores, y, conditions=hard, across=across) for across in ("mean", "worst"))
    assert (
        worst.objective[0] == min(worst.condition_accuracy.values()) >= min(mean.condition_accuracy.values())
    )


def by_loop(scores, y, size, **options):
    """The first best subset's result, its weights among all members, and every distinct point's objective."""
    best, points = None, {}
    for members in map(list, itertools.combinations(range(len(scores)), size)):
        found = search_weights(scores[members], y, **options)
        weights = np.zeros((len(found.grid) + 1, len(scores)))
        weights[:, members] = np.vstack([found.weights, found.grid])
        points |= dict(zip(map(tuple, weights[1:]), found.objective, strict=True))
        if best is None or found.objective.max() > best[0].objective.max():
            best = found, weights[0]
    return *best, points


@pytest.mark.parametrize("kind", twin.AWKWARD)
@pytest.mark.parametrize(("steps", "classes"), [(3, 2), (30, 5), (12, 70)])
def test_the_best_triplet_is_that_of_a_loop(kind, steps, classes):
    scores, y = twin.awkward_scores(kind, 6, 150, classes, seed=steps)
    result = search_weights(scores, y, steps=steps, max_members=3, keep=20)
    best, weights, points = by_loop(scores, y, 3, steps=steps)
    assert result.exhaustive
    assert_array_equal(result.weights, weights)
    assert result.accuracy == best.accuracy
    assert result.objective.tolist() == sorted(points.values(), reverse=True)[:20]
    assert result.objective.tolist() == [points[tuple(point)] for point in result.grid]


@pytest.mark.parametrize("kind", twin.AWKWARD)
def test_no_point_of_a_strip_exceeds_its_bound(kind):
    scores, y = twin.awkward_scores(kind, 3, 300, 4, seed=1)
    samples = check_samples(check_scores([guarded(each) for each in scores]), y, None, None, False, False)
    rows, result = np.arange(21), search_weights(scores, y, steps=20)
    by_row = result.correct * (np.rint(result.grid[:, 0] * 20) == rows[:, None])
    best, inside = by_row.max(axis=1), (by_row * result.grid.all(axis=1)).max(axis=1)
    jobs = [subsets._Job(np.arange(3), rows, rows), subsets._Job(np.arange(3), rows[::3], rows[2::3])]
    close, rough = subsets._bounds(samples, jobs, 20, None)
    assert (close.anywhere >= best).all()
    assert (close.inside >= inside).all()
    assert (rough.anywhere >= best.reshape(7, 3).max(axis=1)).all()
    if kind == "soft":
        assert_array_equal(close, [best, inside])


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (1, {}),
        (2, {}),
        (4, {"steps": 6}),
        (3, {"steps": None}),
        (3, {"metric": "balanced"}),
        (3, {"metric": "log_loss"}),
        (2, {"metric": "log_loss", "steps": 10}),
        (3, {"conditions": np.arange(400) % 3 == 0}),
        (3, {"conditions": np.arange(400) % 3 == 0, "across": "worst"}),
    ],
)
def test_subsets_with_any_option(size, options):
    scores, y = twin.soft_scores(6, 400, 4, skill=1)
    result = search_weights(scores, y, max_members=size, **options)
    assert result.exhaustive
    assert np.count_nonzero(result.weights) <= size
    assert result.objective[0] == pytest.approx(
        by_loop(scores, y, size, **options)[0].objective.max(), rel=1e-12
    )


def test_larger_subsets_are_found_by_dropping_members():
    scores, y = twin.soft_scores(20, 2000, 4)
    result = search_weights(scores, y, max_members=7)
    assert (result.exhaustive, np.count_nonzero(result.weights)) == (False, 7)
    assert result.accuracy == accuracy(scores, y, result.weights) > search_weights(scores[:3], y).accuracy


@pytest.mark.parametrize("members", [3, 8])
def test_balanced_accuracy_is_scikit_learns(members):
    scores, y = twin.soft_scores(members, 900, 4, skill=1)
    y, weight = np.minimum(y, 2), np.random.default_rng(0).random(900)
    result = search_weights(scores[:, :, :3], y, metric="balanced", sample_weight=weight)
    decided = linear(scores[:, :, :3], result.weights)
    assert result.objective.max() == pytest.approx(balanced_accuracy_score(y, decided, sample_weight=weight))


@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize("members", [1, 3, 8, 30])
def test_no_weights_have_less_log_loss(members, one_hot):
    scores, y = twin.ensemble("few good", members, 1000, 4)
    if one_hot:  # then no member gives some samples' true class anything, which counts as 1e-12
        scores = np.eye(4)[scores.argmax(axis=2)]
    weight = np.random.default_rng(0).random(1000)
    result = search_weights(scores, y, metric="log_loss", sample_weight=weight)
    scores = np.clip(scores, 1e-12, 1 - 1e-12)
    fused = np.tensordot(result.weights, scores, 1)
    assert result.exhaustive
    assert -result.objective[0] == pytest.approx(log_loss(y, fused, sample_weight=weight))
    # At the optimum of a mixture, no member has a mean likelihood ratio above 1.
    ratios = np.average(scores[:, np.arange(1000), y] / fused[np.arange(1000), y], axis=1, weights=weight)
    assert ratios.max() < 1 + 1e-5


@pytest.mark.parametrize("across", ["mean", "worst"])
def test_log_loss_on_a_grid(across):
    scores, y = twin.soft_scores(3, 200, 4)
    first = np.arange(200) < 50
    result = search_weights(scores, y, metric="log_loss", steps=6, conditions=first, across=across)
    losses = [
        [log_loss(y[c], np.tensordot(w, scores[:, c], 1)) for c in (first, ~first)] for w in result.grid
    ]
    expected = -(np.mean if across == "mean" else np.max)(losses, axis=1)
    assert_allclose(result.objective, expected)
    assert_array_equal(result.weights, result.grid[expected.argmax()])
    assert_array_equal(result.best(1)[0][0], result.weights)


SEARCHES = [(3, {}), (8, {}), (8, {"max_members": 3, "steps": 20}), (8, {"metric": "log_loss"})]


@pytest.mark.parametrize(("members", "options"), SEARCHES)
def test_a_list_of_memory_maps_is_not_copied(tmp_path, members, options):
    scores, y = twin.soft_scores(members, 5000, 30)
    scores, y = np.tile(scores.astype(np.float32), (1, 16, 1)), np.tile(y, 16)
    for m, member in enumerate(scores):
        np.save(tmp_path / f"{m}.npy", member)
    mapped = [np.load(tmp_path / f"{m}.npy", mmap_mode="r") for m in range(members)]
    with threads(1):
        expected = search_weights(scores, y, **options)
        search_weights([each[:5000] for each in mapped], y[:5000], **options)  # compiles
        tracemalloc.start()
        found = search_weights(mapped, y, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < scores.nbytes / 4
    assert_array_equal(found.weights, expected.weights)
    assert_array_equal(found.correct, expected.correct)


@pytest.mark.parametrize(("members", "options"), SEARCHES[1:3])
def test_dtype_layout_and_threads_change_nothing(members, options):
    scores, y = twin.soft_scores(members, 12_000, 5)
    scores = np.round(scores * 1000)
    with threads(1):
        expected = search_weights([guarded(each) for each in scores], y, **options)
    forms = itertools.cycle([np.float32, np.int16, np.asfortranarray])
    with threads(3):
        found = search_weights([next(forms)(each) for each in scores], y, **options)
    assert_array_equal(found.grid, expected.grid)


@pytest.mark.parametrize(("members", "options"), SEARCHES)
def test_scores_must_be_finite(members, options):
    scores, y = twin.soft_scores(members, 50, 3)
    scores[-1, 7, 0] = np.nan
    with pytest.raises(ValueError, match="NaN or infinity"):
        search_weights(scores, y, **options)


def test_dask_workers_give_the_same_counts(tmp_path):
    distributed = pytest.importorskip("distributed")
    scores, y = twin.awkward_scores("fifths and thirds", 5, 3000, 4, seed=0)
    np.save(tmp_path / "scores.npy", scores)
    mapped = list(np.load(tmp_path / "scores.npy", mmap_mode="r"))
    weighted = {"sample_weight": np.linspace(1, 2, len(y)), "conditions": y % 2}
    searches = [{"steps": 12}, {"steps": 12, **weighted}, {"max_members": 3}]
    expected = [search_weights(scores, y, **options) for options in searches]
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        for executor in client, client.get_executor():
            for options, result in zip(searches, expected, strict=True):
                found = search_weights(mapped, y, executor=executor, **options)
                assert_array_equal(found.correct, result.correct)
                assert_array_equal(found.weights, result.weights)
        assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
        scores[0, 5, 0] = np.inf
        with pytest.raises(ValueError, match="NaN or infinity"):
            search_weights(scores, y, steps=3, executor=client)


def test_members_that_tie_often_do_not_spoil_the_bounds_on_triplets():
    scores, y = twin.soft_scores(8, 3000, 5)
    scores[::2] = np.eye(5)[scores[::2].argmax(axis=2)]
    with patch.object(subsets, "search_grid", wraps=subsets.search_grid) as search_grid:
        result = search_weights(scores, y, max_members=3, keep=1)
    assert sum(call.args[0].members == 3 for call in search_grid.call_args_list) <= 6  # of 56
    assert_array_equal(result.weights, by_loop(scores, y, 3)[1])
