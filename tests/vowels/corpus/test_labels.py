"""Label formats, tiers, the context of each token, and labels that lie apart from their audio."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from tests.vowels.corpora import corpus, recording, textgrid, voice
from vowels.corpus import read_source, read_textgrid

XLABEL = "signal x\ntype 0\nseparator ;\nnfields 1\n#\n"


def rows(source, *names):
    table = source.tokens[list(names)].astype(object)
    return table.where(table.notna(), None).to_numpy().tolist()


def grid(folder, tiers, **options):
    """The source of one grid. A tier's name may end in a digit that only tells it from its namesakes."""
    text = textgrid(tiers)
    for name in tiers:
        text = text.replace(f'name = "{name}"', f'name = "{name.rstrip("12")}"')
    (folder / "x.TextGrid").write_text(text, encoding="utf-8")
    return read_source(folder, **options)


@pytest.mark.parametrize(
    "text",
    [
        "0 1000000 sil\n1000000 2000000 aa\n2000000 4000000 t\n4000000 6000000 iy\n",
        "1000000 2000000 sil-aa+t -91.5\r\n2000000 4000000 t\r\n4000000 6000000 t-iy+x\r\n///\r\n0 9 a",
        " 1000000 2000000 x^sil-aa+t=iy@1_2/B:1-1-2+3\n4000000 6000000 aa^t-iy+x=x\n",
        "0.0\t0.1\tsil\n0.1\t0.2\taa\n0,4\t0,6\tiy\n",
        "#\n0.1 125 pau\n0.2 125 aa\n0.4 125 t\n0.6 125 iy\n",
        XLABEL + "  0.1  122 {B_TRANS}\n  0.2  122 aa; *\n\n  0.4  122\n  0.6  122 iy\n",
    ],
)
def test_lab_files(tmp_path, text):
    (tmp_path / "x.lab").write_bytes(text.encode())
    assert rows(read_source(tmp_path), "start", "end", "label") == [[0.1, 0.2, "aa"], [0.4, 0.6, "iy"]]


def test_words_of_htk_and_buckeye(tmp_path):
    (tmp_path / "a.lab").write_text(
        "0 1000000 t -5.0 tea\n1000000 2000000 iy -7.5\n2000000 3000000 ay -1.0 I\n"
    )
    (tmp_path / "b.phones").write_text(XLABEL + "0.1 122 t\n0.2 122 iy\n0.3 122 ay\n")
    (tmp_path / "b.words").write_text(XLABEL + "0.2 121 tea; t iy; t iy; NN\n0.3 121 I; ay; ay; PRP\n")
    assert rows(read_source(tmp_path), "word", "word_end") == [["tea", 0.2], ["I", 0.3]] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1600 aa\n1600 3200 iy\n", "100 ns"),
        ("0 1000000 aa\noops\n", "line 2"),
        ("#\n0.1 125 aa\n0.2 iy\n", "line 3"),
        ("#\n100 125 aa\n200 125 iy\n", "milliseconds"),
    ],
)
def test_lab_faults(tmp_path, text, message):
    (tmp_path / "x.lab").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_source(tmp_path)


def test_a_transcript_is_no_label_file(tmp_path):
    recording(tmp_path / "a.wav")
    soundfile.write(tmp_path / "b.wav", voice("a"), 16_000)
    for name in "ab":
        (tmp_path / f"{name}.lab").write_text("20 30 people came")
    source = read_source(tmp_path)
    assert (len(source.tokens), source.unread) == (3, ())
    assert "1 audio file with no labels: 'b.wav'" in source.summary


def test_webmaus_needs_no_options(tmp_path):
    tiers = {"ORT-MAU": ["", "cat"], "KAN-MAU": ["", "k { t"], "MAU": ["<p:>"] * 3 + ["k", "{", "t"]}
    assert rows(grid(tmp_path, tiers), "label", "word") == [["{", "cat"]]
    assert rows(grid(tmp_path, tiers, word_tier="kan-mau"), "word") == [["k { t"]]
    with pytest.raises(ValueError, match=r"word_tier= can choose from 'ORT-MAU'"):
        grid(tmp_path, tiers, word_tier="text")


@pytest.mark.parametrize(
    "order", [("phone1", "word1", "phone2", "word2"), ("word1", "word2", "phone1", "phone2")]
)
def test_tiers_of_one_name_keep_their_words_and_speakers(tmp_path, order):
    tiers = {"phone1": ["AA1", "sp"], "word1": ["ah", "sp"], "phone2": ["sp", "IY1"], "word2": ["sp", "e"]}
    source = grid(tmp_path, {name: tiers[name] for name in order})
    assert rows(source, "word", "speaker", "overlap") == [["ah", "tier 1", False], ["e", "tier 2", False]]


def test_singular_and_plural_tiers_are_namesakes(tmp_path):
    source = grid(tmp_path, {"phone": ["AA1"], "word": ["ah"], "phones": ["IY1"], "words": ["e"]})
    assert rows(source, "word", "speaker") == [["ah", "tier 1"], ["e", "tier 2"]]
    assert rows(read_source(tmp_path, tier="phones"), "word", "token") == rows(source, "word", "token")[1:]


def test_phonemes_and_segments_are_not_both_taken(tmp_path):
    assert rows(grid(tmp_path, {"segments": ["a"], "phonemes": ["i"]}), "label") == [["i"]]


def test_a_lone_word_tier_goes_with_the_phones_beside_it(tmp_path):
    source = grid(tmp_path, {"phone1": ["AA1"], "phone2": ["IY1"], "word1": ["e"]})
    assert rows(source, "word") == [[None], ["e"]]


def test_a_whole_score_of_htk_is_no_word(tmp_path):
    (tmp_path / "x.lab").write_text("0 2000000 aa -12 ah\n2000000 4000000 iy -3 2\n")
    assert rows(read_source(tmp_path), "word") == [["ah"], ["2"]]


def test_context(tmp_path):
    words = ["a", "", "any", "cat"]
    phones = ["AH0"] + [""] * 5 + ["EH1", "N", "IY0", "K", "AE1", "T"]
    source = grid(tmp_path, {"words": words, "phones": phones})
    assert rows(source, "previous_word", "word", "next_word", "position", "syllable") == [
        [None, "a", "any", "initial", 1],
        ["a", "any", "cat", "initial", 1],
        ["a", "any", "cat", "final", 2],
        ["any", "cat", None, "medial", 1],
    ]
    assert rows(source, "word_start", "word_end") == [[0, 0.6], [1.2, 1.8], [1.2, 1.8], [1.8, 2.4]]
    assert rows(grid(tmp_path, {"words": ["a", ""], "phones": ["a", "i"]}), "position", "next_word") == [
        ["whole", None],
        [None, None],
    ]
    assert source.grid_lengths == {"x.wav": pytest.approx(2.4)}


def test_overlap_against_a_plain_loop(data):
    path = data / "textgrids" / "fasttrackpy" / "KY25A_1.TextGrid"
    tiers = {tier.name: tier for tier in read_textgrid(path)}
    tokens = read_source(path).tokens
    other = {"KY25A": tiers["IVR - phones"], "IVR": tiers["KY25A - phones"]}
    expected = [
        any(
            label and start < token.end and token.start < end
            for start, end, label in zip(*other[token.speaker][1:], strict=True)
        )
        for token in tokens.itertuples()
    ]
    assert tokens["overlap"].tolist() == expected
    assert 0 < sum(expected) < len(expected)
    one = read_source(path, tier="IVR - phones").tokens
    pd.testing.assert_frame_equal(one, tokens[tokens["speaker"] == "IVR"].reset_index(drop=True))


def test_a_speaker_with_only_words_overlaps_too(tmp_path):
    tiers = {"Ann - phones": ["a", "i"], "Ann - notes": ["x", "x"], "Ben - words": ["", "yes"]}
    assert rows(grid(tmp_path, tiers), "overlap") == [[False], [True]]


def move_labels(source, target):
    for path in list(source.rglob("*.TextGrid")):
        (target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target / path.relative_to(source))


def test_labels_in_a_folder_of_their_own(tmp_path):
    audio, labels = corpus(tmp_path / "in"), tmp_path / "out"
    expected = read_source(audio).tokens
    move_labels(audio, labels)
    (audio / "s0" / "take0.lab").write_text("a transcript")
    source = read_source(audio, labels_from=labels)
    pd.testing.assert_frame_equal(source.tokens, expected)
    assert labels / "s1" / "take1.TextGrid" in set(source.inputs)
    one = read_source(audio / "s1" / "take0.wav", labels_from=labels / "s1").tokens
    assert one["token"].tolist() == expected["token"][6:9].tolist()
    (audio / "s0" / "take1.wav").unlink()
    assert len(read_source(audio, labels_from=labels).tokens) == len(expected)  # to get a status


def test_a_name_pairs_labels_only_if_it_leaves_no_doubt(tmp_path):
    recording(tmp_path / "in" / "ann" / "story.wav").with_suffix(".TextGrid").rename(
        tmp_path / "story.TextGrid"
    )
    (tmp_path / "out" / "ben").mkdir(parents=True)
    shutil.copy(tmp_path / "story.TextGrid", tmp_path / "out" / "ben")
    with pytest.raises(ValueError, match="arrange both folders alike"):
        read_source(tmp_path / "in", labels_from=tmp_path / "out")
    (tmp_path / "out" / "ben" / "story.TextGrid").rename(tmp_path / "out" / "story.TextGrid")
    assert rows(read_source(tmp_path / "in", labels_from=tmp_path / "out"), "speaker") == [["ann"]] * 3


def test_sibling_folders_as_in_festvox(tmp_path):
    for who in ("awb", "slt"):
        recording(tmp_path / who / "wav" / "a0001.wav")
        move_labels(tmp_path / who / "wav", tmp_path / who / "lab")
    source = read_source(tmp_path)
    assert rows(source, "file", "speaker")[::3] == [
        ["awb/wav/a0001.wav", "awb"],
        ["slt/wav/a0001.wav", "slt"],
    ]
    assert source.speaker_doubt is None


@pytest.mark.parametrize("suffix", [".opus", ".caf", ".m4a"])
def test_any_audio_is_found_beside_its_labels(tmp_path, suffix):
    recording(tmp_path / "x.wav").rename(tmp_path / f"x{suffix}")
    assert set(read_source(tmp_path).tokens["file"]) == {f"x{suffix}"}


def test_the_other_vowels_are_kept_for_normalisation(tmp_path):
    recording(tmp_path / "ann" / "x.wav", tiers={"phones": ["IY1", "T", "AA1", "UW1", "AA0"]})
    recording(tmp_path / "ben" / "x.wav", "iu")
    source = read_source(tmp_path, labels="AA")
    assert source.unselected["label"].tolist() == ["IY", "UW", "IY", "UW"]
    whole, selected = source.with_unselected()
    pd.testing.assert_frame_equal(whole.tokens, read_source(tmp_path).tokens)
    np.testing.assert_array_equal(selected, [False, True, False, True, False, False])
