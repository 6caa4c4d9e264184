"""Pieces of the tests' kernels. Every array is contiguous."""

import math

import numpy as np
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft_tlx as tlx
from triton_graft.language import builtin


@builtin
def offsets(builder, shape):
    """As a kernel would write them, so that Triton sees the runs along the last axis."""
    total = builder.tensor(0)
    for axis, extent in enumerate(shape):
        along = builder.call(tl.arange, 0, extent)
        others = [each for each in range(len(shape)) if each != axis]
        along = builder.call(tl.expand_dims, along, others)
        total = builder.call(
            total.__add__, builder.call(along.__mul__, math.prod(shape[axis + 1 :]))
        )
    return total


@triton.jit
def load(X, SHAPE: tl.constexpr):
    return tl.load(X + offsets(SHAPE))


@triton.jit
def store(X, block):
    tl.store(X + offsets(block.shape), block)


@triton.jit
def fetch(desc, buffer, barrier, row, column, BYTES: tl.constexpr):
    tlx.barrier_expect_bytes(barrier, BYTES)
    tlx.async_descriptor_load(desc, buffer, [row, column], barrier)


@triton.jit
def in_buffer(X, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    view = tlx.local_alloc((ROWS, COLUMNS), tlx.dtype_of(X), 1)[0]
    tlx.local_store(view, load(X, (ROWS, COLUMNS)))
    return view


def f32(array):
    return array.astype(np.float32)


def describe(array, block):
    shape = list(array.shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return TensorDescriptor(array, shape, strides, list(block))
