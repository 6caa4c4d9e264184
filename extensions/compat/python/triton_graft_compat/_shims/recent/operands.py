"""The types in which comparisons, extrema, scans and divisions compute."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.language import core, semantic

from triton_graft.language import current_builder

from ... import _recent_catalog as recent
from ..._break import Meaning
from ..._calls import evaluate, wrap_builtin, wrap_jitted
from ..._frontend import HAS_SEMANTIC, unwrap
from ..._meanings import restores
from ..._numbers import fits

_COMPARISONS = [
    f"__{side}{it}__" for side in ("", "r") for it in ("lt", "le", "gt", "ge", "eq", "ne")
]
# Each function's operands, and whether it computed bf16 in fp32.
_FUNCTIONS = {
    "minimum": (("x", "y"), True),
    "maximum": (("x", "y"), True),
    "clamp": (("x", "min", "max"), True),
    "fma": (("x", "y", "z"), False),
    "umulhi": (("x", "y"), False),
}


def _common(types: list[Any], semantic: Any) -> Any:
    return functools.reduce(
        lambda a, b: semantic.computation_type_impl(a, False, b, False, False), types
    )


def _change(operands: list[Any], widens_bf16: bool, compares: bool, semantic: Any) -> Any:
    """The meaning by which 3.9 computes in a narrower type than 3.8 did, and 3.8's type."""
    tensors = [it.dtype for it in operands if isinstance(it, tl.tensor)]
    scalars: list[Any] = [it for it in operands if isinstance(it, numbers.Real)]
    if not tensors or len(tensors + scalars) < len(operands) or any(it.is_ptr() for it in tensors):
        return None
    has_bf16 = widens_bf16 and tl.bfloat16 in tensors
    types = [tl.float32 if has_bf16 and it == tl.bfloat16 else it for it in tensors]
    scalar_types = [semantic.to_tensor_type(it) for it in scalars]
    try:
        old, new = _common(scalar_types + types, semantic), _common(tensors, semantic)
    except TypeError:  # Triton refused it then too.
        return None
    for it in scalar_types:
        new = semantic.computation_type_impl(new, False, it, True, False)
    fit = all(fits(it, new) for it in scalars)
    # A comparison has one result in any type that holds both sides.
    is_unsigned = old.is_int_unsigned() and not new.is_int_unsigned()
    if fit and compares and not is_unsigned:
        return None
    if old == new and (fit or new.is_floating()):
        return None
    return recent.BFLOAT16 if has_bf16 else recent.SCALARS, old


