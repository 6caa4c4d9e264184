"""The parts of Triton's language that each back end supplies."""

import functools
from types import ModuleType
from typing import Any

from triton.language import core
from triton.language.extra import libdevice as declared
from triton.language.extra.cuda import libdevice as cuda
from triton.language.extra.hip import libdevice as hip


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
