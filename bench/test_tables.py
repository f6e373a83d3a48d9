"""Reading label files, and reading and writing a large table of measurements."""

import numpy as np
import pandas as pd
import pytest

import vowels
from tests.vowels.corpora import timit_tree


@pytest.fixture(scope="module")
def table(request):
    rows = 2_000 if request.config.getoption("benchmark_disable") else 500_000
    rng = np.random.default_rng(0)
    starts = rng.integers(0, 50_000, rows) / 16_000
    columns = {
        "file": [f"s{row // 1000}/u{row // 10}.wav" for row in range(rows)],
        "start": starts,
        "end": starts + 0.125,
        "label": rng.choice(["AA", "IY", "UW"], rows),
        "speaker": [f"s{row // 1000}" for row in range(rows)],
    }
    names = [f"{kind}{slot}_{point}" for kind in "FB" for point in (20, 50, 80) for slot in (1, 2, 3)]
    values = {name: rng.uniform(200, 3000, rows).round(6) for name in names}
    return vowels.read_source(pd.DataFrame(columns | values | {"status": "ok"})).tokens


def test_writing(race, table, tmp_path):
    ours, theirs = tmp_path / "ours.csv", tmp_path / "theirs.csv"

    def pandas():
        table[: len(table) // 10].to_csv(theirs, index=False)

    def agree(*_):
        expected = pd.read_csv(theirs)
        pd.testing.assert_frame_equal(pd.read_csv(ours, nrows=len(expected)), expected, check_exact=True)

    rivals = {"pandas": (pandas, 2, 2.5)}
    race(
        "Write 500,000 measured tokens as CSV",
        lambda: vowels.write_table(table, ours),
        rivals,
        agree=agree,
        scale=10,
    )


def test_reading(clock, table, tmp_path):
    vowels.write_table(table, tmp_path / "table.csv")
    source = clock(
        "Read 500,000 measured tokens", lambda: vowels.read_source(tmp_path / "table.csv"), limit=5
    )
    pd.testing.assert_frame_equal(source.tokens, table)


def test_label_files(clock, request, data, tmp_path):
    speakers = 2 if request.config.getoption("benchmark_disable") else 630
    tree = timit_tree(data / "timit_sample", tmp_path, speakers)
    source = clock("Read the labels of a corpus of TIMIT's size", lambda: vowels.read_source(tree), limit=1)
    assert source.tokens["speaker"].nunique() == speakers
