import gzip

import numpy as np
import pandas as pd
import pytest

from vowels.corpus import read_source
from vowels.io.output import write_table

CLEAN = """file,start,end,label,speaker,age,item
audio/José.wav,0.072,0.329,æ,007,9.5,01
audio/b 2.wav,1.088,1.3,3:,NA,10,02
audio/b 2.wav,1234.5,1234.725,@,Zoë,,03
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",").replace(",wav", ".wav")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def run(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source(tmp_path / name, **options)

    return run


def test_a_token_table(read, tmp_path):
    source = read(CLEAN)
    assert source.has_audio
    assert source.root == tmp_path
    assert source.tokens.drop(columns="token").fillna({"age": -1}).to_dict("list") == {
        "file": ["audio/José.wav", "audio/b 2.wav", "audio/b 2.wav"],
        "start": [0.072, 1.088, 1234.5],
        "end": [0.329, 1.3, 1234.725],
        "label": ["æ", "3:", "@"],
        "speaker": ["007", "NA", "Zoë"],
        "age": [9.5, 10, -1],
        "item": ["01", "02", "03"],
    }


SAVED = {
    "semicolons and decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234,", "1.234,"),
    "thousands spaces": SEMICOLONS.replace("1234,", "1\xa0234,"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "other headers": " File ,START (s),End Time , Vowel,Speaker ID,age,item\n" + BODY,
    "spaces after commas": CLEAN.replace(",", ", "),
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,,,,,\n  \n"),
    "title": "Vowels, second pass\nSpeaker,all\n\n" + CLEAN,
    "padded title": "sep=;\nVowels;;;;;;\n;;;;;;\n" + SEMICOLONS,
    "backslashes": CLEAN.replace("/", "\\"),
    "undefined": CLEAN.replace(",,", ",--undefined--,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_people_save_it(read, form):
    pd.testing.assert_frame_equal(read(SAVED[form]).tokens, read(CLEAN).tokens)


@pytest.mark.parametrize("ending", [".csv", ".csv.gz", ".parquet", ".xlsx"])
def test_what_we_write_reads_back(read, tmp_path, ending):
    tokens = read(CLEAN).tokens
    tokens["label"] = ["=1+1", '{,"$', "a\x1b_x0041_\nb"]
    write_table(tokens, tmp_path / f"out{ending}")
    pd.testing.assert_frame_equal(read_source(tmp_path / f"out{ending}").tokens, tokens)


def test_a_data_frame_is_a_source_and_is_left_alone(read):
    tokens = read(CLEAN).tokens
    given = tokens.set_axis([5, 5, 2])
    pd.testing.assert_frame_equal(read_source(given).tokens, tokens)
    assert given.index.tolist() == [5, 5, 2]


def test_times_in_a_column_named_for_milliseconds(read):
    tokens = read("file,start (ms),end_ms\nx.wav,72,329\n").tokens
    assert tokens.loc[0, ["start", "end"]].tolist() == [0.072, 0.329]


def test_a_name_finds_its_file_however_the_accent_is_encoded(read, tmp_path):
    (tmp_path / "Jose\u0301.wav").touch()
    tokens = read("file,speaker\nJos\xe9.wav,Zo\xeb\nJos\xe9.wav,Zoe\u0308\n").tokens
    assert (tmp_path / tokens["file"][0]).exists()
    assert tokens["speaker"].nunique() == 1


def test_no_speaker_is_inferred_from_paths_unless_asked(read):
    table = "file,subject\nann/x.wav,he\nben/y.wav,she\n"
    assert read(table).tokens["speaker"].isna().all()
    assert read(table, speaker_from="folder").tokens["speaker"].tolist() == ["ann", "ben"]
    assert read(table, speaker="SUBJECT").tokens["speaker"].tolist() == ["he", "she"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nfile,start,end\nx.wav,72,329\n", r"table\.csv, line 4: .*milliseconds"),
        ("file,start,end\nx.wav,0,1\n\nx.wav,O.5,1\n", r"line 4: start is 'O\.5', which is not a number"),
        ("file,start,end\nx.wav,0,inf\n", "line 2: end is infinite"),
        ("file,start,end\nx.wav,0,1,0,2\n", "line 2: more cells than the header"),
        ("file,start\nx.wav,0\n", "no 'end'"),
        ("file,a,b,label\nx.wav,0,1,a\nx.wav,1,2,i\n", "line 3: .*no `start` and `end`"),
        ("file,label,label\nx.wav,a,i\n", "two columns named 'label'"),
        ("file,Label,LABEL\nx.wav,a,i\n", "both 'Label' and 'LABEL'"),
        ('vowel,F1,F2\ni,240,"2,280"\n', "line 2: F2 is '2,280', which may be thousands"),
        ("vowel;F1;F2\ni;240;2.280\n", "line 2: F2 is '2.280', which may be thousands"),
        ("y,a,b\n1,0.5,2\n2,0.7,3\n3,O.9,4\n", "line 4: a is 'O.9'"),
        ("name,colour\nann,red\n", "neither a `file` column.*'name', 'colour'"),
        ("file,start,end\n", "no rows"),
        ("", "empty"),
        (b"\x89PNG\0\0\x81\x8d\x01", r"table\.csv: not"),
    ],
)
def test_faults_name_file_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx"])
def test_damaged_containers(read, name):
    with pytest.raises(ValueError, match=name):
        read(gzip.compress(CLEAN.encode())[:-20], name)


def test_measurements(read):
    text = "Speaker;Vowel;f1 (Hz);F2;B1;yob\n1;i;270,5;0;50;1950\n1;a;--undefined--;1090,125;60;1950\n"
    source = read(text)
    assert not source.has_audio
    assert source.features == ("F1", "F2")
    np.testing.assert_array_equal(source.tokens[["F1", "F2"]], [[270.5, np.nan], [np.nan, 1090.125]])
    named = read(text, label="yob", features="b1, F2", labels="19..")
    assert named.features == ("B1", "F2")
    assert named.tokens["label"].tolist() == ["1950", "1950"]
    with pytest.raises(ValueError, match=r"no column 'F3'; its columns are 'Speaker', 'Vowel'"):
        read(text, features=["F3"])
    with pytest.raises(ValueError, match="cannot be a feature"):
        read(text, features=["speaker"])


def test_zero_is_a_value_only_among_normalised_formants(read):
    tokens = read("F1,F2\n0,0\n-1,-1\n500,0.5\n").tokens
    np.testing.assert_array_equal(tokens[["F1", "F2"]].T, [[np.nan, np.nan, 500], [0, -1, 0.5]])


def test_row_numbers_are_not_measurements(read):
    source = read(",y,x.1,x.2\n0,1,−0.904,0\n1,2,0.5,1\n")
    assert source.features == ("x.1", "x.2")
    assert source.tokens[["x.1", "x.2"]].to_numpy().tolist() == [[-0.904, 0], [0.5, 1]]


def test_reference_formants_beside_audio_leave_a_token_table(read, tmp_path):
    assert read("file,F1\nx.wav,500\n").features == ("F1",)
    (tmp_path / "x.wav").touch()
    assert read("file,F1\nx.wav,500\n").has_audio


@pytest.mark.parametrize(
    ("name", "tokens", "labels", "speakers", "features"),
    [
        ("peterson_barney", 1520, 10, 76, ("F0", "F1", "F2", "F3")),
        ("deterding/vowel_test.csv", 462, 11, 0, tuple(f"x.{index}" for index in range(1, 11))),
        ("onze", 414_679, 10, 481, ("F1_50", "F2_50")),
        ("hillenbrand", 1152, 12, 96, ()),
    ],
)
def test_real_tables_need_no_options(data, name, tokens, labels, speakers, features):
    source = read_source(data / name)
    assert (len(source.tokens), *source.tokens[["label", "speaker"]].nunique()) == (tokens, labels, speakers)
    assert source.features == features


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f"{HEADER}\n,(s),(s),,,years,\n{BODY}", 2),
        (f"{HEADER}\n-,s,s,-,-,-,-\n{BODY}", 2),
        (CLEAN + "Total,1235.66,1236.354,,,19.5,\n", 5),
        (CLEAN + "\n,,,Grand Average,,9.75,\n", 6),
    ],
)
def test_units_and_totals_are_not_tokens(read, content, line):
    source = read(content)
    pd.testing.assert_frame_equal(source.tokens, read(CLEAN).tokens)
    assert f"units or totals: line {line}." in source.summary


def test_a_total_is_not_a_speaker_or_a_vowel(read):
    rows = "7,iy,270,2290\n8,aa,730,1090\n"
    for total in ("Mean,,500,1690", "15,Total,1000,3380"):
        tokens = read(f"speaker,vowel,F1,F2\n,,Hz,Hz\n{rows}{total}\n").tokens
        assert tokens.drop(columns="token").to_numpy().tolist() == [
            ["iy", "7", 270, 2290],
            ["aa", "8", 730, 1090],
        ]


def test_tokens_that_only_resemble_units_and_totals_stay(read):
    assert len(read("speaker,vowel,F1\nms,s,300\nMax,1,270\nann,mean,280\nben,mean,290\n").tokens) == 4
    assert len(read("vowel,F1\ns,\niy,270\n").tokens) == 2


@pytest.mark.parametrize("names", ["word_start,word_end", "offset,duration", "VStart,VEnd", "t1,t2"])
def test_times_under_other_names_are_not_passed_over(read, names):
    with pytest.raises(ValueError, match="look like times"):
        read(f"file,{names},label\na.wav,0.1,0.2,iy\n")


def test_consonants_named_onset_are_not_times(read):
    assert read("file,onset,offset,gender\na.wav,h,d,1\n").has_audio


def test_pitch_and_a_status_do_not_make_a_table_of_measurements(read):
    assert read("file,label,f0,status\na.wav,iy,120,checked\n").has_audio


def test_predictions_are_never_features(read):
    assert read("y,x1,x2,predicted,p_1,p_2\n1,0.5,3,1,0.9,0.1\n2,0.7,4,2,0.2,0.8\n").features == ("x1", "x2")


def test_labels_match_with_or_without_stress(read):
    table = "label,F1\nIY1,270\nIY0,300\nAA1,730\n"
    assert read(table, labels="IY").tokens["F1"].tolist() == [270, 300]
    assert read(table, labels=".*1").tokens["F1"].tolist() == [270, 730]


def test_the_summary_says_where_audio_was_sought_and_what_is_used(read, tmp_path):
    assert f"start from its own folder, {tmp_path}" in read(CLEAN).summary
    (tmp_path / "a.wav").touch()
    summary = read("file,F1,F2\na.wav,270,2290\n").summary
    assert "not the table's formants" in summary
    assert "None of the audio" not in summary
    assert read("FILE,F1,F2,STATUS\na.wav,270,2290,ok\n").features == ("F1", "F2")


def test_a_named_index_is_a_column_and_lists_are_carried_as_text():
    frame = pd.DataFrame({"speaker": ["ann", "ben"], "F1": [270, 730], "tags": [[1, 2], None]})
    for drop in (True, False):
        tokens = read_source(frame.set_index("speaker", drop=drop)).tokens
        assert tokens["speaker"].tolist() == ["ann", "ben"]
        assert tokens["tags"].dropna().tolist() == ["[1, 2]"]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_stress_mark_is_not_a_quotation_mark(read, separator):
    rows = ['"a:|700|plain', 'i|300|"two\nlines, quoted"', '"E|500|5" tall', '"u:|320|"say ""u"""'] * 25
    tokens = read("\n".join(["label|F1|note", *rows]).replace("|", separator)).tokens
    assert tokens["label"].tolist() == ['"a:', "i", '"E', '"u:'] * 25
    assert tokens["note"].tolist() == ["plain", "two\nlines, quoted", '5" tall', 'say "u"'] * 25


