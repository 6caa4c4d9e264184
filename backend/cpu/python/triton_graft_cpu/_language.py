"""The parts of Triton's language that each back end supplies."""

import functools
from types import ModuleType
from typing import Any

import triton.language as tl
from triton.language import core
from triton.language.extra import libdevice as declared
from triton.language.extra.cuda import libdevice as cuda
from triton.language.extra.hip import libdevice as hip

from triton_graft import Patch, language

from . import _checks


@functools.cache
def libdevice() -> ModuleType:
    """Every function of either GPU's libdevice. The code generator knows both sets of symbols."""
    module = ModuleType("triton_graft_cpu.libdevice")
    for source in (declared, hip, cuda):
        vars(module).update((k, v) for k, v in vars(source).items() if not k.startswith("__"))
    return module


def convert_custom_types(value: Any, to: Any, rounding: Any = None, **context: Any) -> Any:
    """Converts from or to fp8e4b15, which is an `i8` in the IR."""

    def call(symbol: str, operand: Any, result: Any) -> Any:
        overloads = {(operand.dtype,): (symbol, result)}
        return core.extern_elementwise("", "", [operand], overloads, is_pure=True, **context)

    if value.dtype.is_fp8e4b15():
        wide = call("__graft_e4b15_to_float", value, core.float32)
        return core.cast(wide, to.scalar, **context)
    mode = "rz" if getattr(rounding, "name", None) == "RTZ" else "rn"
    wide = core.cast(value, core.float32, **context)
    return call(f"__graft_float_to_e4b15_{mode}", wide, core.float8e4b15)


def _pad_block_pointers(patch: Patch) -> None:
    """Where the front end lowers block pointers, it leaves their padding without `other`.

    Checked mode would take that for a masked-off lane, as it does on no other release.
    """

    def load(original: Any, pointer: Any, **given: Any) -> Any:
        padding = given.get("padding_option")
        is_ours = hasattr(given["_semantic"].builder.options, "cpu_check")
        if is_ours and given.get("boundary_check") and not getattr(padding, "value", padding):
            given["padding_option"] = "zero"
        return original(pointer, **given)

    if pointer_type := getattr(core, "_block_ptr", None):
        patch.wrap(pointer_type, "load", load)


def _assert_multiple_of(original: Any, input: Any, values: Any, **context: Any) -> Any:
    """Triton drops a hint on an argument or a loop's counter, so the IR needs another trace of it.

    lib/Check/Claims.cpp knows this assertion by its message.
    """
    result = original(input, values, **context)
    owner = context.get("_semantic") or context["_builder"]
    checks = _checks.chosen(getattr(getattr(owner, "builder", owner).options, "cpu_check", None))
    builder, divisor = language.current_builder(), isinstance(values, tl.constexpr) and values.value
    is_scalar = isinstance(input, tl.tensor) and not input.type.is_block()
    if builder and "hints" in checks and is_scalar and divisor > 1:
        rest = builder.call(tl.tensor.__mod__, builder.call(tl.cast, input, tl.int64), divisor)
        holds = builder.call(tl.tensor.__eq__, rest, 0)
        builder.call(tl.device_assert, holds, f"graft.multiple_of {divisor}")
    return result


@functools.cache
def prepare_for_checks() -> None:
    """These patches stay, and change only what is compiled for the CPU."""
    patch = Patch()
    _pad_block_pointers(patch)
    patch.wrap(tl, "multiple_of", _assert_multiple_of)
