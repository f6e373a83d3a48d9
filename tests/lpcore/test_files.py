import os
import signal
import subprocess
import sys

import pytest

from lpcore.files import atomic_write, check_writable


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    return tmp_path / "out"


def test_the_file_appears_whole_and_keeps_its_permissions(old):
    old.chmod(0o640)
    with atomic_write(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o640)
    assert list(old.parent.iterdir()) == [old]


def test_a_link_stays_a_link(old):
    (link := old.with_name("link")).symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert old.read_bytes() == b"new"


def test_an_interruption_leaves_the_old_file_alone(old):
    with pytest.raises(KeyboardInterrupt), atomic_write(old) as file:  # noqa: PT012
        file.write(b"half")
        raise KeyboardInterrupt
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_a_kill_leaves_the_old_file_alone(old):
    script = """import os, sys
from lpcore.files import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -signal.SIGKILL
    assert old.read_bytes() == b"old"
    assert [path for path in old.parent.iterdir() if not path.name.startswith(".")] == [old]


def test_paths_that_are_refused(old, tmp_path):
    (tmp_path / "soft").symlink_to(old)
    (tmp_path / "hard").hardlink_to(old)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [
        ("soft", "overwrite the input"),
        ("hard", "overwrite the input"),
        ("none/out", "does not exist"),
        ("out/out", "does not exist"),
        (".", "is a folder"),
        ("pipe", "not a regular file"),
        ("x" * 300, "too long"),
    ]:
        with pytest.raises(ValueError, match=cause):
            check_writable(tmp_path / name, [tmp_path / "missing", old])
    check_writable(tmp_path / "new", [old])
    assert len(list(tmp_path.iterdir())) == 4
