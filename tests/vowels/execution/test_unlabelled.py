"""Recordings whose vowels have to be found: one-word files with no times, and audio with no labels at all."""

import tracemalloc

import numpy as np
import pandas as pd
import soundfile

import lpcore
from tests.vowels.corpora import FORMANTS, voice
from tests.vowels.execution.recordings import MIDDLE, RATE, sentences, share_close
from tests.vowels.execution.test_channels import conversation
from vowels import measure, read_source
from vowels.execution.unlabelled import with_found_vowels
from vowels.schema import Status


def share_inside(table, vowels):
    """The share of the labelled vowels that hold the middle of a found one."""
    middles = (table["start"] + table["end"]).to_numpy() / 2
    return np.mean([((middles > start) & (middles < end)).any() for start, end, _ in vowels])


def test_the_vowel_of_a_word_with_no_times_is_located(data):
    tokens = pd.read_csv(data / "hillenbrand" / "tokens.csv")[::19]
    tokens["file"] = [data / "hillenbrand" / name for name in tokens["file"]]
    timed, untimed = measure(tokens), measure(tokens.drop(columns=["start", "end"]))
    assert set(untimed["status"]) == {"ok"}
    assert abs(untimed[["start", "end"]] - timed[["start", "end"]]).median().max() < 0.02
    assert share_close(untimed, timed) > 0.95


def test_a_word_given_alone_is_one_row_however_loud_its_release(data):
    table = measure(data / "hillenbrand" / "audio" / "b14uw.wav")
    np.testing.assert_allclose(table[["start", "end"]], [[0.13, 0.393]], atol=0.02)


def test_a_held_vowel_that_wavers_is_one_vowel(tmp_path):
    held = voice("a", seconds=3) * (1 + 0.2 * np.sin(2 * np.pi * 5 * np.arange(3 * RATE) / RATE))
    soundfile.write(path := tmp_path / "x.wav", np.pad(held, 4000), RATE)
    table = measure(pd.DataFrame({"file": [path]}))
    assert table["status"].tolist() == ["ok"]
    np.testing.assert_allclose(table[["start", "end"]], [[0.25, 3.25]], atol=0.05)


def test_a_sentence_is_never_one_vowel(data):
    files = sorted((data / "timit_sample").glob("dr?-*/*.wav"))[::8]
    table = measure(pd.DataFrame({"file": files, "label": "iy"}))
    assert set(table["status"]) == {Status.SEVERAL_VOWELS}


def test_a_folder_with_no_labels(tmp_path):
    pause = np.random.default_rng(0).normal(0, 1e-3, 4000)
    soundfile.write(tmp_path / "ann.wav", np.concatenate([pause, voice("a"), pause, voice("a"), pause]), RATE)
    soundfile.write(tmp_path / "quiet.wav", 0 * pause, RATE)
    (tmp_path / "torn.wav").write_text("junk")
    table = measure(tmp_path)
    assert table["file"].tolist() == ["ann.wav", "ann.wav", "quiet.wav", "torn.wav"]
    assert table["status"].str.partition(":")[0].tolist() == [
        "ok",
        "ok",
        Status.SILENCE,
        Status.UNREADABLE_AUDIO,
    ]
    assert table["token"].is_unique
    np.testing.assert_allclose(table[["start", "end"]][:2], [[0.25, 0.45], [0.7, 0.9]], atol=0.03)
    np.testing.assert_allclose(table[MIDDLE][:2], [FORMANTS["a"], FORMANTS["a"]], rtol=0.08)


def test_a_long_recording_is_searched_in_blocks(data, tmp_path, monkeypatch):
    signal = np.tile(sentences(data, 0, 10)[0], 8)
    soundfile.write(tmp_path / "x.wav", signal, RATE)
    signal = soundfile.read(tmp_path / "x.wav", dtype="int16")[0]
    expected = lpcore.find_vowels(signal, RATE) / RATE
    monkeypatch.setattr("vowels.execution.unlabelled._BLOCK_SECONDS", 10)
    source = read_source(tmp_path)
    tracemalloc.start()
    found = with_found_vowels(source).tokens
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found[["start", "end"]], expected, atol=0.011)
    assert peak < signal.nbytes


def test_two_talkers_on_two_channels(data, tmp_path):
    stereo, tiers = conversation(data, 3, False, 0.15)
    soundfile.write(tmp_path / "talk.wav", stereo, RATE)
    table = measure(tmp_path)
    for channel, (own, other) in enumerate([("ann", "bob"), ("bob", "ann")], 1):
        rows = table[table["channel"] == channel]
        assert set(rows["speaker"]) == {f"talk, channel {channel}"}
        assert share_inside(rows, tiers[f"{own} - phones"]) > 0.8
        assert share_inside(rows, tiers[f"{other} - phones"]) == 0


def test_one_talker_on_two_microphones_is_found_once(data, tmp_path):
    signal, vowels = sentences(data, 0, 3)
    soundfile.write(tmp_path / "x.wav", np.column_stack([0.5 * np.roll(signal, 16), signal]), RATE)
    table = measure(tmp_path)
    assert set(table["channel"]) == {2}
    assert share_inside(table, vowels) > 0.8
