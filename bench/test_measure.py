"""From files to a formant table on disk, beside a parselmouth script that makes the same table."""

import csv
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import vowels
from tests.vowels.corpora import long_recording, recording, timit_tree
from vowels.corpus import MONOPHTHONGS
from vowels.io.output import write_table

POINTS = (0.2, 0.5, 0.8)
VALUES = [f"{kind}{slot}_{round(100 * point)}" for kind in "FB" for point in POINTS for slot in (1, 2, 3)]
MEGABYTES = 500
CEILINGS = pytest.mark.parametrize("ceiling", [5500, "auto"])


def praat_table(files, output):
    """files: (audio, [(start, end, label), ...]). Direct methods are quicker than `call`."""
    parselmouth = pytest.importorskip("parselmouth")
    with output.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "start", "end", "label", "speaker", *VALUES, "duration"])
        for audio, tokens in files:
            formant = parselmouth.Sound(str(audio)).to_formant_burg(0.005, 5, 5500, 0.025, 50)
            for start, end, label in tokens:
                values = [
                    read(slot, start + point * (end - start))
                    for read in (formant.get_value_at_time, formant.get_bandwidth_at_time)
                    for point in POINTS
                    for slot in (1, 2, 3)
                ]
                writer.writerow([audio, start, end, label, audio.parent.name, *values, end - start])
    return output


def our_table(source, output, ceiling):
    write_table(vowels.measure(source, ceiling=ceiling), output)
    return output


def same_values(ours, theirs):
    theirs = pd.read_csv(theirs)
    ours = pd.read_csv(ours, nrows=len(theirs))
    if "ceiling" in ours:
        assert np.nanmedian(abs(ours["F1_50"] / theirs["F1_50"] - 1)) < 0.05
    else:
        np.testing.assert_allclose(ours[VALUES], theirs[VALUES], rtol=0, atol=0.01)


def goal(ceiling, target):
    """The target and the floor. The tracker does twelve analyses and f0 where the script does one."""
    return (2, 2) if ceiling == "auto" else (target, 0.4 * target)


def command(source, output, ceiling, cores=1):
    """Run `vowels measure` in a process of its own, and return the most megabytes that it held."""
    if sys.platform != "linux":
        pytest.skip("reads peak memory from /proc")
    script = "from vowels.cli import main\ntry: main()\nfinally: print(open('/proc/self/status').read())"
    line = [sys.executable, "-c", script, "measure", source, "-o", output, "--ceiling", str(ceiling)]
    settings = os.environ | {"LPCORE_NUM_THREADS": str(cores)}
    status = subprocess.run(line, check=True, capture_output=True, text=True, env=settings).stdout
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000


@pytest.fixture
def timed_command(clock, figure, tmp_path):
    def run(what, source, ceiling, cores=1):
        vowels.measure(recording(tmp_path / "warm.wav"), ceiling=ceiling)
        work = f"`vowels measure --ceiling {ceiling}`, {what}, with start-up"
        peak = clock(work, lambda: command(source, tmp_path / "table.csv", ceiling, cores))
        if cores == 1:
            figure(f"{work}: peak memory", f"{peak:.0f} MB (target: under {MEGABYTES})")
            assert peak < MEGABYTES
        assert set(pd.read_csv(tmp_path / "table.csv")["status"]) == {"ok"}

    return run


@pytest.fixture(scope="module")
def tree(request, data, tmp_path_factory):
    speakers = 2 if request.config.getoption("benchmark_disable") else 630
    return timit_tree(data / "timit_sample", tmp_path_factory.mktemp("timit"), speakers)


def test_timit_size(race, tree, tmp_path):
    every = sorted(tree.rglob("*.PHN"))
    labelled = every[:80]

    def script():
        for path in labelled:
            lines = map(str.split, path.read_text().splitlines())
            tokens = [
                (int(a) / 16000, int(b) / 16000, phone) for a, b, phone in lines if phone in MONOPHTHONGS
            ]
            yield path.with_suffix(".WAV"), tokens

    # Praat's time follows the length of the audio, so its part is scaled by that.
    size = sum(path.stat().st_size for path in tree.rglob("*.WAV"))
    race(
        f"`measure --ceiling 5500`, {len(every):,} TIMIT sentences, from files to CSV",
        lambda: our_table(tree, tmp_path / "ours.csv", 5500),
        {"parselmouth script": (lambda: praat_table(script(), tmp_path / "praat.csv"), *goal(5500, 20))},
        agree=same_values,
        scale=size / sum(path.with_suffix(".WAV").stat().st_size for path in labelled),
    )


@pytest.mark.parametrize("cores", [1, 2])
def test_the_default_command_at_timit_size(timed_command, tree, cores):
    what = (
        f"{len(list(tree.rglob('*.PHN'))):,} TIMIT sentences on {'one core' if cores == 1 else 'two cores'}"
    )
    timed_command(what, tree, "auto", cores)


@CEILINGS
def test_one_word_files(race, benchmark, data, tmp_path, ceiling):
    tokens = pd.read_csv(data / "hillenbrand" / "tokens.csv", nrows=None if benchmark.enabled else 12)
    tokens["file"] = [data / "hillenbrand" / name for name in tokens["file"]]
    tokens.to_csv(table := tmp_path / "tokens.csv", index=False)

    def script():
        rows = pd.read_csv(table).itertuples()
        return ((data / row.file, [(row.start, row.end, row.label)]) for row in rows)

    race(
        f"`measure --ceiling {ceiling}`, {len(tokens):,} one-word files, from files to CSV",
        lambda: our_table(table, tmp_path / "ours.csv", ceiling),
        {"parselmouth script": (lambda: praat_table(script(), tmp_path / "praat.csv"), *goal(ceiling, 10))},
        agree=same_values,
    )


@pytest.fixture(scope="module")
def interview(request, tmp_path_factory):
    seconds, tokens = (60, 120) if request.config.getoption("benchmark_disable") else (7200, 15_000)
    path = long_recording(tmp_path_factory.mktemp("long") / "interview.wav", seconds, tokens)
    yield path, tokens
    path.unlink()


@CEILINGS
def test_two_hours(timed_command, interview, ceiling):
    path, count = interview
    timed_command(f"{count:,} vowels of a two-hour recording at 48 kHz", path.parent, ceiling)


def test_time_follows_the_tokens(clock, interview):
    path, _ = interview
    tokens = vowels.read_source(path).tokens[::10].assign(file=str(path))
    vowels.measure(tokens[:1], ceiling=5500)
    work = f"`measure --ceiling 5500`, {len(tokens):,} vowels of a two-hour recording at 48 kHz"
    assert set(clock(work, lambda: vowels.measure(tokens, ceiling=5500))["status"]) == {"ok"}
