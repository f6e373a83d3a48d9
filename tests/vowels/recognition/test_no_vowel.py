"""Sounds that are no vowels, and recordings in which the vowels must be found."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import vowels
from tests.twins.recognizer_sounds import RATE, SOUNDS
from tests.vowels.recognition.conftest import FIXTURES
from vowels.schema import Status


@pytest.mark.parametrize("name", SOUNDS)
def test_what_is_no_vowel_gets_no_label(model, tmp_path, name):
    soundfile.write(tmp_path / "a.wav", SOUNDS[name](np.random.default_rng(0), 5 * RATE), RATE)
    starts = np.arange(20) / 5 + 0.3
    ends = starts + np.linspace(0.08, 0.3, 20)
    table = pd.DataFrame({"file": str(tmp_path / "a.wav"), "start": starts, "end": ends})
    for each in (model, FIXTURES / "recognizer-v1.npz"):
        result = vowels.predict(each, table)
        unlike = result["status"] == Status.UNLIKE_TRAINING
        assert unlike.mean() >= 0.9
        assert result[unlike].filter(regex="^(p_.*|predicted)$").isna().all(axis=None)


def test_tokens_that_are_no_vowels_do_not_move_their_speakers_others(model, held_out, tmp_path):
    soundfile.write(tmp_path / "hum.wav", SOUNDS["hum"](np.random.default_rng(0), 8 * RATE), RATE)
    both = pd.concat([held_out[:20], held_out[:20].assign(file=str(tmp_path / "hum.wav"))])
    np.testing.assert_allclose(model.predict_proba(both)[:20], model.predict_proba(held_out[:20]), atol=1e-9)


def test_recordings_with_no_labels_get_a_row_for_each_vowel(model, held_out, tmp_path):
    shutil.copy(held_out["file"][0], tmp_path)
    result, truth = vowels.predict(model, tmp_path), held_out[:20]
    np.testing.assert_allclose(result[["start", "end"]], truth[["start", "end"]], atol=0.04)
    assert np.mean(result["predicted"] == truth["label"]) > 0.5
    assert result["token"].is_unique
    with pytest.raises(ValueError, match="no labels to learn from"):
        vowels.train(tmp_path)
