"""Emits the dialect's ops, and brings a kernel's values into the types that they take."""

import numbers
from collections.abc import Sequence
from typing import Any

import triton
import triton.language as tl

from triton_graft import GraftError, features
from triton_graft.language import Builder, Region

from ._extension import extension


def _check_target(options: Any) -> None:
    if not features.has("host_descriptors"):
        raise GraftError(f"tlx needs Triton 3.4 or later, and this is {triton.__version__}")
    if options.backend_name == "hip":
        raise GraftError("tlx is not built for AMD GPUs; it runs on Hopper and on the CPU back end")
    if options.backend_name != "cpu" and options.arch != "sm90":
        raise GraftError(
            f"tlx is not built for {options.arch}; it runs on Hopper (sm90) and on the CPU back end"
        )
    if options.num_ctas != 1:
        raise GraftError(f"tlx takes no num_ctas; pass ctas_per_cga=({options.num_ctas}, 1, 1)")


def claim(builder: Builder) -> None:
    """Makes the kernel one that uses tlx, and that its passes run on."""
    _check_target(builder.options)
    builder.data(extension)["used"] = True
    builder.flag(extension)


def emit(
    builder: Builder,
    name: str,
    operands: Sequence[Any] = (),
    result: Any = None,
    writes: Sequence[int] = (),
    regions: Sequence[Region] = (),
    **attributes: Any,
) -> Any:
    """Returns the op's result, which has the type `result`, if it has one."""
    claim(builder)
    types = [] if result is None else [result]
    made = builder.op(extension, f"tlx.{name}", operands, types, attributes, writes, regions)
    return made[0] if made else None


def describe(value: Any) -> str:
    if isinstance(value, tl.tensor):
        return f"a run-time {value.type}"
    return str(getattr(value, "type", None) or repr(value))


def integer(builder: Builder, name: str, value: Any) -> tl.tensor:
    """Any scalar integer, as an int32."""
    if isinstance(value, numbers.Integral):
        if not -(2**31) <= int(value) < 2**31:
            raise ValueError(f"{name} is {value}, which does not fit in 32 bits")
        value = builder.tensor(int(value))
    if not isinstance(value, tl.tensor) or not value.type.is_int():
        raise TypeError(f"{name} must be one integer, not {describe(value)}")
    return value if value.type == tl.int32 else builder.call(value.to, tl.int32)


def condition(builder: Builder, name: str, value: Any) -> tl.tensor:
    """A scalar as an int1. None is true."""
    if value is None or isinstance(value, numbers.Integral):
        return builder.tensor(value is None or bool(value))
    if not isinstance(value, tl.tensor) or not value.type.is_int():
        raise TypeError(f"{name} must be one truth value, not {describe(value)}")
    return value if value.type == tl.int1 else builder.call(value.to, tl.int1)


def constant(name: str, value: Any, least: int = 1, most: int = 2**20) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer known at compile time, not {describe(value)}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} is {value}; it must be from {least} to {most}")
    return int(value)


def one_of(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")
    return value


def pick(builder: Builder, base: tl.tensor, index: Any, stride: int, count: int) -> tl.tensor:
    """The address of one of `count` things."""
    at = integer(builder, "an index", index)
    return emit(builder, "index", [base, at], tl.int32, stride=stride, count=count)
