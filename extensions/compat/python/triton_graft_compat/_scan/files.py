"""Finds source files, rewrites them in place, and shows a rewrite as a patch."""

import difflib
import io
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

UNREADABLE = (OSError, SyntaxError, ValueError, LookupError, RecursionError, MemoryError)
TEMPLATES = (".py.jinja", ".py.jinja2", ".py.j2")
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "site-packages"}


def python_files(
    paths: list[Path], on_error: Callable[[OSError], None], endings: tuple[str, ...] = (".py",)
) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, children, files in os.walk(path, onerror=on_error):
            children[:] = sorted(
                it for it in children if it[0] != "." and it not in _SKIPPED_FOLDERS
            )
            found = (Path(folder, name) for name in sorted(files) if name.endswith(endings))
            yield from (it for it in found if os.path.isfile(it))


def _write(descriptor: int, data: bytes, position: int = 0) -> None:
    while data:
        written = os.pwrite(descriptor, data, position)
        data, position = data[written:], position + written


def _overwrite(descriptor: int, data: bytes) -> None:
    """Blank lines pad the shorter text, so that the file is whole after each step."""
    size = os.fstat(descriptor).st_size
    _write(descriptor, b"\n" * (len(data) - size), size)  # A full disk shows here.
    _write(descriptor, data.ljust(size, b"\n"))
    os.ftruncate(descriptor, len(data))
    os.fsync(descriptor)


def _back_up(path: Path, data: bytes) -> str:
    descriptor, backup = tempfile.mkstemp(".orig", f"{path.name[:50]}.", path.parent)
    try:
        _write(descriptor, data)
        os.fsync(descriptor)
    except BaseException:
        os.unlink(backup)
        raise
    finally:
        os.close(descriptor)
    return backup


def rewrite(path: Path, old: bytes, new: bytes) -> None:
    """Writes into the file itself, as a replacement would lose its links, owner and attributes.

    A copy of the old text stands beside it until one text or the other is safely on the disk.
    """
    path = path.resolve()
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise ValueError("it is not a regular file")
    # The superuser may write to any file, so the mode counts too.
    if not mode & 0o222 or not os.access(path, os.W_OK):
        raise PermissionError("the file is read-only")
    with path.open("r+b", buffering=0) as file:
        if file.read() != old:
            raise ValueError("the file changed while it was scanned")
        backup = _back_up(path, old)
        try:
            _overwrite(file.fileno(), new)
        except BaseException:
            try:
                os.ftruncate(file.fileno(), len(old))
                _overwrite(file.fileno(), old)
            except OSError as error:
                raise OSError(f"{error.strerror}; the old text is in {backup}") from error
            os.unlink(backup)
            raise
        os.unlink(backup)
        if os.fstat(file.fileno()).st_mode != mode:  # A write clears the set-id bits.
            os.fchmod(file.fileno(), mode)


def _label(side: bytes, path: Path) -> bytes:
    """Relative to the working folder if the file is in it, and otherwise to the root."""
    path, here = path.resolve(), Path.cwd()
    name = side + os.fsencode(path.relative_to(here if path.is_relative_to(here) else path.root))
    quoted = re.sub(rb'[\0-\x1f"\\]', lambda it: b"\\%03o" % it[0][0], name)
    if quoted != name:
        return b'"' + quoted + b'"'
    return name + b"\t" * (b" " in name)


def patch(path: Path, old: bytes, new: bytes) -> bytes:
    """A unified diff. To `patch` and `git apply`, only a line feed ends a line."""
    before, after = (io.BytesIO(it).readlines() for it in (old, new))
    lines = difflib.diff_bytes(
        difflib.unified_diff, before, after, _label(b"a/", path), _label(b"b/", path)
    )
    return b"".join(
        it if it.endswith(b"\n") else it + b"\n\\ No newline at end of file\n" for it in lines
    )
