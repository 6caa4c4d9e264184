"""What `graft reduce` does in its workers."""

import functools
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

import triton_graft

from .._plugin import PLUGIN
from .._portable import kernels
from .._portable.trace import Record, Trace


class _Captured(Exception):
    """Stops a compilation after the front end."""


@functools.lru_cache(maxsize=8)
def _run(text: str, pipeline: str) -> str:
    return triton_graft.run_passes(text, pipeline, plugins=[PLUGIN])


def _measured(text: str) -> Record:
    return {"text": text, "ops": kernels.count_ops(text)}


def front_end(trace: str, kernel: str, target: Record) -> Record:
    """The kernel's IR before any of Triton's passes, unless it has an extension's ops."""
    opened = Trace(trace)
    record = opened.read("kernels", kernel)
    source = kernels.source_of(opened, record)
    stock = source.make_ir

    def make_ir(*arguments: Any) -> None:
        raise _Captured(str(stock(*arguments)))

    source.make_ir, source.hash = make_ir, lambda: "never cached"
    try:
        triton.compile(source, target=GPUTarget(**target), options=record["options"])
    except _Captured as captured:
        if "graft.placeholders" in captured.args[0]:
            return {"needs_extension": True}
        return _measured(_run(captured.args[0], "graft-shrink{edit=forget-locations}"))
    raise AssertionError("the front end did not run")


def edit(text: str, pipeline: str) -> Record:
    return _measured(_run(text, f"{pipeline},symbol-dce,graft-shrink{{edit=forget-locations}}"))
