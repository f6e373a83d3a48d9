import os
import re
import shutil

import pandas as pd
import pytest
import soundfile

from tests.vowels.corpora import corpus, recording, textgrid, timit_tree, voice
from vowels.corpus import read_source
from vowels.corpus.labels.timit import parse_intervals

PHN = "0 3200 aa\n3200 4000 s\n4000 6400 iy\n6400 9600 ay\n"


def column(source, name):
    return [None if pd.isna(value) else value for value in source.tokens[name]]


def phn_recording(folder, name="x.wav", text=PHN, rate=16_000, **audio):
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / name, voice("aiu", rate), rate, **audio)
    (folder / name).with_suffix(".phn").write_text(text)
    return folder


def test_timit_sample(data):
    source = read_source(data / "timit_sample")
    tokens = source.tokens
    assert tokens.groupby("sex").size().to_dict() == {"f": 687, "m": 670}
    assert tokens["label"].value_counts()[["iy", "uh", "er"]].tolist() == [259, 14, 82]
    assert "1,357 tokens in 160 files, 16 speakers" in source.summary
    assert tokens["part"].isna().all()
    first = tokens[tokens["file"] == "dr1-fvmh0/sa1.wav"]
    assert first.iloc[0][
        [
            "start",
            "end",
            "label",
            "speaker",
            "word",
            "stress",
            "previous",
            "next",
            "sentence",
            "sex",
            "dialect",
        ]
    ].tolist() == [*(9507 / 16000, 10610 / 16000, "iy", "dr1-fvmh0", "she", 1, "sh", "hv", "sa1", "f", "dr1")]
    assert first.loc[first["word"] == "greasy", "stress"].tolist() == [1, 0]
    # Spoken as y ih ax, where the dictionary has one syllable.
    assert first.loc[first["word"] == "year", "stress"].isna().tolist() == [True]
    assert tokens["stress"].notna().mean() > 0.9


@pytest.mark.parametrize("spell", [str.upper, str.lower])
def test_the_real_timit_layout(data, tmp_path, spell):
    tree = timit_tree(data / "timit_sample", tmp_path / "corpus", 4, spell)
    tokens = read_source(tree).tokens
    sample = read_source(data / "timit_sample").tokens[: len(tokens)]
    shared = ["dialect", "sex", "sentence", "start", "end", "label", "word", "stress", "previous", "next"]
    pd.testing.assert_frame_equal(
        *(table[shared].sort_values(shared[:4], ignore_index=True) for table in (tokens, sample))
    )
    parts = dict(zip(tokens["speaker"].str.lower(), tokens["part"], strict=True))
    assert parts == {"fvmh0": "train", "mcpm0": "train", "faem0": "train", "marc0": "test"}
    one = read_source(tree / spell("test/dr2")).tokens
    assert set(one["part"]) == {"test"}
    assert one["stress"].notna().any()


def test_each_utterance_once(tmp_path):
    phn_recording(tmp_path, "SA1.WAV", format="NIST")
    for copy in ("SA1.WAV.wav", "SA1.sph", "._SA1.WAV", "._SA1.phn"):
        shutil.copyfile(tmp_path / "SA1.WAV", tmp_path / copy)
    (tmp_path / "SA1.TextGrid").write_text(textgrid({"phones": ["a"]}))
    (tmp_path / "loop").symlink_to(tmp_path)
    source = read_source(tmp_path)
    assert column(source, "file") == ["SA1.WAV"] * 2
    assert not source.unread
    (tmp_path / "SA1.WAV").unlink()
    assert column(read_source(tmp_path), "file") == ["SA1.WAV.wav"] * 2
    assert column(read_source(tmp_path, tier="phones"), "label") == ["a"]


def test_names_pair_across_case_and_accent_encoding(tmp_path):
    for audio, labels in [("one.wav", "ONE.textgrid"), ("Zoe\u0308.wav", "Zo\xeb.TextGrid")]:
        recording(tmp_path / audio, "a").with_suffix(".TextGrid").rename(tmp_path / labels)
    assert sorted(column(read_source(tmp_path), "file")) == ["Zoe\u0308.wav", "one.wav"]


def test_phn_samples_are_at_the_rate_of_their_audio(tmp_path):
    with pytest.raises(ValueError, match="samples at 16 kHz"):  # resampled audio, with the old labels
        read_source(phn_recording(tmp_path, rate=32_000))
    source = read_source(phn_recording(tmp_path, text=PHN + "9600 19200 h#\n", rate=32_000))
    assert source.tokens[["start", "end", "label"]].to_numpy().tolist() == [
        [0, 0.1, "aa"],
        [0.125, 0.2, "iy"],
    ]


