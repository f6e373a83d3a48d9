import itertools

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from lpcore import threads
from lpcore.formant.tracking import track_formants

REFERENCES = np.array([550.0, 1650, 2750, 3850])


def random_candidates(seed, *shape, absent=0.2):
    rng = np.random.default_rng(seed)
    frequencies, bandwidths = rng.uniform(200, 4500, shape), rng.uniform(30, 900, shape)
    frequencies[rng.random(shape) < absent] = np.nan
    return frequencies, bandwidths


def plain_viterbi(frequencies, bandwidths, extra, references, near, narrow, smooth):
    paths = []
    for f, b, e in zip(frequencies, bandwidths, extra, strict=True):
        choices = map(list, itertools.combinations(np.argsort(f)[: np.isfinite(f).sum()], len(references)))
        extended = []
        for s in choices:
            local = (near * np.abs(f[s] - references) / 1000 + narrow * b[s] / f[s] + e[s]).sum()
            ways = [(cost + (smooth * np.abs(np.log2(f[s] / path[-1]))).sum(), path) for cost, path in paths]
            cost, path = min(ways, key=lambda way: way[0], default=(0, []))
            extended.append((cost + local, [*path, f[s]]))
        paths = extended or paths
    return min(paths, key=lambda way: way[0])


@pytest.mark.parametrize(("slots", "tracks"), [(1, 1), (4, 1), (3, 3), (5, 3), (7, 2), (7, 4)])
def test_the_path_is_the_cheapest(slots, tracks):
    frequencies, bandwidths = random_candidates(slots, 25, slots)
    rng = np.random.default_rng(tracks)
    near, narrow, smooth = rng.uniform(0, 3, (3, tracks))
    extra = rng.normal(0, 0.2, frequencies.shape)
    cost, path = plain_viterbi(frequencies, bandwidths, extra, REFERENCES[:tracks], near, narrow, smooth)
    result = track_formants(
        frequencies,
        bandwidths,
        references=REFERENCES[:tracks],
        frequency_cost=near,
        bandwidth_cost=narrow,
        transition_cost=smooth,
        candidate_cost=extra,
    )
    full = np.isfinite(frequencies).sum(axis=1) >= tracks
    assert_array_equal(result.frequencies[full], path)
    assert_allclose(result.cost, cost)
    assert_array_equal(result.bandwidths[full], np.take_along_axis(bandwidths, result.slots, 1)[full])


def test_too_few_candidates_go_to_the_tracks_that_they_continue():
    frequencies = np.tile([700.0, 1100, 2500], (6, 1))
    frequencies[0, 0] = frequencies[2, 1] = frequencies[3] = frequencies[5, [0, 2]] = np.nan
    packed = np.sort(frequencies, axis=1)
    result = track_formants(packed, np.full((6, 3), 80), transition_cost=3)
    assert_array_equal(result.frequencies, frequencies)
    assert_array_equal(result.slots < 0, np.isnan(result.bandwidths))
    assert_array_equal(track_formants([[2600, 0]], [[90, 0]]).frequencies, [[np.nan, np.nan, 2600]])


def test_a_batch_equals_its_stretches_on_any_threads():
    frequencies, bandwidths = random_candidates(0, 300, 40, 5, absent=0.3)
    references = REFERENCES[:3] * np.linspace(0.8, 1.3, 300)[:, None]
    with threads(3):
        batch = track_formants(frequencies, bandwidths, references=references)
    for k in range(0, 300, 7):
        alone = track_formants(frequencies[k], bandwidths[k], references=references[k])
        for whole, part in zip(batch, alone, strict=True):
            assert_array_equal(whole[k], part)
    lengths = [0, 40, 1, 39, 0, 11920]
    cut = track_formants(frequencies.reshape(-1, 5), bandwidths.reshape(-1, 5), lengths=lengths)
    assert_array_equal(cut.slots[41:80], track_formants(frequencies[1, 1:], bandwidths[1, 1:]).slots)
    assert cut.cost[0] == 0


def test_a_long_search_resumes_where_it_paused(monkeypatch):
    candidates = random_candidates(1, 50, 6)
    whole = track_formants(*candidates)
    monkeypatch.setattr("lpcore.formant.tracking._CALL_NS", 1)
    assert_array_equal(track_formants(*candidates).slots, whole.slots)


@pytest.mark.parametrize("shape", [(0, 5), (0, 4, 5), (2, 0, 5), (1, 5)])
def test_few_frames(shape):
    assert track_formants(*random_candidates(0, *shape)).frequencies.shape == (*shape[:-1], 3)


@pytest.mark.parametrize(("slots", "tracks", "costs"), [(5, 3, (1, 1, 1)), (7, 4, (0.5, 2, 3))])
def test_agrees_with_praat(data, slots, tracks, costs):
    from tests.twins import praat_track

    for path in sorted((data / "timit_sample").glob("*/sa1.wav"))[:3]:
        formant, frequencies, bandwidths = praat_track.candidates(*soundfile.read(path), slots)
        expected, _ = praat_track.table(praat_track.track(formant, REFERENCES[:tracks], costs), tracks)
        weights = dict(zip(("frequency_cost", "bandwidth_cost", "transition_cost"), costs, strict=True))
        result = track_formants(frequencies, bandwidths, references=REFERENCES[:tracks], **weights)
        assert_array_equal(result.frequencies, expected)
    assert len(expected) > 100


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((5,), {}, "frames, candidates"),
        ((4, 5), {"lengths": [1, 2]}, "add up to the 4"),
        ((4, 5), {"lengths": [-1, 5]}, "not negative"),
        ((4, 5), {"transition_cost": -1}, "transition_cost"),
        ((4, 5), {"frequency_cost": [1, 2]}, "broadcast"),
        ((4, 5), {"references": [np.nan]}, "finite"),
        ((4, 5), {"references": [2500, 1500, 500]}, "must rise"),
        ((4, 5), {"candidate_cost": [1]}, "shape of the frequencies"),
        ((4, 200), {}, "1,313,400 ways"),
    ],
)
def test_bad_input_names_the_cause(shape, arguments, message):
    with pytest.raises(ValueError, match=message):
        track_formants(*random_candidates(0, *shape), **arguments)
