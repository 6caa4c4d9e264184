"""What the C++ asks when it meets something new, in the tuples that it reads."""

import inspect
import sys
from collections.abc import Sequence
from typing import Any

from triton_graft import dispatch
from triton_graft.dispatch import CudaLaunch, Kind

from . import _native
from ._extension import extension

#: The letters of `packScalar`. Releases differ in how they pass 16-bit floats.
_LETTERS = {
    **{"constexpr": "-", "i1": "?", "u1": "?", "fp32": "f", "fp64": "d"},
    **{"i8": "b", "i16": "h", "i32": "i", "i64": "l"},
    **{"u8": "B", "u16": "H", "u32": "I", "u64": "L"},
}
_NO_LAUNCHER = None, None, None
#: A mock has an `fn` at any depth.
_MOST_LAYERS = 16


def _remark(kernel: Any, message: str) -> None:
    """Says each thing once for each kernel."""
    for _ in range(_MOST_LAYERS):
        kernel = getattr(kernel, "fn", kernel)
    if inspect.isfunction(kernel):
        code = kernel.__code__
        said = vars(kernel).setdefault("_graft_launch_remarks", set())
        if message not in said:
            said.add(message)
            extension.remark(f"{kernel.__name__} {message}", code.co_filename, code.co_firstlineno)


def decline(kernel: Any, topic: str | type | None) -> None:
    if topic == "run":
        owner = type(kernel).__name__
        _remark(kernel, f"goes through Python, since this {owner}'s `run` is not Triton's own")
    elif isinstance(topic, type):
        _remark(kernel, f"takes Triton's path: it is given a {topic.__name__}")
    else:
        _remark(kernel, f"takes Triton's path: {topic or 'it has had 4,096 kinds of arguments'}")


def setting() -> tuple[Any, ...]:
    found = dispatch.setting()
    facts = found.asks_divisibility + 2 * found.asks_size
    choices = found.choices_owner or (None, None)
    natives = found.native_device, found.native_stream, found.caches_name
    fields = found.obstacle, found.device, found.stream, *natives, facts, found.runs
    guards = found.guards, found.driver_guards
    return *guards, *fields, *choices, found.all_kwargs, found.config_options


def classify(kind: type) -> Kind:
    found = dispatch.kind_of(kind)
    if found is Kind.TENSOR and (access := dispatch.tensor_access()):
        _native.set_tensor_access(access)
    return found


def reach(value: Any) -> tuple[int, int]:
    start, end = dispatch.reach(value)
    return start, min(end, 2**64 - 1)


def function(kernel: Any, device: int) -> tuple[Any, ...] | None:
    if (holder := dispatch.holder_of(kernel, device)) is None:
        _remark(kernel, "takes Triton's path: the program has replaced its cache")
        return None
    if isinstance(parameters := dispatch.parameters_of(kernel), str):
        decline(kernel, parameters)
        return holder, None, ()
    rows = tuple((sys.intern(name), *rest) for name, *rest in parameters)
    return holder, {row[0]: place for place, row in enumerate(rows)}, rows


def _letter(kind: str) -> str:
    if kind.startswith("tensordesc"):
        return "T"
    return "p" if kind.startswith("*") else _LETTERS.get(kind, "")


def _native_launch(kernel: Any, cuda: CudaLaunch | str | None) -> tuple[Any, ...] | None:
    if isinstance(cuda, CudaLaunch):
        if not (odd := [each for each in cuda.types if not _letter(each)]):
            shape = cuda.threads, cuda.shared_bytes, cuda.is_cooperative, cuda.is_dependent
            return cuda.function, *shape, "".join(map(_letter, cuda.types)), cuda.encode
        cuda = f"it has a parameter of type {odd[0]}"
    ending = f", to Triton's launcher: {cuda}" if cuda else ""
    _remark(kernel, f"is dispatched in C++{ending}")
    return None


def launch(kernel: Any, holder: Any, values: Sequence[Any], compiled: Any) -> Any:
    """None if there is nothing to learn from this launch."""
    try:
        found = dispatch.shortcut(kernel, holder, values, compiled)
    except Exception as error:  # The launch has succeeded, such as with a kernel from an IR file.
        found = dispatch.Shortcut([], f"its launch is not understood: {error!r}")
    if found is None:
        return None
    if found.obstacle:
        decline(kernel, found.obstacle)
        return found.guards, None, False, _NO_LAUNCHER, _NO_LAUNCHER, None
    if native := _native_launch(kernel, found.cuda):
        _remark(kernel, "is dispatched and launched in C++")
    return found.guards, compiled, found.depends_on_overlap, found.direct, found.general, native
