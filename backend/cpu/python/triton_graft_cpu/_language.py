"""The parts of Triton's language that each back end supplies."""

import functools
from types import ModuleType
from typing import Any

from triton.language import core
from triton.language.extra import libdevice as declared
from triton.language.extra.cuda import libdevice as cuda
from triton.language.extra.hip import libdevice as hip

from triton_graft import Patch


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


@functools.cache
def pad_block_pointers() -> None:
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
        Patch().wrap(pointer_type, "load", load)
