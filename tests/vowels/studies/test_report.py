import base64
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

from tests.vowels.studies.corpora import synthetic_corpus
from vowels.studies import Claim, Picture, Report, Table, page, reproduce_a, reproduce_b
from vowels.studies.results import cells, paired_comparison

MARKUP = '<script>"&'


def report(title="One"):
    table = Table("table", MARKUP, MARKUP, cells([[[1, 2]], [[3, 2]]], [MARKUP], [MARKUP, "b"], [2, 9], 1))
    picture = Picture("figure", MARKUP, MARKUP, lambda figure: figure.subplots(), (2, 2))
    return Report("study", title, [MARKUP], [Claim("claim", MARKUP, "holds", MARKUP)], [table, picture])


def test_a_cell_reproduces_within_two_deviations_and_its_slack():
    runs = np.array([49, 50, 51])[:, None, None] * np.ones((1, 4))
    found = cells(runs, ["row"], "abcd", [52.9, 46.9, np.nan, 50], [1, 1, 1, np.nan])
    assert found["reproduces"].tolist() == [True, False, pd.NA, pd.NA]
    assert found[["mean", "sd"]].iloc[0].tolist() == [50, 1]


@pytest.mark.parametrize(
    ("ours", "lowest", "verdict"),
    [
        ([12, 22, 33], False, "holds"),
        ([12, 22, 33], True, "does not hold"),
        ([15, 17, 31], False, "undecided"),
        ([8, 18, 27], False, "does not hold"),
        ([10, 20, 30], False, "does not hold"),
    ],
)
def test_a_claim_follows_the_paired_difference(ours, lowest, verdict):
    scores = pd.DataFrame({"ours": ours, "close": [10, 20, 30], "far": [0, 9, 20]})
    assert paired_comparison("name", "", scores, "ours", lowest=lowest).verdict == verdict


def test_the_page_is_self_contained_and_all_text_is_escaped(tmp_path):
    page.write_report(report(MARKUP), tmp_path)
    html = (tmp_path / "study.html").read_text(encoding="utf-8")
    assert "<script" not in html
    assert "paper 9 ✗" in html
    assert "1 of 2 published cells reproduce" in html
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert base64.b64decode(source.split(",")[1]) == (tmp_path / "study-figure.png").read_bytes()
    assert pd.read_csv(tmp_path / "study-table.csv")["row"].tolist() == [MARKUP] * 2


def test_a_failed_write_leaves_the_earlier_report_whole(tmp_path):
    page.write_report(report(), tmp_path)
    (tmp_path / "study-figure.png").unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (tmp_path / "study-figure.png").mkdir()
    with pytest.raises(ValueError, match="it is a folder"):
        page.write_report(report("Two"), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


@pytest.mark.parametrize(("study", "name"), [(reproduce_a, "paper-a"), (reproduce_b, "paper-b")])
def test_a_bad_folder_is_refused_before_the_work(study, name, tmp_path):
    source = synthetic_corpus(tmp_path).rename(tmp_path / f"{name}-claims.csv")
    for folder, cause in (source, "cannot make the folder"), (tmp_path, "overwrite the input"):
        with pytest.raises(ValueError, match=cause):
            study(source, folder, progress=lambda *_: pytest.fail("the work began"))


@pytest.mark.parametrize("study", [reproduce_a, reproduce_b])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="speaker"), "96: the speaker is unknown"),
        (lambda table: table.assign(label="a"), "2 vowels"),
        (lambda table: table.assign(file="absent.wav"), "leaving out 96"),
        (lambda table: table.drop(columns="file").assign(F1=500.0), "table of measurements"),
    ],
)
def test_a_source_that_cannot_be_studied_says_why(study, change, cause, tmp_path):
    source = synthetic_corpus(tmp_path)
    change(pd.read_csv(source)).to_csv(source, index=False)
    with pytest.raises(ValueError, match=cause):
        study(source)


@pytest.mark.parametrize("study", [reproduce_a, reproduce_b])
def test_odd_recordings_cost_only_their_own_tokens(study, tmp_path):
    source = synthetic_corpus(tmp_path, speakers=4)
    table, (audio, rate) = pd.read_csv(source), soundfile.read(tmp_path / "0.wav")
    odd = {"short": (audio[:300], rate), "brief": (audio[:820], rate), "narrow": (audio[:3200:4], rate // 4)}
    odd["spoilt"] = np.append(audio[:3200], np.nan), rate
    for row, (name, (signal, own_rate)) in enumerate(odd.items()):
        soundfile.write(tmp_path / f"{name}.wav", signal, own_rate, "FLOAT")
        table.loc[row, ["file", "start", "end"]] = f"{name}.wav", 0.002, min(len(signal) / own_rate, 0.1)
    table.to_csv(source, index=False)
    assert re.search(
        r"4[4-7] tokens of 4 vowels by 4 speakers, leaving out", study(source, seeds=2).method[1]
    )


def test_the_command_prints_its_claims_and_writes_the_report(tmp_path):
    command = [sys.executable, "-m", "vowels", "reproduce", "b", "-o", tmp_path / "new" / "report"]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    done = subprocess.run(
        [*command, synthetic_corpus(tmp_path), "--seeds", "1"], capture_output=True, text=True, check=True
    )
    assert "speakers are held out" in done.stderr
    assert "Five voting networks beat one" in done.stdout
    assert (tmp_path / "new" / "report" / "paper-b.html").exists()
