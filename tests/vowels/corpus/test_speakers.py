import os
import re

import pytest

from tests.vowels.corpora import textgrid
from vowels.corpus import read_source
from vowels.io.output import write_table


@pytest.fixture
def read(tmp_path):
    def run(paths, owners=("",), **options):
        for path in paths.split():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            tiers = {f"{owner} - phones" if owner else "phones": ["a"] for owner in owners}
            (tmp_path / f"{path}.TextGrid").write_text(textgrid(tiers))
        return read_source(tmp_path, **options)

    return run


@pytest.mark.parametrize(
    ("paths", "speakers"),
    [
        ("ann ben", "ann ben"),
        ("s01 s02 speaker_3 speaker_4", "s01 s02 speaker_3 speaker_4"),
        ("KY25A_1 KY26B_1 ann_story ben_story", "KY25A_1 KY26B_1 ann_story ben_story"),
        ("a b story_f_ann story_f_bea", "a b story_f_ann story_f_bea"),
        ("girl1 girl2 speaker_a speaker_b", "girl1 girl2 speaker_a speaker_b"),
        ("ann/take1 ann/wordlist", "ann ann"),
        ("b01/b01ae b01/b01iy", "b01 b01"),
        ("ann/s01 ann/s02 ann/s03 ben/s01 ben/s02 ben/s03", "ann ann ann ben ben ben"),
        ("audio/ann/x audio/ben/x", "ann ben"),
        ("ann/wav/x ben/wav/x", "ann ben"),
        ("women/ann/x men/ben/x", "ben ann"),
        ("ann_interview/x ben_interview/x", "ann_interview ben_interview"),
        ("ace/ace-1 run/run-1 yue/yue-1", "ace run yue"),
        ("audio/only", "audio"),
        ("female_1 male_1 male_2", "female_1 male_1 male_2"),
        ("male_1/x male_2/x speaker_a/x speaker_b/x", "male_1 male_2 speaker_a speaker_b"),
        ("NYC_01/x NYC_02/x t_1/x t_2/x", "NYC_01 NYC_02 t_1 t_2"),
        ("ann/heed ann/hid ann/had", "ann ann ann"),
        ("s1/cat s1/dog s1/hen", "s1 s1 s1"),
        ("ann/cat ann/dog ann/hen ben/cat ben/dog ben/hen", "ann ann ann ben ben ben"),
        ("ann/cat_ann ann/dog_ann ann/hen_ann ben/owl_ben", "ann ann ann ben"),
    ],
)
def test_layouts_that_leave_no_doubt(read, paths, speakers):
    source = read(paths)
    source.check_speakers()
    assert source.tokens["speaker"].tolist() == speakers.split()


@pytest.mark.parametrize(
    "paths",
    [
        "ann_01 ann_02 ben_01 ben_02",
        "ann1 ann2",
        "01-ann 02-ann",
        "ann_reading ann_chat",
        "story_ann wordlist_ann",
        "m01ae m01iy",
        "story wordlist",
        "001 002",
        "audio/ann audio/ben",
        "Sound_Files/s01 Sound_Files/s02",
        "Aufnahmen/ann Aufnahmen/ben",
        "my_recordings/001 my_recordings/002",
        "men/al men/ben women/cy women/di",
        "york/p1 york/p2 york/p3 hull/p4 hull/p5 hull/p6",
        "day1/ann day1/ben day2/ann day2/ben",
        "ann_day1/x ann_day2/x",
        "ann/reading/x ann/interview/x",
        "ann/x ann/more/y",
        "ann_1/x ann_2/x ben1/x ben2/x",
        "s01-a/x s01-b/x",
        "ann/x Ann_2/x",
        "york/al york/ben york/cy hull/di_1 hull/ed_1 hull/flo_1",
        "annReading annInterview",
        "jw11a jw11b",
        "heed hid had",
        "Aufnahmen/NYC01 Aufnahmen/NYC02",
        "older/al older/ben younger/cy younger/di",
    ],
)
def test_layouts_in_doubt_pool_nothing_until_an_option_settles_them(read, paths):
    source = read(paths)
    assert source.tokens["speaker"].isna().all()
    assert "speaker_from=" in source.summary
    with pytest.raises(ValueError, match=r"speakers are in doubt: .* speaker_from="):
        source.check_speakers()
    for rule, count in (("file", len(paths.split())), ("source", 1)):
        settled = read(paths, speaker_from=rule)
        settled.check_speakers()
        assert settled.tokens["speaker"].nunique() == count


@pytest.mark.parametrize(
    "role",
    [
        "Speaker 1",
        "speaker1",
        "SPEAKER_00",
        "Interviewer",
        "A",
        "Puhuja 2",
        "Main speaker",
        "SpeakerB",
        "Talker One",
    ],
)
def test_a_role_is_not_a_name(read, role):
    assert read("ann/x ben/x", [role]).tokens["speaker"].tolist() == ["ann", "ben"]
    source = read("ann/x ben/x", [role, "Zoe"])
    assert source.tokens["speaker"].fillna("?").tolist() == ["?", "Zoe", "?", "Zoe"]
    assert "speaker_from='folder+tier'" in source.speaker_doubt
    assert read("", speaker_from="tier").tokens["speaker"].nunique() == 2
    assert read("", speaker_from="folder+tier").tokens["speaker"][2] == f"ben - {role}"


def test_the_advice_for_folders_of_one_speaker_works(read):
    advised = re.findall("speaker_from='(.+?)'", read("site/ann_1/x site/ann_2/x site/ben/x").speaker_doubt)
    assert read("", speaker_from=advised[-1]).tokens["speaker"].tolist() == ["ann", "ann", "ben"]


@pytest.mark.parametrize("name", ["Ida", "Chia", "Thea"])
def test_a_name_is_not_a_role(read, name):
    assert read("kitchen/x garden/x", [name]).tokens["speaker"].tolist() == [name, name]


def test_a_role_within_one_folder_is_one_speaker(read):
    source = read("ann/take1 ann/take2", ["Speaker 1", "Speaker 2"])
    assert source.tokens["speaker"].tolist() == ["Speaker 1", "Speaker 2"] * 2


def test_doubt_outlives_a_table_and_is_settled_there(read, tmp_path):
    write_table(read("ann/x ben/x", ["A", "B"]).tokens, tmp_path / "out.csv")
    assert "is a role" in read_source(tmp_path / "out.csv").speaker_doubt
    settled = read_source(tmp_path / "out.csv", speaker_from="folder+tier")
    assert settled.tokens["speaker"].tolist() == ["ann - A", "ann - B", "ben - A", "ben - B"]
    assert read_source(settled.tokens).speaker_doubt is None


def test_folders_are_read_where_the_file_system_has_no_inode_numbers(read, monkeypatch):
    def without_inode(*args, stat=os.stat, **options):
        mode, _, *rest = stat(*args, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(os, "stat", without_inode)
    assert len(read("site/ann/x site/ben/x").tokens) == 2
