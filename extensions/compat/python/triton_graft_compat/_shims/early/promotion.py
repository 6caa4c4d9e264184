"""Up to Triton 3.1 a Python number had a type of its own, so `half * 0.5` was fp32.

Both rules are valid, and a kernel does not say which it was written for. But one that compiles
only under the old rule was written for that, and then gets it throughout.
"""

import numbers
import threading
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler import ASTSource, CompilationError
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.language import semantic

from ... import _early_catalog, _report
from ..._frontend import HAS_SEMANTIC

_WIDE = (tl.float32, tl.float64, tl.int64)


class _Attempt(threading.local):
    is_old = False
    # Whether a number has met a tensor that the old rule might have widened.
    differs = False
    line: tuple[str, int] | None = None


_attempt = _Attempt()


def _may_widen(number: Any, other: Any) -> bool:
    if not isinstance(number, numbers.Number) or not isinstance(other, tl.tensor):
        return False
    if other.dtype in _WIDE or other.dtype.is_ptr():
        return False
    if other.dtype == tl.int32:
        return isinstance(number, int) and number.bit_length() > 31
    return True


def _operands(lhs: Any, rhs: Any, to_tensor: Callable[[Any], Any]) -> tuple[Any, Any]:
    if not (_may_widen(lhs, rhs) or _may_widen(rhs, lhs)):
        return lhs, rhs
    _attempt.differs = True
    if not _attempt.is_old:
        return lhs, rhs
    _attempt.line = _attempt.line or _report.user_line()
    return to_tensor(lhs), to_tensor(rhs)


def _check_types(
    original: Callable[..., Any], owner: Any, lhs: Any, rhs: Any, *args: Any, **kwargs: Any
) -> Any:
    return original(owner, *_operands(lhs, rhs, owner.to_tensor), *args, **kwargs)


def _check_types_with_builder(
    original: Callable[..., Any], lhs: Any, rhs: Any, builder: Any, *args: Any, **kwargs: Any
) -> Any:
    operands = _operands(lhs, rhs, lambda it: semantic.to_tensor(it, builder))
    return original(*operands, builder, *args, **kwargs)


def _is_assertion(error: BaseException | None) -> bool:
    is_one = isinstance(error, CompileTimeAssertionFailure)
    return is_one or (error is not None and _is_assertion(error.__cause__))


def _make_ir(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _attempt.differs = False
    try:
        return original(*args, **kwargs)
    except CompilationError as error:
        # A failed assertion is the kernel's own verdict.
        if not _attempt.differs or _is_assertion(error):
            raise
        _attempt.is_old, _attempt.line = True, None
        try:
            module = original(*args, **kwargs)
        except CompilationError:
            raise error from error.__cause__
        finally:
            _attempt.is_old = False
    what = f"The type that Python numbers give to tensors in {args[0].name}"
    _report.warn(what, _early_catalog.PROMOTION, _attempt.line)
    return module


def install(patch: Any) -> None:
    name = "binary_op_type_checking_impl"
    if HAS_SEMANTIC:
        patch.wrap(semantic.TritonSemantic, name, _check_types)
    else:
        patch.wrap(semantic, name, _check_types_with_builder)
    patch.wrap(ASTSource, "make_ir", _make_ir)