@pytest.mark.parametrize(
    "saved",
    [
        PHN.replace("\n", "\r\n").encode("utf-8-sig"),
        PHN.replace(" ", "\t").encode("utf-16"),
        PHN.replace(" ", ";").replace("\n", ";\n\n").encode(),
        ("Take 1, corrected by Zoë\nstart,end,label\n" + PHN.replace(" ", ",").rstrip()).encode("cp1252"),
        PHN.replace("0 ", "0.0  ").encode(),
    ],
)
def test_phn_files_as_people_save_them(saved):
    assert parse_intervals(saved, 16_000) == parse_intervals(PHN.encode(), 16_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.0 0.2 aa\n", r"x\.phn: line 1: .*whole sample numbers"),
        ("0 3200 aa\n\n3200 iy\n", "line 3"),
        ("0 200 aa\n200 600 iy\n", "milliseconds"),
        ("0 " + "9" * 5000 + " aa\n", "line 1"),
        ("", "no `start end label` lines"),
    ],
)
def test_phn_faults(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_source(phn_recording(tmp_path, text=text))


def test_a_damaged_word_file_costs_only_the_words(tmp_path):
    (phn_recording(tmp_path) / "x.wrd").write_text("0 oops\n")
    source = read_source(tmp_path)
    assert column(source, "word") == [None, None]
    assert "x.wrd: line 1" in source.summary


def test_aligner_tiers_give_speaker_word_stress_and_neighbours(tmp_path):
    tiers = {
        "Ann - Words": ["yacht", "e"],
        "Ann - Phones": ["Y", "AA1", "sp", "IY0"],
        "007 - phone": ["UW2", "", "Y", "N"],
        "notes": ["AA1"],
    }
    source = read_source(recording(tmp_path / "x.flac", "aiua", tiers).parent)
    assert [column(source, name) for name in ("label", "speaker", "word", "stress", "previous", "next")] == [
        ["AA", "IY", "UW"],
        ["Ann", "Ann", "007"],
        ["yacht", "e", None],
        [1, 0, 2],
        ["Y", "sp", None],
        ["sp", None, None],
    ]
    assert column(read_source(tmp_path, tier="notes"), "speaker") == ["x"]
    assert column(read_source(tmp_path, tier="007 - phone"), "label") == ["UW"]
    assert column(read_source(tmp_path, labels="AA1|IY|U"), "label") == ["AA", "IY"]


def test_ipa_vowels(tmp_path):
    vowels = ["y", "aj", "ow", "ɑ̃", "é", "øː", "ɚ", "a˥˩", "ɔɪ", "\\ct", "o:"]
    others = ["tʲ", "j", "sil", "spn", "<eps>", "epi", "ɹ", "n̩", ""]
    source = read_source(recording(tmp_path / "x.wav", "a", {"phones": [*vowels, *others, "ˈɛ"]}))
    assert column(source, "label") == [*vowels, "ɛ"]
    assert column(source, "stress")[-2:] == [None, 1]


def test_the_alphabet_is_chosen_once_per_source(tmp_path):
    recording(tmp_path / "a.wav", "a", {"phones": ["y", "aa", "t", "iy"]})
    recording(tmp_path / "b.wav", "a", {"phones": ["y", "y", "y"]})
    source = read_source(tmp_path)
    assert column(source, "label") == ["aa", "iy"]
    assert "1 file with no such token: 'b.wav'" in source.summary


def test_real_aligner_output(data):
    two = read_source(data / "textgrids" / "fasttrackpy").tokens
    assert set(two["speaker"]) == {"KY25A", "IVR"}
    assert two.loc[0, ["label", "word", "stress", "previous"]].tolist() == ["AE", "yeah", 1, "Y"]
    ipa = read_source(data / "textgrids" / "mfa" / "mfa_michael.TextGrid")
    assert column(ipa, "label")[:3] == ["ɑ", "i", "ɒ"]


@pytest.mark.parametrize(
    ("rule", "speakers"),
    [
        (None, ["loose_1", "ann", "ann", "ben"]),
        ("file", ["loose_1", "p_1", "p_2", "q_1"]),
        ("none", [None] * 4),
        (r"([a-z]+)_\d", ["loose", "p", "p", "q"]),
    ],
)
def test_speaker_rules(tmp_path, rule, speakers):
    for name in ("loose_1", "site/ann/p_1", "site/ann/p_2", "site/ben/q_1"):
        recording(tmp_path / f"{name}.wav", "a")
    assert column(read_source(tmp_path, speaker_from=rule), "speaker") == speakers


def test_folders_of_one_name_are_not_one_speaker(tmp_path):
    for name in ("ann", "ben"):
        recording(tmp_path / name / "day1" / "x.wav", "a")
    assert column(read_source(tmp_path), "speaker") == ["ann/day1", "ben/day1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tier": "vowel"}, "no interval tier is named 'vowel'.*'phones'"),
        ({"labels": "A"}, "no label matches 'A'.*'AA1', 'IY0', 'UW2'"),
        ({"labels": "("}, "not a regular expression"),
        ({"speaker_from": "parent"}, "must be 'tier', 'folder', 'file'"),
        ({"speaker_from": "tier"}, "SPEAKER - phones"),
        ({"speaker_from": "(z)"}, "finds no speaker in 's0/take0.wav'"),
        ({"features": "F1"}, "not a table"),
    ],
)
def test_options_that_match_nothing_say_what_is_there(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read_source(corpus(tmp_path, 1, 1), **options)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (textgrid({"phones": ["a", "i"]}, seconds=200), r"x\.TextGrid: .*milliseconds"),
        (textgrid({"phones": ["а", "и"]}), "no label is a vowel.*'а', 'и'"),
        (textgrid({"phones": [""]}), "no label is a vowel"),
    ],
)
def test_grids_with_no_usable_token(tmp_path, grid, message):
    (tmp_path / "x.TextGrid").write_text(grid)
    with pytest.raises(ValueError, match=message):
        read_source(tmp_path)


