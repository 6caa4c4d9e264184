"""What a kernel can ask about types, and about where it runs."""

from typing import Any

import triton.language as tl

from triton_graft.language import Builder, builtin

from ._emit import constant, describe, emit
from ._extension import cluster_size


@builtin
def dtype_of(builder: Builder, v: Any) -> tl.dtype:
    """The type of the elements that a block, pointer, descriptor or buffer has."""
    dtype = getattr(v, "dtype", None)
    if not isinstance(dtype, tl.dtype):
        raise TypeError(f"dtype_of takes a block, pointer, descriptor or buffer, not {describe(v)}")
    return dtype.element_ty if dtype.is_ptr() else dtype


@builtin
def size_of(builder: Builder, dtype: Any) -> tl.constexpr:
    """The bytes of one element."""
    if not isinstance(dtype, tl.dtype):
        raise TypeError(f"size_of takes a dtype, not {describe(dtype)}")
    return tl.constexpr(8 if dtype.is_ptr() else max(dtype.primitive_bitwidth // 8, 1))


@builtin
def get_fp8_format_name(builder: Builder, dtype: Any) -> tl.constexpr:
    """Gives "e4m3" for `tl.float8e4nv`, and "e5m2" for `tl.float8e5`."""
    if dtype not in (tl.float8e4nv, tl.float8e5):
        raise ValueError(f"{dtype} is neither tl.float8e4nv nor tl.float8e5")
    return tl.constexpr("e5m2" if dtype == tl.float8e5 else "e4m3")


@builtin
def cluster_cta_rank(builder: Builder) -> tl.tensor:
    """The program's number in its cluster, with axis 0 fastest."""
    return emit(builder, "cluster_rank", [], tl.int32)


@builtin
def cluster_size_1d(builder: Builder) -> tl.tensor:
    """The number of programs in a cluster."""
    return builder.tensor(cluster_size(builder.options))


@builtin
def thread_id(builder: Builder, axis: Any) -> tl.tensor:
    """The thread's number in its program. All threads lie along axis 0."""
    if constant("axis", axis, 0, 2):
        return builder.tensor(0)
    return emit(builder, "thread_id", [], tl.int32)


@builtin
def clock64(builder: Builder) -> tl.tensor:
    """The multiprocessor's count of cycles."""
    return emit(builder, "clock", [], tl.int64)
