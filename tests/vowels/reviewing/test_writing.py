import shutil

import numpy as np
import pandas as pd
import parselmouth
import pytest
from parselmouth.praat import call

import vowels
from vowels import cli


def test_tokens_come_worst_first(table, tmp_path):
    measured = vowels.read_table(table)
    measured["confidence"], measured["outlier"] = 0.95, 1.0
    measured.loc[5, "outlier"] = 9.0
    measured.loc[[40, 9], "confidence"] = 0.3, 0.5
    measured.loc[12, ["confidence", "status"]] = 0.0, "excluded: too short"
    page = tmp_path / "review.html"
    assert vowels.review(measured, page, count=3).index.tolist() == [5, 40, 9]
    assert vowels.review(measured, page, count=2, order="confidence").index.tolist() == [40, 9]
    assert str(table.parent) not in page.read_text(encoding="utf-8")


def test_audio_that_has_moved_is_asked_for(corpus, table, tmp_path, capsys):
    moved = shutil.copy(table, tmp_path)
    arguments = ["review", str(moved), "-o", str(tmp_path / "review.html"), "--count", "2"]
    assert cli.run(arguments) == 1
    assert "--audio-folder" in capsys.readouterr().err
    assert cli.run([*arguments, "--audio-folder", str(corpus)]) == 0


def test_a_table_with_no_token_ids_gets_those_of_a_new_measurement(corpus, table, tmp_path):
    measured = vowels.read_table(table)
    vowels.write_table(measured.drop(columns=["token", "audio_folder"]), tmp_path / "old.csv")
    shown = vowels.review(tmp_path / "old.csv", tmp_path / "review.html", count=3, audio_folder=corpus)
    assert shown["token"].tolist() == measured["token"][shown.index].tolist()


def test_an_interview_with_no_token_ids_gets_those_of_its_tiers(data, tmp_path):
    folder = data / "textgrids" / "fasttrackpy"
    measured = vowels.measure(folder / "KY25A_1.wav")
    vowels.write_table(measured.drop(columns=["token", "audio_folder", "tier"]), tmp_path / "old.csv")
    shown = vowels.review(tmp_path / "old.csv", tmp_path / "review.html", count=3, audio_folder=folder)
    assert shown["token"].tolist() == measured["token"][shown.index].tolist()


def test_what_cannot_be_reviewed_is_named(corpus, table, tmp_path):
    page = tmp_path / "review.html"
    with pytest.raises(ValueError, match="long table"):
        vowels.review(vowels.measure(corpus, long=True), page)
    with pytest.raises(ValueError, match="no formants"):
        vowels.review(corpus, page)
    with pytest.raises(ValueError, match="the speakers are"):
        vowels.review(table, page, speakers="cy")
    assert not page.exists()


def test_the_page_replaces_no_table(table, tmp_path):
    (tmp_path / "corrections.csv").write_text("a week's work")
    with pytest.raises(ValueError, match=r"must end in \.html"):
        vowels.review(table, tmp_path / "corrections.csv")
    assert (tmp_path / "corrections.csv").read_text() == "a week's work"


def test_recordings_of_one_name_are_not_merged_into_one_textgrid(corpus, tmp_path):
    joined = pd.concat([vowels.measure(corpus), vowels.measure(shutil.copytree(corpus, tmp_path / "later"))])
    with pytest.raises(ValueError, match="share a TextGrid's name"):
        vowels.textgrids(joined, tmp_path / "grids")


def test_praat_reads_the_textgrids(table, tmp_path):
    measured = vowels.read_table(table)
    measured.loc[1, ["label", "status"]] = 'ɔ"', "rejected in review"
    measured.loc[2, "start"] = 0.6  # overlaps the token before it
    written = vowels.textgrids(measured, tmp_path / "grids")
    assert [path.name for path in written] == ["an.TextGrid", "bo.TextGrid"]

    grid = parselmouth.read(str(written[0]))
    names = [call(grid, "Get tier name", tier) for tier in (1, 2, 3)]
    assert names == ["ann - vowels", "ann - formants", "ann 2 - vowels"]
    assert grid.xmax == pytest.approx(12.8)
    assert call(grid, "Get label of interval", 1, 4) == 'ɔ" (rejected in review)'
    assert call(grid, "Get time of point", 2, 2) == pytest.approx(0.2)
    mark = np.array(call(grid, "Get label of point", 2, 2).split(), float)
    np.testing.assert_allclose(mark, measured.loc[0, ["F1_50", "F2_50", "F3_50"]].astype(float), atol=0.5)


def test_no_textgrid_is_replaced(table, tmp_path, capsys):
    (tmp_path / "bo.TextGrid").write_text("a week's work")
    assert cli.run(["textgrids", str(table), "-o", str(tmp_path)]) == 1
    assert "never replaced" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a week's work"]
