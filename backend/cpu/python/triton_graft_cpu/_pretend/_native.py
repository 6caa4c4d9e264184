"""Compiles the files of `native/` against the installed PyTorch, once, and loads them."""

import contextlib
import ctypes
import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from triton_graft import GraftError

_SOURCES = Path(__file__).with_name("native")
_TORCH = Path(torch.__file__).parent
_CORE = _TORCH / "lib" / "libtorch_cpu.so"
_LINES_OF_ERRORS = 20


def _compiler() -> list[str]:
    named = shlex.split(os.environ.get("CXX", ""))
    for command in [named] if named else [["g++"], ["c++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    missing = f"CXX is {named[0]}, which was not found" if named else "none was found"
    raise GraftError(
        f"the pretended GPU needs a C++20 compiler once for each PyTorch, but {missing}. "
        "Install g++, or set CXX"
    )


def _flags() -> list[str]:
    # Conda and Linux distributions keep the libraries and the headers outside the package.
    shared = _CORE.resolve().parents[1]
    return [
        *("-std=c++20", "-O1", "-w", "-shared", "-fPIC", "-DNDEBUG", "-DAT_PER_OPERATOR_HEADERS"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-I{folder}" for folder in (_SOURCES, _TORCH / "include", shared / "include")),
        *(f"-L{_TORCH / 'lib'}", "-lc10", "-ltorch_cpu"),
    ]


def _build(library: Path) -> None:
    unit = "".join(f'#include "{each.name}"\n' for each in sorted(_SOURCES.glob("*.cpp")))
    partial = library.with_suffix(f".{os.getpid()}.part")
    command = [*_compiler(), "-x", "c++", "-", "-o", str(partial), *_flags()]
    try:
        result = subprocess.run(command, input=unit, capture_output=True, text=True)
        if result.returncode:
            errors = "\n".join(result.stderr.splitlines()[:_LINES_OF_ERRORS])
            raise GraftError(
                f"{command[0]} cannot compile the pretended GPU for PyTorch {torch.__version__}:\n"
                f"{errors}"
            )
        partial.replace(library)
    finally:
        partial.unlink(missing_ok=True)


def _file_name() -> str:
    core = _CORE.stat().st_size
    digest = hashlib.sha256(repr((torch.__version__, torch.version.git_version, core)).encode())
    for source in (Path(__file__), *sorted(_SOURCES.iterdir())):
        digest.update(source.read_bytes())
    return f"pretended-gpu-{digest.hexdigest()[:24]}.so"


@contextlib.contextmanager
def _place_for(name: str) -> Iterator[Path]:
    """In the user's cache, while no other process builds there; or else a temporary one."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "graft")
    with contextlib.ExitStack() as stack:
        if not (folder / name).exists():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context((folder / name).with_suffix(".lock").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX)
            except OSError:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graft-")))
        yield folder / name


@functools.cache
def library() -> ctypes.PyDLL:
    with _place_for(_file_name()) as path:
        if not path.exists():
            _build(path)
        try:
            return ctypes.PyDLL(str(path))
        except OSError as error:
            raise GraftError(f"cannot load the pretended GPU: {error}. Delete that file") from None