def test_a_row_is_a_total_only_if_its_numbers_are(read):
    table = pd.DataFrame({"word": ["mean", "sum", "count", "heed", "max"], "F1": [300, 640, 700, 281, 690]})
    total = pd.DataFrame({"word": ["Mean", "SD", "Count"], "F1": [522.2, 212.8, 5]})
    for given in (table, pd.concat([table, total])):
        for source in (read(given.to_csv(index=False)), read_source(given)):
            assert source.tokens["word"].tolist() == table["word"].tolist()


def test_subtotals(read):
    rows = "ann,i,300\nann,a,800\nann Average,,550\nben,i,250\nben,a,701\nben Average,,476\n"
    rows += "Grand Average,,512.75\n"
    assert read("speaker,vowel,F1\n" + rows).tokens["F1"].tolist() == [300, 800, 250, 701]


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("Start Time (sec),End Time (sec)", "61.25,61.5"),
        ("startTime,endTime", "61.25,61.5"),
        ("t_start,t_end", "61.25,61.5"),
        ("Begin Time - ss.msec,End Time - ss.msec,Duration - ss.msec", "61.25,61.5,0.25"),
        ("Begin Time - msec,End Time - msec", "61250,61500"),
        ("Begin Time - hh:mm:ss.ms,End Time - hh:mm:ss.ms", "00:01:01.250,00:01:01.500"),
        (
            "Begin Time - msec,Begin Time - ss.msec,End Time - msec,End Time - ss.msec",
            "61250,61.25,61500,61.5",
        ),
        ("start,Duration (ms)", "61.25,250"),
    ],
)
def test_times_as_programs_name_them(read, names, values):
    assert read(f"file,{names}\na.wav,{values}\n").tokens.loc[0, ["start", "end"]].tolist() == [61.25, 61.5]


