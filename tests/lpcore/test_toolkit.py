"""The compile cache and the thread driver, also under forks, rival processes and read-only installs."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lpcore
from lpcore.parallel import run_blocks, thread_count

CALL = "import lpcore; print(lpcore.__file__, lpcore.autocorrelation([1.0, 2, 3], 1).tolist())"


@pytest.fixture
def install(tmp_path):
    """A private copy of the package, with an empty cache, and a function that starts Python on it."""
    shutil.copytree(
        Path(lpcore.__file__).parent, tmp_path / "lpcore", ignore=shutil.ignore_patterns("__pycache__")
    )
    base = {
        name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "PYTHONPATH")
    }

    def start(code=CALL, **environment):
        command = [sys.executable, "-W", "error", "-c", code]
        return subprocess.Popen(
            command, cwd=tmp_path, env=base | environment, stdout=subprocess.PIPE, text=True
        )

    return start


def test_cold_processes_share_a_cache_that_is_reused(install, tmp_path):
    expected = f"{tmp_path / 'lpcore' / '__init__.py'} [14.0, 8.0]\n"
    assert [process.communicate()[0] for process in [install() for _ in range(3)]] == [expected] * 3
    assert "data loaded" in install(NUMBA_DEBUG_CACHE="1").communicate()[0]


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from lpcore.kernels.far.deep.callee import value", "value"),
        ("from lpcore.kernels.far.deep import callee", "callee.value"),
        ("from lpcore.kernels.far import value", "value"),
        ("if True:\n    import lpcore.kernels.far.deep.callee as other", "other.value"),
    ],
)
def test_editing_a_callee_in_another_folder_recompiles(install, tmp_path, statement, call):
    kernels, header = tmp_path / "lpcore" / "kernels", "from lpcore.kernels.simd.compile import kernel\n"
    (kernels / "far" / "deep").mkdir(parents=True)
    (kernels / "far" / "__init__.py").write_text("from lpcore.kernels.far.deep.callee import value")
    (kernels / "far" / "deep" / "__init__.py").touch()
    (kernels / "lp" / "caller.py").write_text(f"{header}{statement}\n@kernel\ndef run(): return {call}()")
    for answer in (1, 22):
        callee = f"{header}@kernel(inner=True)\ndef value(): return {answer}"
        (kernels / "far" / "deep" / "callee.py").write_text(callee)
        printed = install("from lpcore.kernels.lp.caller import run; print(run())").communicate()[0]
        assert printed == f"{answer}\n"
    assert len(list(kernels.rglob("caller.run_*.nbi"))) == 2


def test_empty_or_cut_cache_files_are_compiled_and_saved_again(install, tmp_path):
    install().communicate()
    for pattern, share in (("*.nbi", 0), ("*.nbi", 0.5), ("*.nbc", 0), ("*.nbc", 0.5)):
        file = next(tmp_path.rglob(pattern))
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        assert install().communicate()[0].endswith("[14.0, 8.0]\n")
    assert "data loaded" in install(NUMBA_DEBUG_CACHE="1").communicate()[0]


@pytest.mark.parametrize(
    "change",
    [
        "del caching.IndexDataCacheFile",
        "del caching.IndexDataCacheFile._save_data",
        "caching.Cache.__init__ = lambda self, function: None",
        "del caching.IndexDataCacheFile; numba.version_info = numba.version_info._replace(short=(9, 0))",
    ],
)
def test_a_numba_with_other_internals_runs_uncached(install, tmp_path, change):
    code = f"import numba; from numba.core import caching; {change}; {CALL}"
    assert install(code).communicate()[0].endswith("[14.0, 8.0]\n")
    assert not list(tmp_path.rglob("*.nbi"))


def test_rival_writers_cannot_swap_machine_code(install, tmp_path):
    """The worst order of events: the second writer sees no index, and the first writer's index lands last."""
    install().communicate()
    index = next(tmp_path.rglob("*.nbi"))
    first = index.read_bytes()
    index.unlink()
    install("import lpcore, numpy; lpcore.autocorrelation(numpy.ones(3, 'i2'), 1)").communicate()
    index.write_bytes(first)
    assert install().communicate()[0].endswith("[14.0, 8.0]\n")


def test_a_read_only_install_with_no_home_runs(install, tmp_path):
    # Files where the folders would go stop even the superuser.
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    nowhere = str(tmp_path / "home" / "nowhere")
    code = f"{CALL}; import lpcore.compilation; print(lpcore.compilation.is_cached())"
    printed = install(code, HOME=nowhere, XDG_CACHE_HOME=nowhere).communicate()[0]
    assert printed.endswith("[14.0, 8.0]\nFalse\n")
    assert not list(tmp_path.rglob("*.nbi"))


def test_importing_compiles_nothing(install):
    code = """if True:
        from numba.core import event
        with event.install_recorder("numba:compile") as recorder:
            import lpcore
        print(len(recorder.buffer))
    """
    assert install(code).communicate()[0] == "0\n"


def cepstra(_=None):
    with lpcore.threads(2):
        return lpcore.features(np.random.default_rng(0).normal(size=(20_000, 100)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forks_and_threads_give_the_same_result():
    expected = cepstra()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(cepstra).get(60), expected)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(cepstra, range(8))), [expected] * 8)


def test_thread_count_defaults(monkeypatch):
    monkeypatch.delenv("LPCORE_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    assert thread_count() == 5
    monkeypatch.setenv("LPCORE_NUM_THREADS", "3")
    with lpcore.threads(7), ThreadPoolExecutor(1) as pool:
        assert (thread_count(), pool.submit(thread_count).result()) == (7, 3)
    assert thread_count() == 3
    monkeypatch.setenv("LPCORE_NUM_THREADS", "many")
    with pytest.raises(ValueError, match="LPCORE_NUM_THREADS"):
        thread_count()
    with pytest.raises(ValueError, match="positive"), lpcore.threads(0):
        pass


def test_blocks_cover_the_rows_in_order_on_any_threads():
    edges = []
    for count in (1, 4):
        with lpcore.threads(count):
            edges.append(run_blocks(lambda *block: block, 10_001, 1e4, multiple=8))
    assert edges[0] == edges[1]
    starts, stops = np.array(edges[0]).T
    assert len(starts) > 4
    assert not (starts % 8).any()
    assert_array_equal([*starts, 10_001], [0, *stops])


def test_threads_really_share_the_work_and_nested_calls_stay_put():
    both = threading.Barrier(2)

    def work(*_):
        both.wait(30)
        return set(run_blocks(lambda *_: threading.get_ident(), 50, 1e8))

    with lpcore.threads(2):
        first, second = run_blocks(work, 2, 1e9)
    assert len(first) == len(second) == 1
    assert first != second


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupt_or_error_stops_nested_work_on_other_threads(error):
    done, begun, ended = [], threading.Event(), threading.Event()

    def work(*_):
        if threading.current_thread() is threading.main_thread():
            begun.wait(30)
            raise error
        try:
            return run_blocks(lambda *_: (begun.set(), done.append(time.sleep(0.01))), 3000, 1e9)
        finally:
            ended.set()

    with lpcore.threads(2), pytest.raises(error):
        run_blocks(work, 2, 1e9)
    assert ended.wait(60)
    assert len(done) < 3000
