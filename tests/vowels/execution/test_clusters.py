"""The table is the same, byte for byte, wherever and in whatever portions the work is done."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context

import numpy as np
import pytest

import lpcore
from tests.vowels.corpora import corpus, long_recording
from vowels import measure
from vowels.cli import run
from vowels.corpus import read_source, walk
from vowels.forking import allow_forks
from vowels.io.output import write_table

OPTIONS = {"f0": True, "dct": 2, "lp": "cepstrum"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = corpus(tmp_path_factory.mktemp("corpus"), 4, 10)
    long_recording(folder / "s1" / "long.wav", 60, 290, 16_000)
    (folder / "s2" / "take3.wav").write_text("junk")
    return folder


def table_bytes(folder, **options):
    write_table(measure(folder, **OPTIONS, **options), folder / "table.csv")
    return (folder / "table.csv").read_bytes()


@pytest.fixture(scope="module")
def expected(folder):
    with lpcore.threads(1):
        table = table_bytes(folder)
    assert table.count(b",ok\n") == 39 * 3 + 290
    return table


@pytest.fixture(scope="module")
def cluster(expected):
    distributed = pytest.importorskip("distributed")
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(**settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(("threads", "batch_size"), [(1, 1), (3, 7), (2, 10_000)])
def test_threads_and_batch_sizes(folder, expected, threads, batch_size):
    with lpcore.threads(threads):
        assert table_bytes(folder, batch_size=batch_size) == expected


def where(clip):
    return {"process": np.full(len(clip.rows), os.getpid())}


@pytest.mark.skipif(sys.platform != "linux", reason="forks on Linux only")
def test_forks_when_allowed(folder, expected, monkeypatch):
    monkeypatch.setattr("vowels.forking._SECONDS_PER_WORKER", 1e-9)

    def processes():
        return set(walk(read_source(folder), where, batch_size=8).values["process"]) - {0, os.getpid()}

    with lpcore.threads(2):
        assert not processes()
        with allow_forks():
            assert processes()
            with lpcore.threads(1):
                assert not processes()


def test_a_fixed_ceiling_in_other_batches(folder):
    assert table_bytes(folder, ceiling=5000, batch_size=1) == table_bytes(
        folder, ceiling=5000, batch_size=500
    )


def test_standard_executors(folder, expected):
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, get_context("spawn"))):
        with executor:
            assert table_bytes(folder, executor=executor, batch_size=20) == expected


def test_the_command_on_a_dask_cluster(folder, expected, cluster):
    arguments = [
        "measure",
        str(folder),
        "-o",
        str(folder / "t.csv"),
        "--f0",
        "--dct",
        "2",
        "--lp",
        "cepstrum",
    ]
    assert run([*arguments, "--scheduler", cluster.scheduler.address]) == 0
    assert (folder / "t.csv").read_bytes() == expected
    assert sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


def test_a_worker_killed_halfway(folder, expected, cluster):
    victims = list(cluster.run(os.getpid).values())
    killed = []

    def progress(done, total):
        if not killed and done > 20:
            killed.append(done / total)
            os.kill(victims[0], signal.SIGKILL)

    assert table_bytes(folder, executor=cluster.get_executor(), batch_size=1, progress=progress) == expected
    assert killed[0] < 0.9


@pytest.mark.parametrize(
    ("victim", "blow", "cause"),
    [
        ("scheduler", signal.SIGKILL, "lost the Dask scheduler"),
        ("scheduler", signal.SIGSTOP, "lost the Dask scheduler"),  # as when the network goes
        ("worker", signal.SIGKILL, "lost its last worker"),
    ],
)
def test_a_lost_cluster_ends_the_command_in_one_line(folder, expected, tmp_path, victim, blow, cause):
    pytest.importorskip("distributed")
    (tmp_path / "t.csv").write_text("file,start,end\n" + f"{folder}/s1/long.wav,1,2\n" * 20_000)
    script = """import sys
from vowels.cli import main
from vowels.execution import cluster
cluster._NEW_WORKER_SECONDS, cluster._ANSWER_SECONDS = 1, 4
submit = cluster.ClusterExecutor.submit
cluster.ClusterExecutor.submit = lambda *task: (submit(*task), print(flush=True))[0]
main()"""
    with ExitStack() as stack:

        def start(*arguments, **streams):
            streams = streams or {"stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen([sys.executable, *map(str, arguments)], **streams))
            stack.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        local += "--scheduler-file", contact
        processes = {
            "scheduler": start("-m", "distributed.cli.dask_scheduler", "--port", 0, *local),
            "worker": start("-m", "distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, *local),
        }
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert processes["scheduler"].poll() is None
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        line = "measure", tmp_path / "t.csv", "-o", tmp_path / "out.csv", "--scheduler", address
        command = start("-c", script, *line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        command.stdout.readline()
        processes[victim].send_signal(blow)
        errors = command.communicate(timeout=60)[1]
    assert command.returncode == 1
    *others, last = [line for line in errors.splitlines()[1:] if not line.startswith("  ")]
    assert not others, errors
    assert last.startswith("Error: ")
    assert cause in last
    assert not (tmp_path / "out.csv").exists()
