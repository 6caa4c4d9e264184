"""The experimental descriptor API on the host."""

import ctypes
import functools
import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import triton.language as tl
from triton.backends.nvidia.driver import CudaUtils
from triton.runtime.jit import JITFunction

from triton_graft.dispatch import passes_through

from .. import _catalog, _report, _restore
from .._frontend import interpreting

# What stands in the 128 bytes of a CUtensorMap: magic, address, rows, columns, then block rows
# (zero in one dimension), block columns and element size. Kernels read the first four.
RECORD = struct.Struct("7q")
MAGIC = int.from_bytes(b"GraftTMA", "little")


@dataclass(frozen=True)
class _Unsigned:
    itemsize: int

    def __str__(self) -> str:
        return f"uint{8 * self.itemsize}"


_ELEMENTS = {size: _Unsigned(size) for size in (1, 2, 4)}


@dataclass(frozen=True)
class _Address:
    """As much of a tensor as a descriptor needs."""

    address: int
    dtype: _Unsigned

    def data_ptr(self) -> int:
        return self.address


def make(ptr: int, dims: Sequence[int], block_dims: Sequence[int], element_size: int) -> Any:
    from triton.tools.tensor_descriptor import TensorDescriptor

    if element_size not in _ELEMENTS:
        raise ValueError(f"element_size must be 1, 2 or 4, not {element_size}")
    if len(dims) != len(block_dims) or len(dims) not in (1, 2):
        raise ValueError(f"dims {dims} and block_dims {block_dims} need one or two entries each")
    base = _Address(ptr, _ELEMENTS[element_size])
    return TensorDescriptor(base, list(dims), [dims[-1], 1][-len(dims) :], list(block_dims))


def create_1d_tma_descriptor(ptr: int, dim: int, block_dim: int, element_size: int) -> Any:
    return make(ptr, [dim], [block_dim], element_size)


def create_2d_tma_descriptor(
    ptr: int, dim1: int, dim0: int, block_dim1: int, block_dim0: int, element_size: int
) -> Any:
    return make(ptr, [dim1, dim0], [block_dim1, block_dim0], element_size)


def fill_2d(
    ptr: int, rows: int, columns: int, height: int, width: int, size: int, out: Any
) -> None:
    record = RECORD.pack(MAGIC, ptr, rows, columns, height, width, size)
    if isinstance(out, int):
        ctypes.memmove(out, record, len(record))
    else:  # Triton 3.0 took a writable buffer.
        memoryview(out).cast("B")[: len(record)] = record


def fill_1d(ptr: int, length: int, block: int, size: int, out: Any) -> None:
    fill_2d(ptr, 1, length, 0, block, size, out)


def _from_record(argument: Any) -> Any:
    if not hasattr(argument, "tma_desc_cpu_ptr"):
        return argument
    record = ctypes.string_at(argument.tma_desc_cpu_ptr(), RECORD.size)
    magic, ptr, rows, columns, height, width, size = RECORD.unpack(record)
    if magic != MAGIC:
        what = "A descriptor that fill_1d_tma_descriptor or fill_2d_tma_descriptor did not fill"
        raise ValueError(_report.message(what, _catalog.HOST_DESCRIPTOR))
    rank = 2 if height else 1
    return make(ptr, [rows, columns][-rank:], [height, width][-rank:], size)


class _Records:
    """Turns arguments that have `tma_desc_cpu_ptr` into modern descriptors."""

    # Launches are searched only once the program has asked for a way to fill one.
    in_use = False

    def hand_out(self, fill: Callable[..., None], utils: Any) -> Callable[..., None]:
        self.in_use = True
        return fill

    @passes_through  # Triton refuses the arguments that it changes.
    def run(self, original: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self.in_use and any(hasattr(it, "tma_desc_cpu_ptr") for it in (*args, *kwargs.values())):
            if callable(kwargs["grid"]):
                # Autotuned kernels fill their descriptors in the grid function.
                defaults = {it.name: it.default for it in kernel.params if it.has_default}
                positional = dict(zip(kernel.arg_names, args, strict=False))
                kwargs["grid"] = kwargs["grid"](defaults | positional | kwargs)
            args = tuple(map(_from_record, args))
            kwargs = {name: _from_record(value) for name, value in kwargs.items()}
        return original(kernel, *args, **kwargs)


@dataclass
class _Hidden:
    """Keeps a descriptor from the interpreter's copying, which needs a whole tensor."""

    descriptor: Any


def _hide(argument: Any) -> Any:
    if not isinstance(getattr(argument, "base", None), _Address):
        return argument
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        raise RuntimeError("the interpreter cannot follow a descriptor's address into GPU memory")
    return _Hidden(argument)


def _install_in_interpreter(patch: Any) -> None:
    from triton.runtime import interpreter

    def call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return original(*map(_hide, args), **{name: _hide(it) for name, it in kwargs.items()})

    def convert(original: Callable[..., Any], argument: Any) -> Any:
        return original(argument.descriptor if isinstance(argument, _Hidden) else argument)

    patch.wrap(interpreter.GridExecutor, "__call__", call)
    patch.wrap(interpreter, "_implicit_cvt", convert)


def install(patch: Any) -> None:
    if "_experimental_descriptor_load" in vars(tl):
        return
    exports = {
        "TmaDescKernelParam": make,
        "create_1d_tma_descriptor": create_1d_tma_descriptor,
        "create_2d_tma_descriptor": create_2d_tma_descriptor,
    }
    _restore.module(patch, "triton.tools.experimental_descriptor", exports.get, tuple(exports))
    records = _Records()
    for name, fill in (("fill_1d_tma_descriptor", fill_1d), ("fill_2d_tma_descriptor", fill_2d)):
        read = functools.partial(records.hand_out, fill)
        patch.attribute(CudaUtils, name, _restore.Attribute(name, _catalog.HOST_DESCRIPTOR, read))
    patch.wrap(JITFunction, "run", records.run)
    if interpreting():
        _install_in_interpreter(patch)
