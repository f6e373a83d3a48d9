import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, sosfilt

from tests.vowels.corpora import FORMANTS, recording, voice
from tests.vowels.execution.recordings import (
    MIDDLE,
    RATE,
    labelled,
    moved,
    sentences,
    token_table,
)
from vowels import measure
from vowels.schema import Status


def conversation(data, count, overlap, leak, gains=(1, 1)):
    """Two talkers on two channels, at once or in turn; and the vowels of each."""
    (ann, ann_vowels), (bob, bob_vowels) = sentences(data, 0, count), sentences(data, 5, count)
    wait = 0 if overlap else len(ann)
    voices = np.zeros((max(len(ann), wait + len(bob)), 2))
    voices[: len(ann), 0], voices[wait : wait + len(bob), 1] = ann, bob
    noise = np.random.default_rng(0).normal(0, 2e-4, voices.shape)
    stereo = (voices + leak * np.roll(voices[:, ::-1], 50, axis=0) + noise) * gains
    return stereo, {"bob - phones": moved(bob_vowels, wait / RATE), "ann - phones": ann_vowels}


@pytest.mark.parametrize(
    ("count", "overlap", "leak", "gains"),
    [
        (1, True, 0, (1, 1)),
        (2, True, 0.2, (1, 1)),
        (2, False, 0.3, (1, 0.1)),  # bob is louder on ann's channel than on his own
        (7, False, 0.2, (0.2, 1)),  # too long to be read whole
    ],
)
def test_each_talker_is_read_from_their_own_channel(data, tmp_path, count, overlap, leak, gains):
    stereo, tiers = conversation(data, count, overlap, leak, gains)
    table = measure(labelled(tmp_path / "talk.wav", stereo, tiers), ceiling=5500)
    assert set(table["status"]) == {"ok"}
    for channel, name in enumerate(["ann", "bob"], 1):
        own = table[table["speaker"] == name]
        assert set(own["channel"]) == {channel}
        alone = labelled(tmp_path / name / "x.wav", stereo[:, channel - 1], tiers[f"{name} - phones"])
        np.testing.assert_array_equal(own[MIDDLE], measure(alone, ceiling=5500)[MIDDLE])


def test_turns_with_no_speakers_are_told_apart_token_by_token(data, tmp_path):
    stereo, tiers = conversation(data, 2, False, 0.1)
    soundfile.write(path := tmp_path / "talk.wav", stereo, RATE)
    bob, ann = tiers.values()
    table = measure(token_table(path, ann + bob), ceiling=5500)
    assert table["channel"].tolist() == [1] * len(ann) + [2] * len(bob)


def test_one_tier_for_a_talker_who_says_much_and_one_who_says_little(data, tmp_path):
    (much, many), (little, few) = sentences(data, 0, 6), sentences(data, 5, 1)
    stereo = np.column_stack([np.pad(much, (0, len(little))), np.pad(little, (len(much), 0))])
    stereo += np.random.default_rng(0).normal(0, 2e-4, stereo.shape)
    table = measure(labelled(tmp_path / "x.wav", stereo, many + moved(few, len(much) / RATE)), ceiling=5500)
    assert table["channel"].tolist() == [1] * len(many) + [2] * len(few)


@pytest.mark.parametrize("other", ["unlabelled talker", "laryngograph"])
def test_weak_vowels_stay_on_their_speakers_channel(data, tmp_path, other):
    signal, vowels = sentences(data, 7, 3)
    talker = np.resize(sentences(data, 2, 3)[0], len(signal))
    larynx = 4 * sosfilt(butter(2, 200, fs=RATE, output="sos"), signal)
    stereo = np.column_stack([larynx if other == "laryngograph" else talker, signal])
    assert set(measure(labelled(tmp_path / "x.wav", stereo, vowels), ceiling=5500)["channel"]) == {2}


@pytest.mark.parametrize("second", ["delayed", "opposed", "silent", "hiss", "noisy"])
def test_one_voice_is_never_averaged(data, tmp_path, second):
    signal, vowels = sentences(data, 1, 1)
    hiss = np.random.default_rng(0).normal(0, 0.05, len(signal))
    others = {"delayed": 0.8 * np.roll(signal, 16), "opposed": -0.8 * signal, "silent": 0 * signal}
    others |= {"hiss": hiss, "noisy": 1.5 * signal + hiss}
    table = measure(labelled(tmp_path / "x.wav", np.column_stack([others[second], signal]), vowels))
    assert set(table["channel"]) == {2}
    np.testing.assert_array_equal(
        table[MIDDLE], measure(labelled(tmp_path / "y.wav", signal, vowels))[MIDDLE]
    )