@pytest.mark.parametrize(
    "names", ["onset,x", "time,x", "Anfang,Ende", "start_sample,end_sample", "Vowel onset (s),dur"]
)
def test_other_times_are_refused(read, names):
    with pytest.raises(ValueError, match="look like times"):
        read(f"file,{names},label\na.wav,0.1,0.2,iy\n")


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("onset,duration", "0.1,0.2"),
        ("Onset (s),Duration (ms)", "0.1,200"),
        ("onset_ms,offset_ms,duration", "100,300,1.5"),
        ("onset,duration,VowelStart,VowelEnd", "0,0.9,0.1,0.3"),
        ("onset,offset,start,duration", "0,0.9,0.1,0.2"),
    ],
)
def test_onsets_and_the_vowels_own_times_are_used(read, names, values):
    tokens = read(f"file,{names},label\na.wav,{values},iy\n").tokens
    assert tokens[["start", "end"]].to_numpy().tolist() == [[0.1, 0.3]]


def test_a_stress_mark_is_not_closed_by_a_later_diacritic(read):
    tokens = read('vowel\tF1\n"a:\t700\ni\t300\ne_"\t450\n"u"\t320\n').tokens
    assert tokens["label"].tolist() == ['"a:', "i", 'e_"', "u"]


def test_onsets_among_measurements_are_carried_through(read):
    assert read("file,onset,duration,F1\ngone.wav,120,200,500\n").tokens["onset"].tolist() == [120]


