import os

import numpy as np
import pytest
import soundfile

from tests.vowels.corpora import voice
from vowels.corpus import read_audio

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
