import numpy as np
import pytest

from tests.vowels.corpora import textgrid
from vowels.corpus import read_textgrid
from vowels.corpus.labels.textgrid import parse_textgrid

LABELS = ["ɪ", 'say "a"', "two\nlines", "item [2]: xmin = 3", "! 5", ""]
GRID = textgrid({"phones": LABELS}, seconds=0.5)
EXPECTED = [("phones", [0, 0.5, 1, 1.5, 2, 2.5], [0.5, 1, 1.5, 2, 2.5, 3], LABELS)]
SHORT = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n0\n1\n<exists>\n1\n"IntervalTier"\n"a"\n0\n1\n{}\n'
)


def test_every_real_grid_reads_as_in_praat(data):
    parselmouth = pytest.importorskip("parselmouth")
    call = parselmouth.praat.call
    paths = [path for path in data.glob("textgrids/*/*.TextGrid") if path.stem not in ("binary", "truncated")]
    assert len(paths) > 20
    for path in paths:
        grid = parselmouth.read(str(path))
        expected = [
            (
                call(grid, "Get tier name", tier),
                *(
                    [call(grid, f"Get {what} of interval", tier, index + 1) for index in range(count)]
                    for what in ("start time", "end time", "label")
                ),
            )
            for tier in range(1, call(grid, "Get number of tiers") + 1)
            if call(grid, "Is interval tier", tier) and (count := call(grid, "Get number of intervals", tier))
        ]
        assert read_textgrid(path) == expected, path.name


@pytest.mark.parametrize("name", ["binary", "truncated"])
def test_real_grids_that_are_refused_by_name(data, name):
    with pytest.raises(ValueError, match=rf"{name}\.TextGrid: .*{name}"):
        read_textgrid(data / "textgrids" / "forms" / f"{name}.TextGrid")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, newline):
    assert parse_textgrid(GRID.replace("\n", newline).encode(encoding)).tiers == EXPECTED


@pytest.mark.parametrize("label", ["æ", "é", "øː", "ɑ̃", "ü", "ɐ", "Zoë", "ə˞", "ä ö"])
def test_one_accented_label_is_not_mistaken_for_another_encoding(label):
    for encoding in ("utf-8", "utf-16", "latin-1")[: 3 if max(label) < "\u0100" else 2]:
        assert parse_textgrid(textgrid({"phones": [label]}).encode(encoding)).tiers[0].labels == [label]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (".5", ",5"),
        (" = ", "="),
        ("    ", "\t"),
        ("item []:", "item []: ! 2 tiers once"),
        ("0.5\n", "5e-1\n"),
    ],
)
def test_hand_edits(old, new):
    assert parse_textgrid(GRID.replace(old, new).encode()).tiers[0][:3] == EXPECTED[0][:3]


def test_a_grid_with_no_tiers_or_no_intervals():
    assert parse_textgrid(SHORT.partition("<")[0].encode() + b"<absent>").tiers == []
    assert parse_textgrid(SHORT.format(0).encode()).tiers == [("a", [], [], [])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: not a TextGrid"),
        ('"Praat chronological TextGrid text file"\n0 1', "chronological"),
        (SHORT.format('1\n0\n1\n"a'), "line 14: .*quotation mark is not closed"),
        (SHORT.format('1\n0\n1e999\n"a"'), "line 13: expected a number"),
        (SHORT.format('1\n0\n--undefined--\n"a"'), "line 13: expected a number"),
        (SHORT.format("1\n0\n1\n2"), "line 14: expected text"),
        (SHORT.format('1\n0\n1\n"a"\n1\n2\n"b"'), "line 15: .*more than its sizes declare"),
        (SHORT.format("-1"), "line 11: expected a count"),
        (SHORT.format("1e300"), "truncated"),
    ],
)
def test_faults_name_the_line(text, message):
    with pytest.raises(ValueError, match=message):
        parse_textgrid(text.encode())


def test_no_cut_of_a_grid_passes_for_whole():
    whole = GRID.rstrip().encode()
    for length in np.random.default_rng(0).integers(0, len(whole), 200):
        with pytest.raises(ValueError, match="line"):
            parse_textgrid(whole[:length])
