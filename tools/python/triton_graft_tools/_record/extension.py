"""Starts recording in a process of `graft record`. Elsewhere it does nothing."""

import functools
import inspect
import json
import os
from typing import Any

import triton.compiler

import triton_graft
from triton_graft import launches

from .command import VARIABLE

extension = triton_graft.register("record", __name__, in_cache_key=False)

if VARIABLE in os.environ:
    from .recorder import Recorder

    _recorder = Recorder(**json.loads(os.environ[VARIABLE]))
    # For the life of the process, whichever extensions the program switches off.
    _watch = launches.watch(_recorder.launching)
    _watch.__enter__()

    @extension.patcher
    def _note_compilations(patch: triton_graft.Patch) -> None:
        stock = triton.compiler.ASTSource.make_ir

        @functools.wraps(stock)
        def make_ir(source: Any, *args: Any, **kwargs: Any) -> Any:
            # PyTorch also calls this, only to analyse a kernel.
            for frame, _ in zip(_callers(), range(4)):
                if frame.f_code.co_name == "compile" and "target" in frame.f_locals:
                    _recorder.compiling(source, frame.f_locals["target"], frame.f_locals["options"])
                    break
            return stock(source, *args, **kwargs)

        patch.attribute(triton.compiler.ASTSource, "make_ir", make_ir)


def _callers() -> Any:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame
