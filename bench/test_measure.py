"""From files to a formant table on disk, beside a parselmouth script that makes the same table."""

import csv
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import resample_poly

import lpcore
import vowels
from bench.release import release_folder
from tests.vowels.corpora import long_recording, recording, timit_tree
from tests.vowels.execution.recordings import write_grid
from vowels.corpus import MONOPHTHONGS
from vowels.io.output import write_table
from vowels.schema import Status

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
    """The target and the floor. The tracker does many analyses and f0 where the script does one."""
    return (2 if ceiling == "auto" else target), 16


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


@pytest.fixture(scope="module")
def released(request):
    """A function that has release 0.1.0 measure a source, in a warm process, and counts the rows."""
    home = release_folder(request.config)
    script = "import sys, vowels\nfor line in sys.stdin: print(len(vowels.measure(line.strip())), flush=True)"
    settings = os.environ | {"PYTHONPATH": str(home), "LPCORE_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=home, env=settings, **pipes) as process:

        def count(source):
            print(source, file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield count


@pytest.fixture(scope="module")
def corpora(request, data, tmp_path_factory):
    """TIMIT's layout at 16 kHz, and its sentences with TextGrids at 48 kHz."""
    speakers = 2 if request.config.getoption("benchmark_disable") else 64
    low = timit_tree(data / "timit_sample", tmp_path_factory.mktemp("16k"), speakers)
    high = tmp_path_factory.mktemp("48k")
    for (speaker, file), tokens in vowels.read_source(low).tokens.groupby(["speaker", "file"]):
        signal = resample_poly(soundfile.read(low / file)[0], 3, 1)
        (folder := high / speaker.replace("/", "-")).mkdir(exist_ok=True)
        soundfile.write(path := folder / f"{tokens['sentence'].iloc[0]}.wav", signal, 48_000)
        spans = zip(tokens["start"], tokens["end"], tokens["label"].str.upper(), strict=True)
        write_grid(path, len(signal) / 48_000, {"phones": list(spans)})
    return {16: low, 48: high}


@pytest.mark.parametrize(("kilohertz", "target", "floor"), [(16, 1.3, 1), (48, 2, 1.5)])
def test_against_the_release(race, released, corpora, kilohertz, target, floor):
    source = corpora[kilohertz]
    count = released(source)
    race(
        f"The default `measure`, {count:,} vowels of sentences at {kilohertz} kHz",
        lambda: len(vowels.measure(source)),
        {"lpcore 0.1.0": (lambda: released(source), target, floor)},
        agree=np.testing.assert_equal,
    )


@pytest.mark.parametrize("kilohertz", [16, 48])
def test_two_threads(race, corpora, kilohertz):
    if lpcore.parallel.thread_count() < 2:
        pytest.skip("needs two cores")

    def on_one_thread():
        with lpcore.threads(1):
            return vowels.measure(corpora[kilohertz])

    race(
        f"The default `measure` from Python on two threads, sentences at {kilohertz} kHz",
        lambda: vowels.measure(corpora[kilohertz]),
        {"itself on one thread": (on_one_thread, 1.7, 1.1)},
        agree=pd.testing.assert_frame_equal,
        threads=2,
    )


REAL = {
    "timit_sample": "TIMIT sentences",
    "voxangeles": "VoxAngeles words",
    "hillenbrand": "Hillenbrand words",
}


def test_labels_that_do_not_fit(benchmark, doc_table, data, tmp_path):
    def failing(source):
        table = vowels.measure(source, ceiling=5500, points=0.5).drop_duplicates("file")
        return table["status"].str.startswith(Status.LABELS_DO_NOT_FIT).mean()

    rows = []
    for name, title in REAL.items():
        source = vowels.read_source(data / name)
        (late := tmp_path / name).mkdir()
        files = list(source.tokens.groupby("file"))[:: 1 if benchmark.enabled else 20]
        for number, (file, tokens) in enumerate(files):
            signal, rate = soundfile.read(source.root / file)
            lead_in = np.random.default_rng(number).normal(0, signal.std() / 100, rate // 2)
            soundfile.write(path := late / f"{number}.wav", np.concatenate([lead_in, signal]), rate)
            write_grid(
                path,
                len(signal) / rate,
                {"phones": [(*span, "a") for span in tokens[["start", "end"]].to_numpy()]},
            )
        as_table = vowels.read_source(late).tokens
        shares = [
            failing(source),
            failing(late),
            failing(as_table.assign(file=[late / file for file in as_table["file"]])),
        ]
        assert shares[0] == 0
        assert shares[1] > 0.98
        assert shares[2] > 0.8
        rows.append([f"{len(files):,} {title}", *(f"{share:.1%}" for share in shares)])
    benchmark.pedantic(lambda: None)
    header = [
        "Recordings that fail",
        "As they are",
        "0.5 s more lead-in, with a TextGrid",
        "The same, with a token table",
    ]
    doc_table("label-fit", header, rows)


def test_words_with_no_times(benchmark, doc_table, data):
    rows = []
    for name in ("hillenbrand", "timit_sample"):
        source = vowels.read_source(data / name)
        timed = source.tokens.drop_duplicates("file")[:: 1 if benchmark.enabled else 20]
        found = vowels.measure(pd.DataFrame({"file": [source.root / file for file in timed["file"]]}))
        several = (found["status"] == Status.SEVERAL_VOWELS).mean()
        errors = abs(found[["start", "end"]] - timed[["start", "end"]].to_numpy()).median()
        is_word = name == "hillenbrand"
        assert several < 0.02 if is_word else several == 1
        edges = f"{1000 * errors['start']:.0f} ms, {1000 * errors['end']:.0f} ms" if is_word else ""
        rows.append([f"{len(timed):,} {REAL[name]}", f"{several:.1%}", edges])
    benchmark.pedantic(lambda: None)
    doc_table("one-word", ["Recordings", "Fail as several vowels", "Median error of start, end"], rows)