def test_two_voices_that_the_labels_fit_equally_are_in_doubt(data, tmp_path):
    words = [soundfile.read(path)[0][:6000] for path in sorted((data / "hillenbrand").rglob("*.wav"))[::600]]
    soundfile.write(path := tmp_path / "x.wav", np.column_stack(words), RATE)
    tokens = pd.DataFrame({"file": [path], "label": "ae"})
    assert measure(tokens)["status"].tolist() == [Status.CHANNEL_IN_DOUBT]
    assert measure(tokens, channel=2)["status"].tolist() == ["ok"]


def test_a_speakers_other_words_settle_the_channel_of_one(data, tmp_path):
    words, rows = pd.read_csv(data / "hillenbrand" / "tokens.csv"), []
    for number, pair in enumerate(zip(words[400:436].itertuples(), words[900:936].itertuples(), strict=True)):
        signals = [soundfile.read(data / "hillenbrand" / word.file)[0] for word in pair]
        length = max(map(len, signals))
        stereo = np.column_stack([np.pad(signal, (0, length - len(signal))) for signal in signals])
        soundfile.write(path := tmp_path / f"{number}.wav", stereo, RATE)
        rows += [(path, word.start, word.end, "AA", name) for word, name in zip(pair, "ab", strict=True)]
    tokens = pd.DataFrame(rows, columns=["file", "start", "end", "label", "speaker"])
    table = measure(tokens, ceiling=5500)
    assert table.equals(measure(tokens.assign(channel=[1, 2] * 36), ceiling=5500))
    unknown = measure(tokens.drop(columns="speaker"), ceiling=5500)
    assert (unknown["status"] == Status.CHANNEL_IN_DOUBT).any()


def test_a_column_and_the_option_are_obeyed(tmp_path):
    stereo = np.column_stack([voice("a"), voice("i")])
    soundfile.write(path := tmp_path / "x.wav", stereo, RATE, "DOUBLE")
    soundfile.write(tmp_path / "mean.wav", stereo.mean(axis=1), RATE, "DOUBLE")
    tokens = pd.DataFrame({"file": path, "start": 0, "end": 0.2, "channel": [2, 1, 3]})
    table = measure(tokens)
    np.testing.assert_allclose(table[MIDDLE][:2], [FORMANTS["i"], FORMANTS["a"]], rtol=0.08)
    assert table["status"][2].startswith(Status.NO_CHANNEL)
    assert table.filter(like="channel").to_dict("list") == {"channel": [2, 1, 3]}
    assert measure(tokens.assign(channel=["B", "left", "a"]))["channel"].tolist() == [2, 1, 1]

    mean = measure(tokens, channel="mean")
    assert mean[["channel", "channel_input"]].iloc[0].tolist() == ["mean", 2]
    averaged = measure(tokens.assign(file=tmp_path / "mean.wav", channel=1))
    np.testing.assert_array_equal(mean[MIDDLE], averaged[MIDDLE])


def test_a_column_of_that_name_may_mean_something_else(tmp_path):
    tokens = pd.DataFrame(
        {"file": [recording(tmp_path / "x.wav")], "start": 0, "end": 0.2, "channel": "radio"}
    )
    assert measure(tokens)[["channel", "channel_input", "status"]].iloc[0].tolist() == [1, "radio", "ok"]


def test_a_recording_that_was_missing_gets_its_channel_chosen_when_it_is_there(data, tmp_path):
    stereo, tiers = conversation(data, 1, True, 0)
    soundfile.write(tmp_path / "there.wav", stereo, RATE)
    tokens = [token_table(tmp_path / name, tiers["bob - phones"]) for name in ("there.wav", "late.wav")]
    first = measure(pd.concat(tokens).assign(speaker="bob"))
    assert first["channel"].isna().equals(first["status"] == Status.AUDIO_NOT_FOUND)
    soundfile.write(tmp_path / "late.wav", stereo, RATE)
    assert measure(first)["channel"].tolist() == [2] * len(first)