def _as_before(
    what: str,
    names: tuple[str, ...],
    widens_bf16: bool,
    original: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    semantic = kwargs["_semantic"]
    given = dict(zip(names, args, strict=False)) | {it: kwargs[it] for it in names if it in kwargs}
    operands = [unwrap(given.get(it)) for it in names]
    change = _change(operands, widens_bf16, names[0] == "self", semantic)
    if change and len(given) == len(names):
        meaning, dtype = change
        kinds = (str(it.dtype) if isinstance(it, tl.tensor) else "a number" for it in operands)
        if restores(meaning, f"{what} of {' and '.join(dict.fromkeys(kinds))}"):
            wide = (semantic.cast(semantic.to_tensor(it), dtype) for it in operands)
            rest = {key: it for key, it in kwargs.items() if key not in names}
            return original(*wide, *args[len(names) :], **rest)
    return original(*args, **kwargs)


def _scan(
    name: str,
    narrow: Meaning | None,
    widened_bf16: bool,
    call: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    given = dict(zip(("input", "axis", "reverse", "dtype"), args, strict=False)) | kwargs
    dtype = getattr(given.get("input"), "dtype", None)
    if dtype is not None and unwrap(given.get("dtype")) is None:
        what = f"tl.{name} of {dtype}"
        if widened_bf16 and dtype == tl.bfloat16 and restores(recent.BFLOAT16, what):
            return call(**given | {"dtype": tl.float32})
        if narrow and dtype.is_int() and dtype.int_bitwidth < 32 and restores(narrow, what):
            return call(**given | {"dtype": dtype})
    return call(*args, **kwargs)


def _extremum(name: str, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Without indices it computes in fp32 on every release."""
    given = dict(zip(("input", "axis", "return_indices"), args, strict=False)) | kwargs
    is_bf16 = getattr(given.get("input"), "dtype", None) == tl.bfloat16
    if is_bf16 and unwrap(given.get("return_indices")):
        if restores(recent.BFLOAT16, f"tl.{name} of bf16"):
            value, index = call(*args, **kwargs)
            pair = evaluate(value.to, tl.float32), index
            return tl.tuple(list(pair)) if current_builder() else pair
    return call(*args, **kwargs)


def _random(call: Callable[..., Any], /, seed: Any, offset: Any, *args: Any, **kwargs: Any) -> Any:
    """A 64-bit offset chose the generator of that width."""
    if isinstance(offset, tl.tensor) and offset.dtype.primitive_bitwidth == 64:
        if restores(recent.RANDOM, "Random numbers for 64-bit offsets", through_library=True):
            zero = evaluate(offset.__mul__, 0)
            return evaluate(tl.philox, seed, offset, zero, zero, zero, *args, **kwargs)
    return call(seed, offset, *args, **kwargs)


def _divide(
    name: str, original: Callable[..., Any], owner: Any, lhs: Any, rhs: Any, *rest: Any, **more: Any
) -> Any:
    """`/` and `%` kept fp8, and `tl.fdiv` kept any float."""
    types = [it.dtype for it in (lhs, rhs) if isinstance(it, tl.tensor)]
    if types and types[0] == types[-1] and types[0].is_floating():
        dtype = types[0]
        was_kept = (
            len(types) == 2 and dtype.primitive_bitwidth < 32 if name == "fdiv" else dtype.is_fp8()
        )
        if was_kept and restores(recent.NARROW_DIVISION, f"Dividing {dtype}"):
            operands = owner.binary_op_type_checking_impl(lhs, rhs)
            return owner.cast(original(owner, *operands, *rest, **more), dtype)
    return original(owner, lhs, rhs, *rest, **more)


def _subtract(
    original: Callable[..., Any], owner: Any, lhs: Any, rhs: Any, *rest: Any, **more: Any
) -> Any:
    """Triton negates an unsigned offset before it widens it, and so goes forward."""
    if isinstance(lhs, tl.tensor) and isinstance(rhs, tl.tensor) and lhs.dtype.is_ptr():
        if rhs.dtype.is_int_unsigned() and 1 < rhs.dtype.int_bitwidth < 64:
            if restores(recent.POINTER_MINUS, f"A pointer minus {rhs.dtype}"):
                rhs = owner.cast(rhs, tl.int64)
    return original(owner, lhs, rhs, *rest, **more)


def install(patch: Any) -> None:
    if not HAS_SEMANTIC:
        return
    patch.wrap(semantic.TritonSemantic, "sub", _subtract)
    wrap_jitted(patch, tl.randint4x, _random)
    is_narrowed = hasattr(semantic.TritonSemantic, "ternary_op_type_checking_impl")
    wrap_jitted(
        patch, tl.cumsum, functools.partial(_scan, "cumsum", recent.NARROW_SUM, is_narrowed)
    )
    if not is_narrowed:
        return
    wrap_jitted(patch, tl.cumprod, functools.partial(_scan, "cumprod", recent.NARROW_PRODUCT, True))
    for name in ("max", "min"):
        wrap_jitted(patch, getattr(tl, name), functools.partial(_extremum, name))
    for name, (operands, widens_bf16) in _FUNCTIONS.items():
        wrapper = functools.partial(_as_before, f"tl.{name}", operands, widens_bf16)
        wrap_builtin(patch, getattr(tl, name), wrapper)
    for name in _COMPARISONS:
        wrapper = functools.partial(_as_before, "A comparison", ("self", "other"), False)
        wrap_builtin(patch, getattr(core.tensor, name), wrapper)
    for name in ("truediv", "mod", "fdiv"):
        patch.wrap(semantic.TritonSemantic, name, functools.partial(_divide, name))
