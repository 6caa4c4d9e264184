"""Asynchronous matrix products."""

from typing import Any

import triton.language as tl

from triton_graft import GraftError
from triton_graft.language import Builder, builtin

from ._buffers import local_load, one_buffer
from ._emit import condition, constant, describe, emit

_MAX_PENDING = 7


def _block(name: str, value: Any) -> tl.tensor:
    if not isinstance(value, tl.tensor) or not value.type.is_block():
        raise TypeError(f"{name} must be a block, not {describe(value)}")
    return value


@builtin
def async_dot(
    builder: Builder,
    A: Any,
    B: Any,
    acc: Any = None,
    use_acc: Any = None,
    pred: Any = None,
    mBarriers: Any = (),
    two_ctas: Any = False,
    force_async: Any = False,
    input_precision: Any = None,
    out_dtype: Any = tl.float32,
) -> tl.tensor:
    """Starts `A @ B + acc`, or `A @ B` if `use_acc` is false. `A` is a buffer or a block.

    Until `async_dot_wait` has covered it, the result may only be the `acc` of another dot.
    """
    if pred is not None or mBarriers or two_ctas:
        raise GraftError("pred, mBarriers and two_ctas are Blackwell's, which tlx is not built for")
    a = _block("A", A) if isinstance(A, tl.tensor) else one_buffer(builder, "A", A)
    if not isinstance(a, tl.tensor) and a.cuts_swizzle:
        a = builder.call(local_load, a)
    b = one_buffer(builder, "B", B)
    sizes = tuple(int(each) for each in a.shape)
    if len(sizes) != 2 or len(b.sizes) != 2:
        raise ValueError(f"a dot takes two matrices, not {sizes} and {b.sizes}")
    if a.dtype.is_int_unsigned() or b.dtype.is_int_unsigned():
        raise TypeError("a dot takes int8, but no unsigned integers")
    if b.dtype.is_fp32() and input_precision not in (None, "tf32"):
        raise ValueError(f"the tensor cores take fp32 as tf32, and cannot do {input_precision!r}")
    if acc is None:
        dtype = tl.int32 if b.dtype.is_int() else out_dtype
        acc, use_acc = builder.call(tl.full, (sizes[0], b.sizes[1]), 0, dtype), False
    views: dict[str, Any] = {"b_view": b.view}
    if not isinstance(a, tl.tensor):
        views["a_view"], a = a.view, a.address
    operands = [a, b.address, _block("acc", acc), condition(builder, "use_acc", use_acc)]
    return emit(builder, "dot", operands, acc.type, **views)


@builtin
def async_dot_wait(builder: Builder, pendings: Any, inp: Any) -> tl.tensor:
    """Waits until only the task's `pendings` newest dots are unfinished, and returns `inp`."""
    pending = constant("pendings", pendings, 0, _MAX_PENDING)
    return emit(builder, "dot_wait", [_block("inp", inp)], inp.type, pending=pending)
