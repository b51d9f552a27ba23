import errno
import itertools
from pathlib import Path

import pytest

from tfnb import TfnbError
from tfnb.io import atomic

BEFORE = {"old": b"1", "stale": b"2"}


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


@pytest.fixture
def folder(tmp_path):
    for name, data in BEFORE.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


def write(folder, last=(b"4", b"5")):
    files = {folder / "old": [b"3"], folder / "a/b/new": last}
    atomic.write_all(files, [folder / "stale", folder / "absent", folder / "a/../old"])


def test_files_are_written_and_removed(folder):
    (folder / "old").chmod(0o600)
    write(folder)
    assert contents(folder) == {"old": b"3", "a": None, "a/b": None, "a/b/new": b"45"}
    assert (folder / "old").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), TfnbError)],
)
def test_a_failing_generator_changes_nothing(folder, error, raised):
    def chunks():
        yield b"4"
        raise error

    with pytest.raises(raised):
        write(folder, chunks())
    assert contents(folder) == BEFORE


@pytest.mark.parametrize("failing", range(4))
def test_a_failing_rename_changes_nothing(folder, monkeypatch, failing):
    replace, calls = Path.replace, itertools.count()

    def flaky(path, target):
        if next(calls) == failing:
            raise PermissionError(errno.EACCES, "in use")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(TfnbError, match=r"cannot (write|remove) .*(old|new|stale): in use"):
        write(folder)
    assert contents(folder) == BEFORE


def test_a_folder_is_neither_replaced_nor_removed(folder):
    (folder / "sub").mkdir()
    with pytest.raises(TfnbError, match=r"cannot write .*sub: it is a folder"):
        atomic.write_all({folder / "old": [b"3"], folder / "sub": []})
    with pytest.raises(TfnbError, match=r"cannot remove .*sub: it is a folder"):
        atomic.write_all({folder / "old": [b"3"]}, [folder / "sub"])
    with pytest.raises(TfnbError, match=r"cannot write .*old/new: Not a directory"):
        atomic.write_all({folder / "old/new": []})
    assert contents(folder) == BEFORE | {"sub": None}
