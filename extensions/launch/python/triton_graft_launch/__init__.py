"""Dispatches Triton's launches in C++. Importing this switches it on."""

import atexit
import os
import types

import triton_graft
from triton_graft import dispatch

from . import _describing, _lookups, _native
from ._extension import extension

__all__ = ["count", "extension"]

_RUNS = _native.run_function, _native.run_autotuner, _native.run_heuristics


def count() -> int:
    """How many launches in this process have been dispatched in C++."""
    return _native.count()


def _forget() -> None:
    _native.set_on(extension.enabled)


_native.connect(
    _describing.setting,
    _describing.function,
    _describing.launch,
    _describing.classify,
    dispatch.size_class,
    _describing.reach,
    _describing.decline,
    dispatch.traced_call,
    dispatch.ABSENT,
    _lookups.names_looked_up,
    types.FunctionType,
    dispatch.stock_runs(),
)
# A child must ask for its device anew. At exit, Triton's bindings complain of what is still held.
os.register_at_fork(after_in_child=_forget)
atexit.register(_native.set_on, False)


@extension.patcher
def _take_over(patch: triton_graft.Patch) -> None:
    if obstacle := dispatch.take_over(patch, _native.bind, _RUNS, _native.make_subscript):
        extension.remark(f"all launches take Triton's path: {obstacle}", __file__, 0)
    else:
        _native.set_on(True)
        patch.on_undo(lambda: _native.set_on(False))
