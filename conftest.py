"""What tests and benchmarks share: the real data, and which of the two a run collects."""

import os
from pathlib import Path

import pytest


def pytest_ignore_collect(collection_path, config):
    """Plain `pytest` times nothing. `--benchmark-disable` runs the benchmarks too, once and untimed."""
    timed = config.getoption("benchmark_only", False)
    if collection_path == config.rootpath / "bench":
        return not (timed or config.getoption("benchmark_disable", False)) or None
    if collection_path == config.rootpath / "tests":
        return timed or None
    return None


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and tables that docs/test-data.md describes."""
    if folder := os.environ.get("LPCORE_DATA"):
        if not Path(folder).is_dir():
            pytest.fail(f"LPCORE_DATA is {folder}, which is not a folder")
        return Path(folder).resolve()
    pytest.skip("needs real data: set LPCORE_DATA (see docs/test-data.md)")
