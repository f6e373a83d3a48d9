import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fusion import linear, majority_vote, search_weights, weighted_majority_vote
from lpcore import threads
from tests.guarded import guarded
from tests.twins import fusion as twin


@pytest.mark.parametrize("kind", twin.AWKWARD)
@pytest.mark.parametrize(("members", "classes"), [(1, 1), (2, 2), (3, 13), (5, 8)])
def test_rules_equal_their_twins(kind, members, classes):
    scores, _ = twin.awkward_scores(kind, members, 101, classes, seed=1)
    weights = np.arange(1, members + 1) / 7
    assert_array_equal(linear(scores, weights), twin.linear(scores, weights))
    assert_array_equal(linear(scores), twin.linear(scores, np.full(members, 1 / members)))
    assert_array_equal(majority_vote(scores), twin.vote(scores, np.ones(members)))
    assert_array_equal(weighted_majority_vote(scores, weights), twin.vote(scores, -np.log(weights)))


@pytest.mark.parametrize("level", [1e-30, 1.0, -1.0, 1e30])
def test_the_lowest_index_wins_within_the_tolerance(level):
    scores = level + abs(level) * np.array([[[-1, 0, 5e-13], [-1, 0, 5e-12]]])
    assert linear(scores).tolist() == [1, 2]


def test_the_size_of_the_weights_does_not_matter():
    scores, _ = twin.soft_scores(3, 50, 4)
    for size in (1e-300, 1e300):
        assert_array_equal(linear(scores * size, np.array([1, 2, 3]) * size), linear(scores, [1, 2, 3]))


def test_a_tied_vote_goes_to_the_highest_sum_among_the_tied():
    scores = [[[0.55, 0.0, 0.45]], [[0.0, 0.58, 0.42]]]
    assert linear(scores) == 2
    assert majority_vote(scores) == 1


def test_a_member_without_errors_has_a_finite_weight():
    scores = np.eye(2)[[[0], [1], [1]]]
    assert weighted_majority_vote(scores, [0, 0.01, 0.01]) == 0
    assert weighted_majority_vote(scores, [0, 1e-4, 1e-4]) == 1
    assert weighted_majority_vote(scores, [0, 0.01, 0.01], floor=0.005) == 1


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.int16,
        np.asfortranarray,
        list,
        lambda s: s.astype(">f8"),
        lambda s: np.repeat(s, 2, axis=2)[:, :, ::2],
        lambda s: np.frombuffer(b"x" + s.tobytes(), offset=1).reshape(s.shape),
    ],
)
def test_dtype_layout_and_threads_change_nothing(form):
    scores, y = twin.soft_scores(3, 30_000, 5)
    scores = np.round(scores * 200)
    with threads(1):
        expected = linear(scores), majority_vote(scores), search_weights(scores, y, steps=20).correct
    with threads(3):
        other = form(scores)
        found = linear(other), majority_vote(other), search_weights(other, y, steps=20).correct
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("at_end", [True, False])
@pytest.mark.parametrize("classes", [1, 2, 3, 4, 5, 8, 9])
def test_nothing_is_read_past_the_scores(classes, at_end):
    for samples in (1, 3, 4, 7, 8, 9, 17):
        scores, y = twin.soft_scores(2, samples, classes)
        edge = guarded(scores, at_end=at_end)
        assert_array_equal(linear(edge), twin.linear(scores, [0.5, 0.5]))
        assert_array_equal(majority_vote(edge), twin.vote(scores, [1, 1]))
        counts = search_weights(edge, guarded(y, at_end=at_end), steps=4).correct
        assert_array_equal(counts, twin.right(scores, y, twin.grid(2, 4)).sum(axis=1))


def test_no_samples():
    assert linear(np.empty((2, 0, 3))).shape == majority_vote(np.empty((2, 0, 3))).shape == (0,)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_scores_must_be_finite_even_without_weight(bad):
    scores, y = twin.soft_scores(2, 9, 3)
    scores[1, 8, 2] = bad
    for call in (lambda s: linear(s, [1, 0]), majority_vote, lambda s: search_weights(s, y)):
        with pytest.raises(ValueError, match="NaN or infinity"):
            call(scores)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: linear(s[0]), r"\(members, samples, classes\)"),
        (lambda s: linear([s[0], s[1, :3]]), "same shape"),
        (lambda s: linear(s * 1j), "real numbers"),
        (lambda s: linear(s, [1, -1]), "negative"),
        (lambda s: linear(s, [0, 0]), "all be zero"),
        (lambda s: linear(s, [1, np.nan]), "finite"),
        (lambda s: linear(s, [1, 1, 1]), "one for each member"),
        (lambda s: weighted_majority_vote(s, [5, 10]), "between 0 and 1"),
        (lambda s: weighted_majority_vote(s, [0, 0.1], floor=0), "floor"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(twin.soft_scores(2, 5, 3)[0])
