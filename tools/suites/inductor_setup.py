"""A pytest plugin that gives the pretended GPU the TMA that PyTorch 2.7's Inductor tests use.

It stands in for the hardware alone. Whatever a Triton release lacks stays missing.
"""

import importlib.util
from typing import Any

import torch
import torch._inductor.codegen.triton_utils
import torch.utils._triton
import triton.language as tl


def _descriptor(address: int, sizes: list[int], block: list[int], element_size: int) -> Any:
    return torch.tensor([address, *sizes], device="cuda")


def _tile(descriptor: Any, offsets: Any, shape: Any, dtype: Any, **hidden: Any) -> Any:
    words = descriptor.to(tl.pointer_type(tl.int64), **hidden)
    address, *sizes = (tl.load(words.__add__(i, **hidden), **hidden) for i in range(1 + len(shape)))
    rank, base = len(sizes), address.to(tl.pointer_type(dtype), **hidden)
    strides, order = [sizes[-1], tl.constexpr(1)][-rank:], [1, 0][-rank:]
    return tl.make_block_ptr(base, sizes, strides, offsets, shape, order, **hidden)


@tl.core.builtin
def _load(descriptor: Any, offsets: Any, shape: Any, dtype: Any, _builder: Any = None) -> Any:
    tile = _tile(descriptor, offsets, shape, dtype, _builder=_builder)
    axes = tuple(range(len(shape)))
    return tl.load(tile, boundary_check=axes, padding_option="zero", _builder=_builder)


@tl.core.builtin
def _store(descriptor: Any, value: Any, offsets: Any, _builder: Any = None) -> None:
    tile = _tile(descriptor, offsets, value.shape, value.dtype, _builder=_builder)
    tl.store(tile, value, boundary_check=tuple(range(len(value.shape))), _builder=_builder)
    # This writes nothing, and tells PyTorch which argument the kernel changes.
    tl.store(descriptor, 0, mask=False, _builder=_builder)


def _stand_in_for_tma() -> None:
    import triton.tools.experimental_descriptor as host

    host.TmaDescKernelParam = _descriptor
    tl._experimental_descriptor_load, tl._experimental_descriptor_store = _load, _store
    signatures = torch._inductor.codegen.triton_utils
    stock = signatures.signature_of
    signatures.signature_of = lambda *args, **kw: stock(*args, **kw).replace("nvTmaDesc", "*i64")


# This is PyTorch's own test, less its demand for an H100.
_HAS_TMA = importlib.util.find_spec("triton.tools.experimental_descriptor") is not None
torch.utils._triton.has_triton_tma = lambda: _HAS_TMA
if _HAS_TMA:
    _stand_in_for_tma()
