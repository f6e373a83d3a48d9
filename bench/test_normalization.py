"""Normalisation beside pandas, its check of speakers on real data, and a study's steps on 500,000 rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import vowels
from vowels import analysis
from vowels.cli import run
from vowels.normalization import normalize_table

FORMANTS = ["F1_50", "F2_50", "F3_50"]
PETERSON_BARNEY = Path(vowels.__file__).parent / "data" / "peterson_barney.csv"
ROWS = 500_000


def tokens(rows):
    """Peterson and Barney's vowels with jitter, dealt to about √rows speakers."""
    rng = np.random.default_rng(0)
    real = pd.read_csv(PETERSON_BARNEY).take(np.arange(rows) % 1520).reset_index(drop=True)
    table = pd.DataFrame(
        real[["F1", "F2", "F3"]].to_numpy() * rng.lognormal(0, 0.05, (rows, 3)), columns=FORMANTS
    )
    table["speaker"] = [f"speaker {k}" for k in np.sort(rng.integers(int(rows**0.5), size=rows))]
    table.loc[::50, "F3_50"] = np.nan
    return table.assign(label=real["label"])


def with_pandas(table, method):
    """Labels are there to be checked: pandas too leaves out a speaker with under three vowels."""
    values = table[FORMANTS] if method == "lobanov" else np.log(table[FORMANTS])
    speakers = pd.factorize(table.speaker)[0]
    groups = values.groupby(speakers, sort=False)
    centred = values - groups.transform("mean")
    result = centred / groups.transform("std") if method == "lobanov" else centred
    if "label" in table:
        result[table.label.groupby(speakers, sort=False).nunique().to_numpy()[speakers] < 3] = np.nan
    return pd.concat([table, result.add_suffix(f"_{method}")], axis=1)


@pytest.mark.parametrize(
    ("method", "size", "labels", "floor"),
    [
        ("lobanov", 400_000, False, 2),
        ("nearey1", 400_000, False, 1.4),
        ("lobanov", 400_000, True, 1.6),
        ("lobanov", 1500, False, 1.4),
    ],
)
def test_table(race, method, size, labels, floor):
    table = tokens(size) if labels else tokens(size).drop(columns="label")
    new = [f"{name}_{method}" for name in FORMANTS]
    race(
        f"{method.capitalize()} normalisation, {size:,} {'labelled ' if labels else ''}rows",
        lambda: normalize_table(table, method),
        {"pandas groupby": (lambda: with_pandas(table, method), 2, floor)},
        agree=lambda ours, theirs: assert_allclose(ours[new], theirs[new], atol=1e-9),
    )


@pytest.fixture(scope="module")
def study():
    """A table as `measure` writes it, with three points, three cosine terms and the context."""
    rng, table = np.random.default_rng(1), tokens(ROWS)
    for name in FORMANTS:
        for ending, share in ("20", 1), ("80", 1), ("dct0", 1), ("dct1", 0.05), ("dct2", 0.02):
            table[name[:3] + ending] = table[name] * share * rng.lognormal(0, 0.05, ROWS)
    return table.round(6).assign(
        token=[f"t{row:09x}" for row in range(ROWS)],
        duration=rng.lognormal(-2.4, 0.4, ROWS).round(2),
        word=[f"word{k}" for k in rng.zipf(1.3, ROWS) % 20_000],
        stress=rng.integers(3, size=ROWS),
        next=rng.choice(["r", "t", "n", "l"], ROWS),
        overlap=rng.random(ROWS) < 0.05,
        status="ok",
    )


STEPS = {
    "Outlier scores": analysis.outlier_scores,
    "5,000 corrections": lambda table: analysis.apply_corrections(
        table, table[::100][["token"]].assign(F2_50=1500)
    ),
    "Exclusions": lambda table: analysis.exclude(table, min_duration=0.05, overlaps=True, words=["word1"]),
    "Metadata": lambda table: analysis.join_metadata(
        table, table[["speaker"]].drop_duplicates().assign(age=40)
    ),
    "Recoding to Wells's sets": lambda table: analysis.recode(table, "wells"),
    "Nearey normalisation with cosine terms": lambda table: normalize_table(table, "nearey2"),
    "Means by speaker and vowel": analysis.summarize,
    "Merger scores and areas": lambda table: analysis.summarize(table, contrast="aa,ao", area=True),
}


@pytest.mark.parametrize("name", STEPS)
def test_step(clock, study, name):
    STEPS[name](study[:1000])
    assert len(clock(f"{name}, {ROWS:,} rows", lambda: STEPS[name](study), limit=2))


@pytest.fixture(scope="module")
def saved(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "table.csv"
    vowels.write_table(study.drop(columns=study.filter(like="dct").columns), path)
    return path


@pytest.mark.parametrize(
    ("command", "output"), [("normalize", "out.csv"), ("summarize", "out.csv"), ("plot", "out.png")]
)
def test_command(clock, saved, tmp_path, command, output):
    arguments = [command, str(saved), "-o", str(tmp_path / output)]
    assert clock(f"`vowels {command}`, a CSV of {ROWS:,} rows", lambda: run(arguments), limit=10) == 0


def test_which_speakers_are_refused(benchmark, data, doc_table):
    hillenbrand = pd.read_csv(data / "hillenbrand/tokens.csv").merge(
        pd.read_csv(data / "hillenbrand/reference.csv")
    )
    tables = {
        "Peterson & Barney": pd.read_csv(PETERSON_BARNEY),
        "Hillenbrand": hillenbrand,
        "TIMIT sample": vowels.measure(data / "timit_sample", f0=False),
        "ONZE": pd.read_csv(data / "onze/onze_vowels_full.csv.gz").rename(columns={"vowel": "label"}),
    }
    subsets = {
        "All vowels": ".*",
        "Three corners": "iy|aa|uw|ux|FLEECE|START|GOOSE",
        "Five vowels": "iy|eh|aa|ao|uw|ux|FLEECE|DRESS|START|THOUGHT|GOOSE",
        "Front": "iy|ih|eh|ae|FLEECE|KIT|DRESS|TRAP",
        "Back": "aa|ao|uh|uw|LOT|THOUGHT|START|STRUT",
        "Open": "ae|aa|ah|eh|ao|START|STRUT|TRAP|LOT",
    }

    def refused(table, pattern, **options):
        table = table[table.label.str.fullmatch(pattern)]
        values = normalize_table(table, **options).filter(regex="F1.*lobanov").iloc[:, 0]
        return 1 - values.notna().groupby(table.speaker).any().mean()

    rows = []
    for name, table in tables.items():
        for way, options in (
            ("labels", {}),
            ("no labels, strict", {"label": None, "strict": True, "min_tokens": 3}),
        ):
            shares = [refused(table, pattern, **options) for pattern in subsets.values()]
            rows.append([name, way, *(f"{share:.0%}" for share in shares)])
            assert max(shares[: 1 if options else 3]) < 0.01
            assert min(shares[3:5]) > (0.3 if name == "ONZE" and options else 0.8)
    benchmark.pedantic(lambda: None)
    doc_table("refused-speakers", ["Data", "Judged with", *subsets], rows)
