"""The command as users meet it: what it prints, how it fails, and what it leaves on disk."""

import gzip
import os
import re
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import lpcore
from tests.vowels.corpora import corpus, recording, textgrid
from vowels import cli


@pytest.fixture
def run(capsys):
    def call(*arguments):
        code = cli.run(list(map(str, arguments)))
        out, errors = capsys.readouterr()
        assert out == ""
        return code, errors

    return call


def child(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_measure_says_what_it_found_and_counts_failures(run, tmp_path):
    (corpus(tmp_path) / "s1" / "take1.wav").unlink()
    code, errors = run(
        "measure", tmp_path, "-o", tmp_path / "t.csv", "--points", "0.25,0.5", "--ceiling", "5000"
    )
    assert code == 0
    for line in (
        "12 tokens in 4 files, 2 speakers",
        "ARPAbet",
        "subfolder",
        "9 of 12",
        "3: audio file not found",
    ):
        assert line in errors
    assert pd.read_csv(tmp_path / "t.csv")["F1_25"].count() == 9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("measure", "Missing argument"),
        ("mesure x", "No such command"),
        ("measure typo -o t.csv", "typo does not exist"),
        ("measure . -o t.csv --tracks many", "--tracks"),
        ("measure . -o t.csv --tier vowel", "'phones'"),
        ("measure . -o none/t.csv", "does not exist"),
        ("measure . -o t.txt", "must end in"),
        ("measure . -o x.wav", "must end in"),
        ("measure tables/tokens.csv -o tables/../tables/tokens.csv", "overwrite the input"),
        ("measure tables -o tables/tokens.csv", "overwrite the input"),
    ],
)
def test_an_error_is_one_line_and_comes_before_the_work(run, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(recording(tmp_path / "x.wav").parent)
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "tokens.csv").write_text("file\n../x.wav\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    code, errors = run(*arguments.split())
    assert code != 0
    assert errors.startswith("Error: ")
    assert cause in errors
    assert errors.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_nothing_measured_is_an_error_and_keeps_the_old_table(run, tmp_path):
    recording(tmp_path / "x.wav").write_text("junk")
    (tmp_path / "t.csv").write_text("old")
    code, errors = run("measure", tmp_path, "-o", tmp_path / "t.csv")
    assert code == 1
    assert "no token could be measured (3: unreadable audio file" in errors
    assert (tmp_path / "t.csv").read_text() == "old"


def test_tokens_that_cannot_be_normalised_are_counted(run, tmp_path):
    recording(corpus(tmp_path) / "lone.wav", "a")
    code, errors = run("measure", tmp_path, "-o", tmp_path / "t.csv", "--normalize", "lobanov")
    assert code == 0
    assert re.search("1 not normalised: .*too few tokens", errors)


def test_a_missing_extra_gives_its_command(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    path = recording(tmp_path / "x.wav")
    code, errors = run("measure", path, "-o", tmp_path / "t.csv", "--scheduler", "tcp://127.0.0.1:0")
    assert code == 1
    assert 'pip install ".[dask]"' in errors


def test_labels_and_names_cannot_steer_the_terminal(run, tmp_path):
    recording(tmp_path / "x.wav", "ai", {"phones": ["[/bold]", "\x1b[2Ja\rb"]})
    (tmp_path / "\x1b]0;title\x07.TextGrid").write_text("junk")
    code, errors = run("measure", tmp_path, "-o", tmp_path / "t.csv", "--labels", "(?s).*")
    assert code == 0
    assert "[/bold]" in errors
    assert "\\x1b[2J" in errors
    assert errors.replace("\n", "").isprintable()


def test_help_loads_nothing_heavy():
    script = """import sys
from vowels.cli import main
try: main()
finally: print({"numba", "sklearn", "pandas", "numpy", "matplotlib"} & set(sys.modules))"""
    out, _ = child(script, "--help").communicate()
    assert "measure" in out
    assert out.endswith("set()\n")


def test_a_full_disk_keeps_the_old_table(tmp_path):
    script = """import resource, sys
from vowels import measure
from vowels.cli import main
source, *outputs = sys.argv[1:]
measure(source)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for output in outputs:
    sys.argv[1:] = "measure", source, "-o", output
    try: main()
    except SystemExit as stop: print(stop.code)"""
    outputs = [tmp_path / f"t.{ending}" for ending in ("csv", "csv.gz", "parquet", "xlsx")]
    for output in outputs:
        output.write_text("old")
    out, errors = child(script, corpus(tmp_path / "corpus", 3, 4), *outputs).communicate()
    assert out.split() == ["1"] * 4
    assert "Traceback" not in errors
    for output in outputs:
        assert f"Error: {output}: " in errors
        assert output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_ctrl_c_stops_a_long_run(tmp_path, number):
    recording(tmp_path / "x.wav", "aiu" * 52)
    (tmp_path / "t.csv").write_text("file,start,end\n" + "x.wav,1,20\nx.wav,1,2\nx.wav,2,3\n" * 30_000)
    script = """import signal, sys
from vowels import measure
from vowels.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
measure(sys.argv.pop())
main()"""
    with child(
        script, "measure", tmp_path / "t.csv", "-o", tmp_path / "out.csv", tmp_path / "x.wav"
    ) as process:
        assert process.stderr.readline().startswith("Found 90,000 tokens")
        time.sleep(1)
        process.send_signal(number)
        try:
            assert process.wait(20) in (128 + number, -signal.SIGKILL)  # the whole run takes minutes
        finally:
            process.kill()
        assert "Traceback" not in process.communicate(timeout=20)[1]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_claimed_sizes_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    grid = textgrid({"phones": ["a"]})
    files = {
        "tiers.TextGrid": (grid.replace("\nsize = 1", "\nsize = 1000000000000"), "truncated"),
        "intervals.TextGrid": (grid.replace(": size = 1", ": size = 1000000000000"), "truncated"),
        "quotes.TextGrid": (grid + '"' * 300_001, "more than its sizes"),
        "brackets.TextGrid": ("[" * 300_000, "not a TextGrid"),
        "spaces.phn": ("1" + " " * 300_000 + "x", "line 1"),
        "wide.csv": ("file" + "," * 60_000 + "\n" * 60_000, "limit"),
        "huge.TextGrid": ("", "limit"),
    }
    for name, (text, _) in files.items():
        (tmp_path / name).write_text(text)
    os.truncate(tmp_path / "huge.TextGrid", 10**10)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(bytes(10**7)) * 1000)
    files["bomb.csv.gz"] = "", "limit"
    script = """import re, resource, sys
from vowels import read_source
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (used + 800_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try: read_source(path)
    except ValueError as error: print(error)"""
    out, errors = child(script, *(tmp_path / name for name in files)).communicate()
    assert errors == ""
    for line, (_, cause) in zip(out.splitlines(), files.values(), strict=True):
        assert cause in line


@pytest.mark.parametrize("command", [["evaluate"], ["reproduce", "b", "-o", "report"]])
def test_one_voice_in_two_folders_is_not_tested_against_itself(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for folder in ("ann/day1", "ann/day2", "ben/day1"):
        recording(tmp_path / folder / "x.wav")
    code, errors = run(*command, tmp_path)
    assert code == 1
    assert "which folder is the speaker" in errors


@pytest.mark.parametrize(
    ("raised", "shown"),
    [
        ("choose one with channel=", "choose one with --channel"),
        ("a speaker's tier: use tier=, or (channel=2).", "a speaker's tier: use --tier, or (--channel 2)."),
        ("pass speaker_from='tier= x' or f0=False", "pass --speaker-from 'tier= x' or --no-f0"),
        ("""no label 'a tier= b' or "it's tier= " here""", None),
        ("in/channel=1 and channel=1.wav and tier=x/a.wav", None),
        ("batch_size= is no flag of this command", None),
    ],
)
def test_messages_name_the_running_commands_flags(run, tmp_path, monkeypatch, raised, shown):
    def refuse(*_, **__):
        raise ValueError(raised)

    monkeypatch.setattr("vowels.corpus.read_source", refuse)
    assert run("measure", tmp_path, "-o", tmp_path / "t.csv") == (1, f"Error: {shown or raised}\n")


def test_version_and_the_order_of_the_help(capsys):
    assert cli.run(["--version"]) == 0
    assert capsys.readouterr().out == f"lpcore {lpcore.__version__}\n"
    assert cli.run(["--help"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.partition("Commands:\n")[2].splitlines()]
    assert names[:2] == ["demo", "measure"]
    assert {"plot", "train", "reproduce"} < set(names)
    assert "common" not in names


@pytest.mark.parametrize(
    "line", ["evaluate t.csv --folds 2", "summarize t.csv -o s.csv", "measure -h", "train no-ə"]
)
def test_a_terminal_that_lacks_ipa(tmp_path, line):
    rows = [
        f"s{speaker},{label},{f1 + 7 * take + speaker},{f2 - 11 * take * speaker}"
        for speaker in range(4)
        for label, f1, f2 in [("ɪ", 400, 2000), ("ɑ", 750, 1100), ("ə", 500, 1500)]
        for take in range(4)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["speaker,label,F1,F2", *rows]), encoding="utf-8")
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    arguments = [sys.executable, "-m", "vowels", *line.split(), *(["-o", "m"] if "train" in line else [])]
    done = subprocess.run(
        arguments, cwd=tmp_path, env=settings, capture_output=True, encoding="cp1252", check=False
    )
    assert done.returncode == (1 if "train" in line else 0)
    assert "codec" not in done.stderr
    if line.startswith(("evaluate", "train")):
        assert "\\u0259" in done.stdout + done.stderr
