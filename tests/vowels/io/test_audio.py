import os

import numpy as np
import pytest
import soundfile

from tests.vowels.corpora import voice
from vowels.corpus import read_audio
from vowels.io.audio import open_audio
from vowels.io.mp3 import read_layout

SAMPLES = (voice("a") * 32768).round() / 32768


def sphere(path, coding="", order="01", rate=16_000):
    fields = [f"sample_count -i {len(SAMPLES)}", f"sample_rate -i {rate}", "channel_count -i 1"]
    fields += ["sample_n_bytes -i 2", f"sample_byte_format -s2 {order}"]
    fields += [f"sample_coding -s{len(coding)} {coding}"] * bool(coding)
    header = "\n".join(["NIST_1A", "   1024", *fields, "end_head\n"]).encode().ljust(1024)
    path.write_bytes(header + (SAMPLES * 32768).astype("<i2" if order == "01" else ">i2").tobytes())
    return path


@pytest.mark.parametrize("order", ["01", "10"])
def test_sphere_is_known_by_content(tmp_path, order):
    signal, rate = read_audio(sphere(tmp_path / "SA1.WAV", order=order))
    assert rate == 16_000
    np.testing.assert_array_equal(signal, SAMPLES)


@pytest.mark.parametrize(
    ("ending", "subtype"),
    [("wav", "PCM_24"), ("wav", "PCM_32"), ("wav", "FLOAT"), ("flac", "PCM_16"), ("aiff", "PCM_16")],
)
def test_depths_and_channels(tmp_path, ending, subtype):
    stereo = np.column_stack([SAMPLES, SAMPLES[::-1]])
    soundfile.write(path := tmp_path / f"x.{ending}", stereo, 44_100, subtype)
    np.testing.assert_array_equal(read_audio(path, channel="mean")[0], stereo.mean(axis=1))
    np.testing.assert_array_equal(read_audio(path, channel=2)[0], stereo[:, 1])
    with pytest.raises(ValueError, match="no channel 3: the audio has 2"):
        read_audio(path, channel=3)
    with pytest.raises(ValueError, match="from 1"):
        read_audio(path, channel=0)


def test_real_files(data):
    stereo = data / "sphere_stereo" / "stereo.sph"
    expected = np.frombuffer(stereo.read_bytes()[1024:], "<i2").reshape(-1, 2).mean(axis=1) / 32768
    np.testing.assert_array_equal(read_audio(stereo, channel="mean")[0], expected)
    wav, original = (data / "timit_sample" / "dr1-fvmh0" / name for name in ("sa2.wav", "sa2.sph"))
    np.testing.assert_array_equal(read_audio(wav)[0], read_audio(original)[0])


def test_refusals_name_the_cause(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    os.mkfifo(tmp_path / "pipe.wav")
    for path, cause in [
        (sphere(tmp_path / "a.wav", "pcm,embedded-shorten-v2.00"), "sph2pipe"),
        (sphere(tmp_path / "b.wav", rate=2_000_000_000), "the limits are"),
        (tmp_path / "text.wav", "unreadable audio file"),
        (tmp_path / "pipe.wav", "unreadable audio file"),
        (tmp_path, "unreadable audio file"),
        (tmp_path / "none.wav", "not found"),
    ]:
        with pytest.raises(ValueError, match=f"{path.name}: .*{cause}"):
            read_audio(path)


def without_first_frame(path):
    """An MP3 as encoders write it to a pipe: with no Xing frame."""
    with path.open("rb") as file:
        first_sound = read_layout(file).sound_at
    path.write_bytes(path.read_bytes()[first_sound:])
    assert b"Xing" not in path.read_bytes()[:100]


def id3_tag(size):
    return b"ID3\3\0\0" + bytes(size >> shift & 127 for shift in (21, 14, 7, 0)) + bytes(size)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("x.ogg", "VORBIS"), ("x.opus", "OPUS"), ("x.mp3", None), ("x.wav", "GSM610"), ("x.wav", "IMA_ADPCM")],
)
def test_any_stretch_equals_that_of_the_whole(tmp_path, capfd, name, subtype):
    path = tmp_path / name
    soundfile.write(path, voice("aiu" * 10), 16_000, subtype, format="OGG" if "opus" in name else None)
    with soundfile.SoundFile(path) as file:
        whole = file.read(file.frames, always_2d=True)
    capfd.readouterr()
    rng = np.random.default_rng(0)
    with open_audio(path) as audio:
        assert audio.frames == len(whole)
        for first in [*np.sort(rng.integers(0, len(whole), 40)), 5000, len(whole) + 10, 0]:
            last = first + rng.integers(1, 9000)
            np.testing.assert_array_equal(audio.read(first, last), whole[first:last])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("tag", [b"", id3_tag(200_000)], ids=["bare", "cover art"])
def test_an_mp3_is_read_to_its_true_end(tmp_path, capfd, rate, tag):
    sound = np.concatenate(
        [np.random.default_rng(0).normal(0, 0.2, rate // 2), 0.01 * voice("aiu" * 9, rate)]
    )
    soundfile.write(path := tmp_path / "x.mp3", sound, rate, bitrate_mode="VARIABLE", compression_level=0.3)
    encoded = path.read_bytes()
    clean = read_audio(path)[0]
    assert len(clean) == len(sound)

    path.write_bytes(tag + encoded + encoded)  # the Xing frame counts only the first half
    joined = read_audio(path)[0]
    np.testing.assert_allclose(joined[: len(clean)], clean, atol=1e-6)
    assert len(joined) > 2 * len(clean)

    path.write_bytes(tag + encoded[: len(encoded) * 2 // 3])
    cut = read_audio(path)[0]
    assert len(clean) / 3 < len(cut) < len(clean)
    np.testing.assert_allclose(cut, clean[: len(cut)], atol=1e-6)

    path.write_bytes(encoded)
    without_first_frame(path)
    path.write_bytes(tag + path.read_bytes())
    np.testing.assert_allclose(read_audio(path)[0][1105:][: len(clean)], clean, atol=1e-6)
    assert capfd.readouterr().err == ""


def test_flac_that_does_not_state_its_length(tmp_path):
    soundfile.write(path := tmp_path / "x.flac", np.tile(SAMPLES, 30), 16_000)
    data = bytearray(path.read_bytes())
    data[21] &= 0xF0  # the 36 bits of STREAMINFO that count the samples
    data[22:26] = bytes(4)
    path.write_bytes(data)
    np.testing.assert_array_equal(read_audio(path)[0], np.tile(SAMPLES, 30))


def test_an_ogg_file_that_was_cut_short_keeps_what_it_has(tmp_path):
    soundfile.write(path := tmp_path / "x.ogg", voice("aiu" * 20), 16_000)
    whole = read_audio(path)[0]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    signal = read_audio(path)[0]
    assert len(whole) / 3 < len(signal) < len(whole)
    np.testing.assert_array_equal(signal, whole[: len(signal)])


def test_a_format_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "memo.wav").write_bytes(b"\0\0\0\x1cftypM4A " + bytes(500))
    with pytest.raises(ValueError, match=r"m4a.*convert it to WAV"):
        read_audio(tmp_path / "memo.wav")


def test_by_default_the_loudest_channel_is_read(tmp_path):
    soundfile.write(path := tmp_path / "x.wav", np.column_stack([SAMPLES[::-1] / 4, SAMPLES]), 16_000)
    np.testing.assert_array_equal(read_audio(path)[0], SAMPLES)
