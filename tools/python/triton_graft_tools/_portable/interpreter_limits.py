"""Stops Triton's interpreter wherever NumPy may compute something else than a compiled kernel.

An operation runs only if it is listed here, and its operands pass its test. So a result that
differs from the compiled kernel's is not the interpreter's own fault.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

Test = Callable[..., Any]


class Untrusted(BaseException):
    """Not an `Exception`, which the kernel's Python might catch."""


def _handles(values: Any) -> list[Any]:
    return [each for each in values if isinstance(each, TensorHandle)]


def _is_plain(kind: Any) -> bool:
    """NumPy holds the other floats as their bits."""
    return not kind.scalar.is_bf16() and not kind.scalar.is_fp8()


def _are_plain(*values: Any) -> bool:
    return all(_is_plain(each.dtype) for each in _handles(values))


def _have_no_nan(*values: Any) -> bool:
    return _are_plain(*values) and not any(np.isnan(it.data).any() for it in _handles(values))


def _are_integers(left: Any, right: Any) -> bool:
    """Of one size. NumPy's sum of two bools is their `or`."""
    return left.data.dtype != bool and left.data.itemsize == right.data.itemsize


def _are_read_as(kind: str) -> Test:
    """NumPy goes by the data's signedness, and not by the operation's."""

    def reads_right(data: Any) -> bool:
        return data.dtype.kind == kind or bool((data.astype(f"i{data.itemsize}") >= 0).all())

    return lambda *values: all(reads_right(each.data) for each in _handles(values))


def _can_divide(kind: str) -> Test:
    return lambda left, right: _are_read_as(kind)(left, right) and right.data.all()


def _can_shift(kind: str) -> Test:
    def test(left: Any, right: Any) -> bool:
        is_in_range = ((right.data >= 0) & (right.data < 8 * left.data.itemsize)).all()
        is_alike = left.data.dtype == right.data.dtype != bool
        return is_alike and is_in_range and (not kind or _are_read_as(kind)(left))

    return test


def _fits(source: Any, kind: Any) -> bool:
    limits = np.iinfo(interpreter._get_np_dtype(kind.scalar))
    data = source.data.astype(np.float64)
    return _are_plain(source) and bool(((data > limits.min - 1) & (data < limits.max)).all())


def _is_widened_alike(source: Any, kind: Any, is_signed: bool) -> bool:
    is_wider = kind.scalar.primitive_bitwidth > 8 * source.data.itemsize
    return not kind.scalar.is_bool() and (not is_wider or _are_read_as("ui"[is_signed])(source))


def _can_multiply(left: Any, right: Any, total: Any, *_: Any) -> bool:
    return _are_plain(left, right) and total.data.itemsize >= 4


def _has_a_sign(value: Any) -> bool:
    """In some kinds of fp8, the sign bit alone is NaN."""
    return not value.dtype.scalar.is_fp8()


def _can_pad(source: Any, *_: Any) -> bool:
    """The padding may be NaN, which NumPy can make only of its own floats."""
    return _is_plain(source.base.get_element_ty())


def _can_update(how: Any, pointer: Any, value: Any, *_: Any) -> bool:
    return bool(value.data.itemsize >= 4)


_TESTS: dict[str, Test] = {
    "get_program_id|get_num_programs|make_range|splat|unsplat|broadcast|expand_dims|reshape|trans"
    "|join|split|select|bitcast|gather|addptr|(masked_)?(load|store)|barrier|assume|assert|print"
    "|make_block_ptr|advance|tensor_pointer_store|make_tensor_descriptor|descriptor_store"
    "|iabs|and|or|xor|idiv": lambda *_: True,
    "fabs": _has_a_sign,
    "tensor_pointer_load|descriptor_load": _can_pad,
    "f(add|sub|mul|div|rem|neg|ma)|precise_(divf|sqrt)|r?sqrt|exp2?|log2?|sin|cos|erf|floor|ceil"
    "|fp_ext|fp_trunc": _are_plain,
    "fcmp...|m(in|ax)(num|imum)f|clampf": _have_no_nan,
    "add|sub|mul": _are_integers,
    "icmp(EQ|NE)": lambda *them: _are_read_as(them[0].data.dtype.kind)(*them),
    "icmpS..|m(in|ax)si|si_to_fp": _are_read_as("i"),
    "icmpU..|m(in|ax)ui|ui_to_fp|umulhi": _are_read_as("u"),
    "s(div|rem)": _can_divide("i"),
    "u(div|rem)": _can_divide("u"),
    "shl": _can_shift(""),
    "ashr": _can_shift("i"),
    "lshr": _can_shift("u"),
    "fp_to_[su]i": _fits,
    "int_cast": _is_widened_alike,
    "dot": _can_multiply,
    "atomic_rmw": _can_update,
}
#: These are done in float32 for bfloat16, of which the interpreter knows only the bits.
_WIDENED = re.compile("f(add|sub|mul|div|neg)|fcmp...|m(in|ax)(num|imum)f|fp_ext|fp_to_[su]i|dot")
_CASTS = re.compile("fp_ext|fp_trunc|[su]i_to_fp")


