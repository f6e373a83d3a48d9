"""What the tracker learns from must hold the formants that it is labelled with."""

import numpy as np
import pytest
from numpy.testing import assert_equal

import lpcore
from tools.tracker.damage import damage
from tools.tracker.examples import BATCH, NO_VOWELS, Origin, make_batch
from tools.tracker.glottis import Style
from tools.tracker.recording import NOMINAL_RATE
from tools.tracker.shifting import shift, size_of
from tools.tracker.simulation import simulate
from tools.tracker.speechocean import read_speaker, replay
from tools.tracker.teacher import lp_frequencies


def misses(recording, ceiling):
    """How far each labelled midpoint is from the nearest of Praat's formants, as a share of it."""
    times = recording.spans.mean(axis=1) / recording.rate
    found = lpcore.formants(recording.samples, recording.rate, times=times, ceiling=ceiling).frequencies
    return np.fmin.reduce(abs(found[:, None] / recording.formants[:, 5, 0, :, None] - 1), axis=-1)


@pytest.fixture(scope="module")
def speaker(data):
    return read_speaker(data / "speechocean/0001")


@pytest.mark.parametrize("style", [Style.NATURAL, Style.PLAIN])
def test_praat_finds_the_simulated_formants(style):
    random = np.random.default_rng(0)
    recordings = [simulate(random, NOMINAL_RATE, style) for _ in range(30)]
    # Praat itself is far off at a high pitch, so the yardstick is its miss of the next token's formants.
    mislabelled = [each._replace(formants=np.roll(each.formants, 1, axis=0)) for each in recordings]
    own, other = (
        np.median([misses(each, 5000) for each in some], (0, 1)) for some in (recordings, mislabelled)
    )
    assert (own < 0.5 * other).all()


def test_praat_finds_shifted_formants_in_their_new_places(speaker):
    random, new, old = np.random.default_rng(0), [], []
    for _ in range(20):
        original = replay(random, speaker, NOMINAL_RATE)
        shifted = shift(random, original, size_of(speaker))
        moved = shifted.formants[:, 5, 0, 1] / original.formants[:, 5, 0, 1]
        far = abs(moved - 1) > 0.1
        new.append(misses(shifted, 6500)[far, 1])
        old.append(misses(shifted._replace(formants=original.formants), 6500)[far, 1])
    assert np.median(np.concatenate(new)) < 0.03 < 0.08 < np.median(np.concatenate(old))


@pytest.mark.parametrize("origin", Origin)
def test_a_batch_is_finite_and_depends_only_on_its_seed(speaker, origin):
    batch, again = (make_batch((0,), {origin: 1}, [speaker], speaker.samples) for _ in range(2))
    assert_equal(batch, again)
    assert len(batch.inputs) == BATCH
    assert np.isfinite(batch.inputs).all()
    if origin in (*NO_VOWELS, Origin.FAINT):
        assert np.isnan(batch.targets).all()
    else:
        assert np.isfinite(batch.targets).mean() > 0.6
        assert np.nanmax(abs(batch.targets / batch.formants[..., 0, :] - 1)) < 0.151


def test_damage_leaves_the_vowels_in_their_spans_and_tells_of_its_rooms():
    random, louder, echoes = np.random.default_rng(0), [], []
    for _ in range(40):
        damaged = damage(random, simulate(random, NOMINAL_RATE, Style.PLAIN), None)
        stretches = np.split(damaged.samples, damaged.spans.ravel())
        louder.append(np.concatenate(stretches[1::2]).std() > np.concatenate(stretches[::2]).std())
        echoes.append(damaged.echo)
    assert np.mean(louder) > 0.9
    assert 0.1 < np.mean(np.array(echoes) > 0) < 0.5
    assert max(echoes) < 1


def test_the_targets_lean_towards_the_harmonics_as_praat_does():
    random, ours, praats = np.random.default_rng(0), [], []
    for _ in range(30):
        recording = simulate(random, NOMINAL_RATE, Style.PLAIN)
        times, truth = recording.spans.mean(axis=1) / NOMINAL_RATE, recording.formants[:, 5, 0, 0]
        ours.append(lp_frequencies(recording, np.array([0.5]), size=1)[:, 0, 0] - truth)
        praats.append(lpcore.formants(recording.samples, NOMINAL_RATE, times=times).frequencies[:, 0] - truth)
    assert np.mean(np.sign(ours) == np.sign(praats)) > 0.7
