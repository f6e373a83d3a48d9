"""The last release, as a time to beat."""

import io
import subprocess
import tarfile

import pytest

RELEASE = "e6aa527"


def release_folder(config):
    """A copy of its sources, from the repository's history. Skips the test where there is none to be had."""
    if config.getoption("benchmark_disable"):
        pytest.skip("the release only serves as a time to beat")
    home = config.cache.mkdir(f"lpcore-{RELEASE}")  # its compiled kernels stay from run to run
    if not (home / "vowels").exists():
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=config.rootpath, capture_output=True, check=False
        )
        if archive.returncode:
            pytest.skip("needs the repository's history")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(home, filter="data")
    return home
