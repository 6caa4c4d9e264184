"""Prints and parses the installed Triton's modules."""

import contextlib
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, Any

from .._errors import GraftError

_ADDED_BLOCK = re.compile(r"^\^bb[1-9]\d*:.*\n", re.MULTILINE)
#: With several CTAs, Triton prints this layout without its rank, and reads it as one of rank 2.
_RANK_LEFT_OUT = re.compile(r"(nvmma_shared<\{(?:(?!rank)[^}\[])*)(CGALayout = \[\[([^]]*))")
_stderr_lock = threading.Lock()
os.register_at_fork(
    before=_stderr_lock.acquire,
    after_in_parent=_stderr_lock.release,
    after_in_child=_stderr_lock.release,
)


def generic_text(module: Any) -> str:
    """One of Triton's modules, or its text, in the generic form that `importModule` reads."""
    from triton._C.libtriton import ir

    if isinstance(module, str):
        module = parse(module, new_context())
    # Python has no switch for this form, but a module that does not verify is printed in it.
    spoiler = ir.builder(module.context).create_block_with_parent(module.get_region(0), [])
    try:
        return _ADDED_BLOCK.sub("", str(module))
    finally:
        spoiler.erase()


@contextlib.contextmanager
def _captured_stderr() -> Iterator[IO[bytes]]:
    with _stderr_lock, tempfile.TemporaryFile() as captured:
        if sys.stderr is not None:
            sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(captured.fileno(), 2)
        try:
            yield captured
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def new_context() -> Any:
    """A context with the dialects of Triton and of its GPU back ends."""
    from triton._C import libtriton

    context = libtriton.ir.context()
    for name in ("ir", "nvidia", "amd"):
        if hasattr(libtriton, name):
            getattr(libtriton, name).load_dialects(context)
    return context


def _with_rank(layout: re.Match[str]) -> str:
    rank = layout[3].count(",") + 1
    return layout[0] if rank == 2 else f"{layout[1]}rank = {rank}, {layout[2]}"


def parse(text: str, context: Any) -> Any:
    from triton._C.libtriton import ir

    text = _RANK_LEFT_OUT.sub(_with_rank, text)
    with tempfile.NamedTemporaryFile(suffix=".mlir") as file, _captured_stderr() as complaints:
        file.write(text.encode())
        file.flush()
        try:
            module = ir.parse_mlir_module(file.name, context)
        except RuntimeError:
            # Triton gives the reason only on stderr.
            complaints.seek(0)
            reason = complaints.read(2000).decode(errors="replace")
            if place := re.search(rf'{re.escape(file.name)}":(\d+)', reason):
                reason += "".join(text.split("\n")[int(place[1]) - 1 :][:1])[:300]
            raise GraftError(f"Triton rejects the IR: {reason.strip()}") from None
    module.context = context
    return module


def signature(module: Any) -> list[str]:
    """The types of a kernel's arguments.

    A descriptor's layout is left out, since the launcher takes that from the final IR.
    """
    kinds = module.get_function_signature(module.get_function(module.get_entry_func_name()))
    return ["tensordesc" if "tensordesc" in kind else kind for kind in kinds]
