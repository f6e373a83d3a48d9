from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vowels.corpus import read_source, read_table
from vowels.io.formulas import escape_formula, unescape_formula
from vowels.io.output import write_table
from vowels.io.text import decode

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMULAS = ['=HYPERLINK("x","y")', "+A1", "-2+3", "@SUM(1)", "=cmd|x!A0", "-ing"]


@pytest.mark.parametrize(
    "name", ["measure-0.1.0.csv", "measure-0.1.0.xlsx", "measure-0.1.0.parquet", "predict-0.1.0.csv"]
)
@pytest.mark.parametrize("read", [read_table, lambda path: read_source(path).tokens])
def test_tables_of_release_0_1_0_open_whole(name, read):
    """The fixtures were written by that release's `measure` and `predict`. Never write them again."""
    texts = dict.fromkeys(("speaker", "word"), str)
    expected = pd.read_csv(
        (FIXTURES / name).with_suffix(".csv"), dtype=texts, keep_default_na=False, na_values=""
    )
    table = read(FIXTURES / name)
    for column, values in expected.items():
        if values.dtype.kind in "if":
            np.testing.assert_allclose(table[column].to_numpy(float, na_value=np.nan), values, rtol=1e-12)
        else:
            assert table[column].fillna("").tolist() == values.fillna("").tolist()


def test_formulas_stay_text_and_read_back(tmp_path):
    harmless = ["@U", "@:", "@", "=\\", "-", "-3.5", "'s", "a=b"]
    words = [*FORMULAS, *harmless, "'=1", "''=1"]
    write_table(pd.DataFrame({"word": words, "=x": pd.Categorical(words)}), tmp_path / "t.csv")
    raw = pd.read_csv(tmp_path / "t.csv")
    assert (
        raw["word"][:-2].tolist() == raw["'=x"][:-2].tolist() == [f"'{text}" for text in FORMULAS] + harmless
    )
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"word": words, "=x": words}


def test_random_text_reads_back(tmp_path):
    rng = np.random.default_rng(0)
    signs = list("ab1'\"=@+-(,;\t\n\rθ|")
    words = [word for size in rng.integers(1, 6, 3000) if (word := "".join(rng.choice(signs, size)).strip())]
    assert [unescape_formula(escape_formula(word)) for word in words] == words
    write_table(pd.DataFrame({"word": words, "F1": 500.5, "label": words[::-1]}), tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv")
    assert (table["word"].tolist(), table["label"].tolist()) == (words, words[::-1])


def test_short_texts_decode_as_they_were_encoded():
    rng = np.random.default_rng(0)
    for encoding, signs in (("utf-8", "a,1θ−ɑ̃æ\n"), ("utf-16", "a,1θ−ɑ̃æ\n"), ("cp1252", "a,1æøé\n")):
        for size in rng.integers(1, 30, 100):
            text = "".join(rng.choice(list(signs), size))
            assert decode(text.encode(encoding)) == text


def test_a_large_table_reads_as_its_parts_do(tmp_path):
    """Its floats take a quicker route."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"speaker": "007", "F1": rng.uniform(200, 900, 1500).round(6), "item": "1.10"})
    table.loc[5, "F1"], table.loc[6, "item"] = np.nan, "1.1"
    table["overlap"] = pd.array([True, False, None] * 500, dtype="boolean")
    path = tmp_path / "t.csv"
    write_table(table, path)
    pd.testing.assert_frame_equal(read_table(path), table, check_exact=True)
    text = path.read_text()
    path.write_text(text + "007,--undefined--,1.1,True\n")
    pd.testing.assert_frame_equal(read_table(path)[:-1], table, check_exact=True)
    path.write_text(text + "007,5OO,1.1,True\n")
    with pytest.raises(ValueError, match="line 1502: F1 is '5OO'"):
        read_table(path)
    path.write_text(text + "007,500,1.1,True,stray\n")
    with pytest.raises(ValueError, match="line 1502: more cells"):
        read_table(path)


def test_a_side_table(tmp_path):
    (tmp_path / "t.csv").write_text("Our speakers\n\nSpeaker;Height;code\n12;1,75;3\nNA;;4\n")
    table = read_table(tmp_path / "t.csv", text=["code"])
    assert table.fillna({"Height": 0}).to_numpy().tolist() == [["12", 1.75, "3"], ["NA", 0, "4"]]
    (tmp_path / "t.csv").write_text("token,reject\n")
    assert read_table(tmp_path / "t.csv").shape == (0, 2)


def test_the_audio_folder_follows_a_table_that_is_moved_or_written_elsewhere(tmp_path):
    (tmp_path / "a" / "out").mkdir(parents=True)
    write_table(pd.DataFrame({"audio_folder": [str(tmp_path / "a" / "wav"), None]}), tmp_path / "a/out/t.csv")
    assert (tmp_path / "a/out/t.csv").read_text().split()[1] == "../wav"
    (tmp_path / "a").rename(tmp_path / "b")
    write_table(read_table(tmp_path / "b/out/t.csv"), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split()[1] == "b/wav"
