"""Compiles for a GPU a kernel that runs on the CPU."""

import contextlib
import contextvars
import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

VARIABLE = "GRAFT_CPU_TARGET"
#: The most programs along axis 1 or 2 of a grid.
MAX_PROGRAMS = 65535
_ALIGNMENT = 16
_DEFAULT = GPUTarget("cuda", 90, 32)
_SHARED_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")

#: The cards that every launch is held against.
requested: list[GPUTarget] = []
#: While a kernel is compiled for a card, the driver names that card to whoever asks.
being_compiled_for = contextvars.ContextVar[GPUTarget | None]("card", default=None)


@contextlib.contextmanager
def posing_as(target: GPUTarget) -> Iterator[None]:
    token = being_compiled_for.set(target)
    try:
        yield
    finally:
        being_compiled_for.reset(token)


def with_hint(source: Any, places: Iterable[int], hint: list[Any]) -> Any:
    source = copy.copy(source)
    known = source.attrs
    source.attrs = known | {(place,): [*known.get((place,), ()), *hint] for place in places}
    return source


def compile_for(source: Any, options: dict[str, Any], target: GPUTarget) -> Any:
    """Compiles the source of a CPU kernel as a launch on that card would."""
    # AMD's launches note each tensor of under 2 GiB, and then use other instructions.
    is_small = triton.compiler.make_backend(target).parse_attr("S")
    if is_small and hasattr(source, "fn"):
        types = (str(source.signature.get(name)) for name in source.fn.arg_names)
        pointers = (place for place, kind in enumerate(types) if kind.startswith("*"))
        source = with_hint(source, pointers, is_small)
    with posing_as(target):
        return triton.compile(source, target=target, options=options)


def for_threads() -> tuple[GPUTarget, ...]:
    """The GPUs whose layouts checked mode goes by."""
    return tuple(requested) or (_DEFAULT,)


def compile_source(source: Any, metadata: Any, target: GPUTarget) -> Any:
    """`source` and `metadata` are those of the kernel for the CPU."""
    options = {name: getattr(metadata, name, None) for name in _SHARED_OPTIONS}
    options["debug"] = metadata.debug and not metadata.cpu_forced_debug
    given = {name: value for name, value in options.items() if value is not None}
    return compile_for(source, given, target)


def aligned_arrays(function: Any, arguments: Mapping[str, Any]) -> tuple[int, ...]:
    """A CPU kernel is not told of a NumPy array's alignment, on which a card's pipelines depend."""
    return tuple(
        parameter.num
        for parameter in function.params
        if (memory := getattr(arguments.get(parameter.name), "ctypes", None))
        and memory.data % _ALIGNMENT == 0
        and not (parameter.do_not_specialize or parameter.do_not_specialize_on_alignment)
    )


def with_alignment(source: Any, aligned: Iterable[int]) -> Any:
    return with_hint(source, aligned, [["tt.divisibility", _ALIGNMENT]])
