"""Up to Triton 3.1 a Python number had a type of its own, so `half * 0.5` was fp32."""

import numbers
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.language import semantic

from ... import _early_catalog
from ..._frontend import HAS_SEMANTIC
from ..._meanings import restores

_WIDE = (tl.float32, tl.float64, tl.int64)


def _may_widen(number: Any, other: Any) -> bool:
    if not isinstance(number, numbers.Number) or not isinstance(other, tl.tensor):
        return False
    if other.dtype in _WIDE or other.dtype.is_ptr():
        return False
    if other.dtype == tl.int32:
        return isinstance(number, int) and number.bit_length() > 31
    return True


def _operands(lhs: Any, rhs: Any, to_tensor: Callable[[Any], Any]) -> tuple[Any, Any]:
    if _may_widen(lhs, rhs) or _may_widen(rhs, lhs):
        if restores(_early_catalog.PROMOTION, "A Python number beside a narrow tensor"):
            return to_tensor(lhs), to_tensor(rhs)
    return lhs, rhs


def _check_types(
    original: Callable[..., Any], owner: Any, lhs: Any, rhs: Any, *args: Any, **kwargs: Any
) -> Any:
    return original(owner, *_operands(lhs, rhs, owner.to_tensor), *args, **kwargs)


def _check_types_with_builder(
    original: Callable[..., Any], lhs: Any, rhs: Any, builder: Any, *args: Any, **kwargs: Any
) -> Any:
    operands = _operands(lhs, rhs, lambda it: semantic.to_tensor(it, builder))
    return original(*operands, builder, *args, **kwargs)


def install(patch: Any) -> None:
    name = "binary_op_type_checking_impl"
    if HAS_SEMANTIC:
        patch.wrap(semantic.TritonSemantic, name, _check_types)
    else:
        patch.wrap(semantic, name, _check_types_with_builder)