def _widened(value: Any) -> Any:
    if isinstance(value, TensorHandle) and value.dtype.scalar.is_bf16():
        return TensorHandle(value.data.view(ml_dtypes.bfloat16).astype(np.float32), tl.float32)
    return value


def _as_bfloat16(data: Any) -> Any:
    return TensorHandle(data.astype(ml_dtypes.bfloat16).view(np.uint16), tl.bfloat16)


class _Budget:
    def __init__(self, operations: int) -> None:
        self._left = operations

    def spend(self, operations: int = 1) -> None:
        self._left -= operations
        if self._left < 0:
            raise Untrusted("too many operations")


def _guarded(name: str, stock: Any, budget: _Budget) -> Any:
    test = next((it for pattern, it in _TESTS.items() if re.fullmatch(pattern, name)), None)
    widens, casts = _WIDENED.fullmatch(name), _CASTS.fullmatch(name)

    def operation(builder: Any, *given: Any, **options: Any) -> Any:
        budget.spend()
        values = list(map(_widened, given)) if widens else given
        if not test or not test(*values):
            raise Untrusted(name)
        if casts and given[1].scalar.is_bf16():
            return _as_bfloat16(values[0].data.astype(np.float32))
        if casts and not _is_plain(given[1]):
            raise Untrusted(name)
        result = stock(builder, *values, **options)
        if widens and values[0] is not given[0] and not re.match("fp_|dot", name):
            return (
                TensorHandle(result.data, tl.int1) if "cmp" in name else _as_bfloat16(result.data)
            )
        return result

    return operation


def _guard_reductions(budget: _Budget) -> None:
    def refuse(*_: Any) -> None:
        raise Untrusted("a reduction whose order may matter")

    def apply(stock: Any, reduction: Any, operands: Any) -> Any:
        handle = operands[0].handle
        budget.spend()
        if handle.dtype.scalar.is_bf16() and reduction.combine_fn == tl.standard._sum_combine:
            wide = tl.tensor(_widened(handle), tl.block_type(tl.float32, list(handle.data.shape)))
            result = apply(stock, reduction, (wide,))
            is_bare = isinstance(result, tl.tensor)
            return result.to(tl.bfloat16) if is_bare else [result[0].to(tl.bfloat16)]
        is_sum = reduction.combine_fn == tl.standard._sum_combine
        if not (_are_plain if is_sum else _have_no_nan)(handle):
            raise Untrusted("a reduction of NaN, or of narrow floats")
        if handle.data.dtype in (np.float16, bool) and is_sum:
            raise Untrusted("a narrow sum")
        return stock(reduction, operands)

    interpreter.ReduceOps.generic_reduce = refuse
    for kind in interpreter.ReduceOps, interpreter.ScanOps:
        kind.apply_impl = functools.partialmethod(
            lambda self, stock, operands: apply(stock, self, operands), kind.apply_impl
        )


def enforce(most_operations: int) -> None:
    budget = _Budget(most_operations)
    for name, stock in list(vars(InterpreterBuilder).items()):
        if name.startswith("create_"):
            setattr(InterpreterBuilder, name, _guarded(name.removeprefix("create_"), stock, budget))
    InterpreterBuilder.get_bf16 = lambda _, value: _as_bfloat16(np.array([value], np.float32))
    # Its tests of overflow report nothing, and would take most of the time.
    object.__setattr__(interpreter.interpreter_builder.options, "sanitize_overflow", False)
    _guard_reductions(budget)
