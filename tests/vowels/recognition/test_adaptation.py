import numpy as np
import pytest

from vowels.recognition.adaptation import Adapter

MEANS = np.random.default_rng(0).normal(size=(12, 6))
ADAPTER = Adapter(MEANS, np.full(12, 1 / 12))
SHIFT = np.arange(6) / 10


def offsets(said, heard=None, speaker=0):
    heard = said if heard is None else heard
    return ADAPTER.offsets(MEANS[said] + SHIFT, np.full(len(said), speaker), np.eye(12)[heard])


def test_the_usual_mix_of_vowels_gives_plain_centring_even_after_a_mistake():
    said = np.arange(12)
    nearest = np.linalg.norm(MEANS[:, None] - MEANS, axis=2) + 99 * np.eye(12)
    wrong, mistaken_for = np.unravel_index(nearest.argmin(), nearest.shape)
    found, adapted = offsets(said, np.where(said == wrong, mistaken_for, said))
    assert adapted.all()
    np.testing.assert_allclose(found, np.tile(SHIFT, (12, 1)), atol=1e-12)


def test_an_unusual_mix_is_not_taken_for_the_voice():
    said = np.repeat(np.arange(9), [30, 20] + [10] * 7)
    plain = MEANS[said].mean(axis=0) - MEANS.mean(axis=0)
    found, adapted = offsets(said)
    assert adapted.all()
    assert np.linalg.norm(found[0] - SHIFT) < 0.05 * np.linalg.norm(plain)


@pytest.mark.parametrize(
    ("said", "speaker"),
    [([3], 0), ([3, 7], 0), ([3] * 40, 0), ([3] * 40 + list(range(12)), 0), (list(range(12)), -1)],
)
def test_few_tokens_one_vowel_and_unknown_speakers_are_left_alone(said, speaker):
    found, adapted = offsets(np.array(said), speaker=speaker)
    assert not adapted.any()
    assert not found.any()


@pytest.mark.parametrize(("repeats", "expected"), [(1, False), (10, True)])
def test_many_tokens_make_up_for_a_little_variety(repeats, expected):
    assert offsets(np.repeat(np.arange(7), repeats))[1].all() == expected
