import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter, resample_poly
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from classifiers import Gaussian, LPFeatures, load
from tests.twins import hillenbrand

FEATURES = LPFeatures(rate=16000)


def one_pole(pole, samples):
    """Noise that has this one pole once it is pre-emphasised."""
    return lfilter([1], np.poly([pole, 0.97]), np.random.default_rng(samples).normal(size=samples))


def test_the_parts_hold_the_known_cepstra_in_order():
    first, second = one_pole(0.6, 40_000), one_pole(0.3, 40_001)
    n, features = np.arange(1, 5), LPFeatures(16000, order=4, parts=5).set_output(transform="pandas")
    row = features.transform([np.append(first / first.std(), second / second.std())]).iloc[0]
    assert_allclose(row.filter(like="part1"), 0.6**n / n, atol=0.03)
    assert_allclose(row.filter(like="part5"), 0.3**n / n, atol=0.03)
    assert 2.5 < np.exp(row["log_duration"]) < 5


def test_level_silence_and_neighbours_do_not_matter():
    clip = one_pole(0.5, 4000)
    alone = FEATURES.transform([clip])[0]
    rows = FEATURES.transform([one_pole(0, 999), clip, (100 * clip).astype(np.int16), np.pad(clip, 8000)])
    assert_array_equal(rows[1], alone)
    assert_allclose(rows[2:], [alone, alone], atol=0.02)


def test_a_clip_without_sound_is_nan_and_spoils_no_other():
    clip = one_pole(0.5, 4000)
    rows = FEATURES.transform([[], np.zeros(900), np.full(900, np.nan), clip[:50], np.append(clip, np.nan)])
    assert np.isnan(rows[:3]).all()
    assert np.isfinite(rows[3:]).all()
    assert np.isnan(FEATURES.transform([[]])).all()


def test_any_container_of_clips_and_a_saved_transformer(tmp_path):
    clips = np.array([one_pole(0.5, 800), one_pole(0.1, 800)])
    FEATURES.save(tmp_path / "features")
    for container in (clips, tuple(clips), pd.Series(list(clips)), pd.DataFrame(clips)):
        assert_array_equal(load(tmp_path / "features").transform(container), FEATURES.transform(list(clips)))
    assert FEATURES.transform([]).shape == (0, 37)


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="clip 1 of X must be one channel"):
        FEATURES.transform([np.ones(900), np.ones((900, 2))])
    with pytest.raises(ValueError, match="clip 0 of X must be an array"):
        FEATURES.transform(np.ones(900))
    with pytest.raises(ValueError, match="in hertz"):
        LPFeatures(16).fit([])


@pytest.mark.parametrize(("whole_words", "rate"), [(False, 16000), (True, 16000), (False, 48000)])
def test_a_pipeline_goes_from_clips_to_vowels(data, whole_words, rate):
    words = hillenbrand.load(data)
    clips = [x if whole_words else x[a:b] for x, (a, b) in zip(words.signals, words.spans, strict=True)]
    rows = LPFeatures(rate).transform([resample_poly(clip, rate // 16000, 1) for clip in clips])
    vowels, speakers = words.table["label"], words.table["speaker"]
    assert cross_val_score(Gaussian(), rows, vowels, groups=speakers, cv=GroupKFold(5)).mean() > 0.8
    if rate == 16000:
        assert make_pipeline(FEATURES, Gaussian()).fit(clips, vowels).score(clips, vowels) > 0.85
