"""A variable that is set to a number is a float32 by Triton's rules, and stays one. So a number
keeps its digits only on the line that it was made a scalar on.
"""

import ctypes
import functools
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_operation

from .. import _frontend
from .._erratum import Erratum

_LITERAL = "_graft_literal"


def _lines() -> Any:
    builder = current_builder()
    return builder and builder.lines


def _to_tensor(semantic: Any, stock: Any, x: Any, **rest: Any) -> Any:
    scalar, number = stock(x=x, **rest), x.value if isinstance(x, tl.constexpr) else x
    is_single = isinstance(number, float) and scalar.dtype.is_fp32()
    if is_single and abs(ctypes.c_float(number).value - number) > 0:
        vars(scalar)[_LITERAL] = number, _lines()
    return scalar


def _cast(semantic: Any, stock: Any, input: Any, dst_ty: Any, **rest: Any) -> Any:
    number, lines = vars(input)[_LITERAL]
    if dst_ty == tl.float64 and lines == _lines() and _frontend.hit(ERRATUM.id):
        return tl.tensor(semantic.builder.get_fp64(number), tl.float64)
    # Once it has been cast to float32, it is one.
    return stock(input=tl.tensor(input.handle, input.type), dst_ty=dst_ty, **rest)


def _access(operand: str, semantic: Any, stock: Any, ptr: Any, **rest: Any) -> Any:
    """Triton would spread the number over a block before it casts it."""
    if hasattr(rest[operand], _LITERAL) and getattr(ptr.dtype, "element_ty", None) == tl.float64:
        rest[operand] = semantic.cast(rest[operand], tl.float64)
    return stock(ptr=ptr, **rest)


def _clamp(semantic: Any, stock: Any, x: Any, **rest: Any) -> Any:
    """Triton would first cast the bounds to each other's type."""
    for bound in "min", "max":
        if hasattr(rest[bound], _LITERAL) and getattr(x, "dtype", None) == tl.float64:
            rest[bound] = semantic.cast(rest[bound], tl.float64)
    return stock(x=x, **rest)


def _patch(patch: Patch) -> None:
    wrap_operation(
        patch, "to_tensor", _to_tensor, ("x", lambda x: isinstance(x, float | tl.constexpr))
    )
    wrap_operation(patch, "cast", _cast, ("input", lambda input: hasattr(input, _LITERAL)))
    wrap_operation(patch, "clamp", _clamp)
    for name, operand in ("load", "other"), ("store", "val"), ("atom_red_typechecking_impl", "val"):
        wrap_operation(patch, name, functools.partial(_access, operand))


ERRATUM = Erratum(
    id="fp64-literal",
    effect="wrong",
    fault="A Python number is rounded to float32 before it is stored as a float64, or compared "
    "with one.",
    cure="A hook in the front end keeps its digits.",
    reports=(),
    targets=None,
    patch=_patch,
)