def test_a_folder_without_labels(tmp_path):
    with pytest.raises(ValueError, match="does not exist"):
        read_source(tmp_path / "typo")
    with pytest.raises(ValueError, match="no audio, no label files and no table"):
        read_source(tmp_path)
    soundfile.write(tmp_path / "x.wav", voice("a"), 16_000)
    (tmp_path / "x.lab").write_text("1 2 3 go")  # a transcript for the aligner
    (tmp_path / "speakers.csv").write_text("speaker,age\nx,30\n")
    (tmp_path / "out.csv").write_text("file,token,F1,status\nx.wav,t0123456789abcdef,700,ok\n")
    for path in (tmp_path, tmp_path / "x.wav"):
        source = read_source(path)
        assert source.unlabelled
        assert [column(source, name) for name in ("file", "start", "speaker")] == [["x.wav"], [None], ["x"]]
    with pytest.raises(ValueError, match="labels= does not apply"):
        read_source(tmp_path, labels="AA")
    (tmp_path / "words.csv").write_text("file,label\nx.wav,a\n")
    assert column(read_source(tmp_path), "label") == ["a"]


def test_files_that_cannot_be_read_do_not_stop_the_scan(tmp_path):
    recording(corpus(tmp_path, 1, 1) / os.fsdecode(b"caf\xe9.wav"))
    os.mkfifo(tmp_path / "pipe.TextGrid")
    (tmp_path / "gone.phn").symlink_to(tmp_path / "nowhere")
    source = read_source(tmp_path)
    assert len(source.tokens) == 3
    assert [fault.file for fault in source.unread] == ["caf?.wav", "gone.wav", "pipe.wav"]


@pytest.mark.parametrize(
    ("layout", "rule"), [("{who}/day{day}", "^([^/]+)/"), ("day{day}/{who}", "([^/]+)/[^/]+$")]
)
def test_speakers_are_not_held_out_while_their_folder_is_in_doubt(tmp_path, layout, rule):
    for who in ("ann", "ben"):
        for day in (1, 2):
            recording(tmp_path / layout.format(who=who, day=day) / "x.wav", "a")
    for source in (tmp_path, read_source(tmp_path).tokens):
        with pytest.raises(ValueError, match="which folder is the speaker") as refusal:
            read_source(source).check_speakers()
        assert rule in str(refusal.value)
        read_source(source, speaker_from="folder").check_speakers()
        assert set(column(read_source(source, speaker_from=rule), "speaker")) == {"ann", "ben"}


def test_the_summary_shows_labels_that_were_not_taken(tmp_path):
    recording(tmp_path / "x.wav", "aiua", {"phones": ["AA1", "IY1", "", "A1A"]})
    assert "not taken unless labels= asks: A1A\n" in read_source(tmp_path).summary


def test_a_grid_that_kept_its_times_from_a_longer_recording_is_refused(tmp_path):
    grid = recording(tmp_path / "x.wav", "aiu").with_suffix(".TextGrid")
    shifted = re.sub(r"(?<=xm.. = )\S+", lambda time: str(float(time[0]) + 0.2), grid.read_text())
    grid.write_text(shifted)
    with pytest.raises(ValueError, match=r"x\.TextGrid: .* starts at 0\.2 s"):
        read_source(tmp_path)
    recording(tmp_path / "x.wav", "aaiu")  # now the grid covers only a part of its audio
    grid.write_text(shifted)
    assert column(read_source(tmp_path), "start") == pytest.approx([0.2, 0.4, 0.6])