def test_labels_match_without_the_stress_of_sampa(read):
    assert len(read('vowel\tF1\n"a:\t700\na:\t690\ni\t300\n', labels="a:").tokens) == 2


def test_a_total_may_stand_among_the_words(read):
    tokens = read("id,word,F1\na,mean,300\nb,sum,700\n,Mean (n=2),500\n").tokens
    assert tokens["word"].tolist() == ["mean", "sum"]


def test_one_word_files_may_have_other_numbers(read):
    assert read("file,duration,reaction_time,F2_onset,age\na.wav,0.25,0.61,1800,30\n").has_audio


def test_a_sheet_with_fewer_columns_is_not_passed_over(tmp_path):
    pytest.importorskip("openpyxl")
    narrow = pd.DataFrame({"vowel": ["i"], "F1": [300], "F2": [2200]})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        narrow.assign(F3=3000, f0=210, speaker="ann").to_excel(book, sheet_name="Ann", index=False)
        narrow.to_excel(book, sheet_name="Ben", index=False)
    with pytest.raises(ValueError, match="choose one with sheet="):
        read_source(tmp_path / "book.xlsx")


def test_a_sheet_for_each_speaker(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "book.xlsx"

    def save(*speakers):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"speaker": ["ann"], "age": [30]}).to_excel(book, sheet_name="who", index=False)
            for number, name in enumerate(speakers):
                table = pd.DataFrame({"vowel": ["i"], "F1": [300 + number], "F2": [2200]})
                table.to_excel(book, sheet_name=name, index=False)

    save("Ann")
    assert read_source(path).tokens["F1"].tolist() == [300]
    save("Ann", "Ben")
    with pytest.raises(ValueError, match=r"'Ann', 'Ben'.* sheet="):
        read_source(path)
    assert read_source(path, sheet="ben").tokens["F1"].tolist() == [301]
    with pytest.raises(ValueError, match="no sheet is named 'Cy'; there are 'who'"):
        read_source(path, sheet="Cy")


def test_unselected_rows_are_the_other_vowels(read):
    source = read("speaker,label,F1\nann,iy,270\nann,s,900\nann,aa,730\nben,iy,250\n", labels="aa")
    assert source.unselected["F1"].tolist() == [270, 250]


def test_a_channel_is_passed_through(read):
    assert read("file,Channel\na.wav,2\n").tokens["channel"].tolist() == [2]
