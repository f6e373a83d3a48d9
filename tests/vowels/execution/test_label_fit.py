import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from tests.vowels.corpora import voice
from tests.vowels.execution.recordings import (
    MIDDLE,
    RATE,
    labelled,
    moved,
    sentences,
    share_close,
    token_table,
    write_grid,
)
from tests.vowels.io.test_audio import without_first_frame
from vowels import measure, write_table
from vowels.corpus import read_audio
from vowels.schema import Status


def misfits(table):
    return table["status"].str.startswith(Status.LABELS_DO_NOT_FIT)


@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize("lead", [0.5, 0.08, 3.0, -0.1])
def test_another_lead_in_fails_and_another_tail_does_not(data, tmp_path, count, lead):
    signal, vowels = sentences(data, 2, count)
    signal = np.tile(signal, 2 if count > 1 else 1)
    length, samples = len(signal) / RATE, round(lead * RATE)
    pause = np.random.default_rng(0).normal(0, 1e-4, max(samples, 0))
    early = np.concatenate([pause, signal[max(-samples, 0) :]])
    table = measure(labelled(tmp_path / "lead.wav", early, vowels, length), ceiling=5500)
    assert misfits(table).all()
    assert f"{abs(lead):.1f} s {'later' if lead > 0 else 'earlier'}" in table["status"][0]
    assert table[MIDDLE].isna().all(axis=None)

    late = np.concatenate([signal, pause])[: len(signal) + samples]
    assert not misfits(measure(labelled(tmp_path / "tail.wav", late, vowels, length), ceiling=5500)).any()


def test_a_token_table_has_no_length_to_go_by(data, tmp_path):
    signal, vowels = sentences(data, 3, 3)
    soundfile.write(path := tmp_path / "x.wav", signal, RATE)
    assert misfits(measure(token_table(path, moved(vowels[:-3], 0.3)), ceiling=5500)).all()
    assert not misfits(measure(token_table(path, vowels), ceiling=5500)).any()


def test_a_cut_in_the_middle_of_a_long_recording(data, tmp_path):
    signal, vowels = sentences(data, 4, 10)
    again = moved(vowels, len(signal) / RATE)
    edited = np.concatenate([signal, signal[RATE // 2 :], signal[: RATE // 2]])
    assert misfits(measure(labelled(tmp_path / "x.wav", edited, vowels + again), ceiling=5500)).all()


@pytest.mark.parametrize("tail", [0, 0.4])
def test_a_weak_target_in_a_carrier_phrase_is_no_misfit(tmp_path, tail):
    vowel, pause = voice("a")[: RATE // 5], np.zeros(RATE // 5)
    phrase = np.concatenate([pause, vowel, pause, 0.1 * vowel, pause, vowel, pause, vowel])
    signal = np.concatenate([np.tile(phrase, 8), np.zeros(round(tail * RATE))])
    targets = [(0.6 + 1.6 * turn, 0.8 + 1.6 * turn, "AA") for turn in range(8)]
    assert not misfits(measure(labelled(tmp_path / "x.wav", signal, targets, 12.8), ceiling=5500)).any()
    in_pauses = moved(targets, -0.2)
    assert misfits(measure(labelled(tmp_path / "x.wav", signal, in_pauses, 12.8), ceiling=5500)).all()


def test_a_long_flac_that_was_cut_short_keeps_its_first_tokens(data, tmp_path):
    signal, vowels = sentences(data, 3, 10)
    path = labelled(tmp_path / "x.flac", np.tile(signal, 2), vowels + moved(vowels, len(signal) / RATE))
    whole = measure(path, ceiling=5500)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    table = measure(path, ceiling=5500)
    assert table[MIDDLE][: len(vowels)].equals(whole[MIDDLE][: len(vowels)])
    assert table["status"].iloc[-1].startswith(Status.UNREADABLE_AUDIO)


def test_consonants_are_quiet_and_that_is_no_misfit(data):
    folder = sorted((data / "timit_sample").glob("dr?-*"))[0]
    assert not misfits(measure(folder, labels="s|f|[ptk]cl", ceiling=5500)).any()


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("xing", [True, False])
@pytest.mark.parametrize(
    ("mode", "tag"), [("VARIABLE", b""), ("CONSTANT", b"TAG" + bytes(125))], ids=["vbr", "tag"]
)
def test_an_mp3_labelled_in_praat(data, tmp_path, rate, xing, mode, tag):
    parselmouth = pytest.importorskip("parselmouth")
    signal, vowels = sentences(data, 6, 2)
    signal = resample_poly(signal, rate, RATE)
    soundfile.write(path := tmp_path / "x.mp3", signal, rate, bitrate_mode=mode, compression_level=0.3)
    if not xing:
        without_first_frame(path)
    path.write_bytes(path.read_bytes() + tag)
    heard = parselmouth.Sound(str(path)).values[0]
    lag = np.correlate(heard[rate - 3000 : 2 * rate + 3000], signal[rate : 2 * rate]).argmax() - 3000
    vowels = moved(vowels, lag / rate)
    expected = measure(labelled(tmp_path / "praat" / "x.wav", heard, vowels, rate=rate))

    write_grid(path, len(heard) / rate, {"phones": vowels})
    table = measure(path)
    assert table["start"].equals(expected["start"])
    assert share_close(table, expected, 0.01) > 0.97
    assert (table["audio_offset"] != 0).all()
    (tmp_path / "out").mkdir()
    write_table(table.drop(columns=table.filter(regex="^([FB][0-9]|f0)").columns), tmp_path / "out" / "t.csv")
    anew = measure(tmp_path / "out" / "t.csv")
    assert anew[[*MIDDLE, "audio_offset", "audio_folder"]].equals(
        table[[*MIDDLE, "audio_offset", "audio_folder"]]
    )

    write_grid(path, len(read_audio(path)[0]) / rate + 0.1, {"phones": vowels})  # by some third program
    assert misfits(measure(path)).all()


@pytest.mark.parametrize(("name", "subtype"), [("x.ogg", "VORBIS"), ("x.opus", "OPUS"), ("x.mp3", None)])
def test_a_long_compressed_file_gives_the_table_of_its_decoded_samples(data, tmp_path, name, subtype):
    signal, vowels = sentences(data, 7, 10)
    vowels = [vowel for turn in range(4) for vowel in moved(vowels, turn * len(signal) / RATE)]
    with soundfile.SoundFile(
        path := tmp_path / name, "w", RATE, 1, subtype, format="OGG" if subtype else None
    ) as file:
        for block in np.array_split(np.tile(signal, 4), 50):
            file.write(block)
    write_grid(path, 4 * len(signal) / RATE, {"phones": vowels})
    with soundfile.SoundFile(path) as file:
        decoded = labelled(tmp_path / "wav" / "x.wav", file.read(), vowels, subtype="FLOAT")
    table, expected = (
        measure(each).drop(columns=["file", "token", "audio_folder"]) for each in (path, decoded)
    )
    assert len(table) > 256
    assert (table["status"] == "ok").mean() > 0.98
    assert table.equals(expected)
