"""The fixtures that time us beside a rival, and the table that ends a run."""

import math
import os
import time
from collections import defaultdict

import pytest
from threadpoolctl import threadpool_limits

import lpcore
from bench.report import Row, markdown, publish, table

ROWS = defaultdict(list)  # by subject, which is the name of the file
DOC_TABLES = {}
RIVAL_SECONDS = 1.5
MOST_ROUNDS = 7


def seconds(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


@pytest.fixture
def subject_rows(request):
    return ROWS[request.path.stem.removeprefix("test_")]


@pytest.fixture
def race(benchmark, subject_rows):
    """race(work, ours, {name: (rival, target, floor)}, agree=None, threads=1, scale=1), once per test.

    Times ours and each rival in turn, best of several runs, all on the same number of threads, and fails if
    a ratio is below its floor. agree(our_result, rival_result) asserts that the answers match.
    scale multiplies the rivals' time where they do only a part of the work. Returns our result.
    A slow rival runs only once, so one that compiles on first use must have been called before.
    """

    def run(work, ours, rivals, *, agree=None, threads=1, scale=1):
        with lpcore.threads(threads), threadpool_limits(threads):
            result = ours()  # compiles
            best, theirs = math.inf, {}
            for name, (rival, _, _) in rivals.items():
                times = []
                while not times or (
                    benchmark.enabled and len(times) < MOST_ROUNDS and sum(times) < RIVAL_SECONDS
                ):
                    elapsed, answer = seconds(rival)
                    times.append(elapsed)
                    if benchmark.enabled:
                        best = min(best, seconds(ours)[0])
                if agree:
                    agree(result, answer)
                theirs[name] = min(times) * scale
            benchmark.pedantic(ours if benchmark.enabled else lambda: None, rounds=1 if best > 1 else 5)
        if benchmark.enabled:
            best = min(best, benchmark.stats.stats.min)
            subject_rows.extend(
                Row(work, best, name, theirs[name], rivals[name][1], scale != 1) for name in rivals
            )
            for name, (_, _, floor) in rivals.items():
                assert theirs[name] / best >= floor, (
                    f"{work}: {theirs[name] / best:.2f}× {name}, floor {floor}×"
                )
        return result

    return run


@pytest.fixture
def clock(benchmark, subject_rows):
    """clock(work, ours, limit=None, threads=1): time work that has no rival. Call it on compiled kernels."""

    def run(work, ours, *, limit=None, threads=1):
        with lpcore.threads(threads), threadpool_limits(threads):
            result = benchmark.pedantic(ours, rounds=1)
        if benchmark.enabled:
            elapsed = benchmark.stats.stats.min
            subject_rows.append(Row(work, elapsed, limit=limit))
            assert limit is None or elapsed < 2 * limit, f"{work}: {elapsed:.1f} s, limit {limit} s"
        return result

    return run


@pytest.fixture
def figure(subject_rows):
    """figure(work, value): put a measured accuracy or amount of memory, as text, under the table."""
    return lambda work, value, table="figures": subject_rows.append(Row(work, figure=value, table=table))


@pytest.fixture
def doc_table():
    """doc_table(name, header, rows): the cells of the manual's table that follows `<!-- table: name -->`."""

    def keep(name, header, rows):
        DOC_TABLES[name] = table(header, [[str(cell) for cell in row] for row in rows])

    return keep


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("benchmark_only"):
        return
    terminalreporter.section("lpcore beside its rivals")
    tables = {f"speed-{subject}": markdown(rows) for subject, rows in ROWS.items() if rows} | DOC_TABLES
    terminalreporter.write("\n".join(tables.values()))
    if os.environ.get("LPCORE_REPORT"):
        publish(tables, config.rootpath)
