"""The folder in which recent runs keep what `--resume` needs."""

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triton_graft import system

from ._portable.trace import digest

MOST_KEPT = 32


def cache_folder(name: str) -> Path:
    return Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "graft", name
    ).absolute()


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    with (folder / "lock").open("a+b") as file:
        fcntl.flock(file, how)
        yield


def _forget_the_oldest(home: Path) -> None:
    ages = {}
    for path in home.iterdir():
        with contextlib.suppress(FileNotFoundError):
            ages[path] = -path.lstat().st_mtime_ns
    for path in sorted(ages, key=ages.__getitem__)[MOST_KEPT:]:
        # A run that is under way holds its lock.
        with contextlib.suppress(OSError):
            if path.is_symlink() or not path.is_dir():
                path.unlink()
                continue
            with _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(path)


@contextlib.contextmanager
def folder_for(*identity: Any) -> Iterator[Path]:
    """The same for the same `identity`. Only its owner may read it, as results quote tensors."""
    home = cache_folder("runs")
    folder = home / f"run-{digest([system.listed_extensions('GRAFT_EXTENSIONS'), *identity])}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.utime(folder)
    with _locked(folder, fcntl.LOCK_SH):
        _forget_the_oldest(home)
        yield folder


def read_lines(path: Path) -> Iterator[Any]:
    """The whole lines of a JSON log, whose writer may have been killed."""
    with contextlib.suppress(FileNotFoundError), path.open(errors="replace") as file:
        for line in file:
            with contextlib.suppress(ValueError):
                yield json.loads(line)
