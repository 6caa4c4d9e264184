"""What the tests of the CPU's runtime share."""

import inspect

import numpy as np
import pytest
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft_cpu

both_modes = pytest.mark.parametrize("checked", [False, True], ids=["unchecked", "checked"])


@pytest.fixture
def on_cpu():
    with triton_graft_cpu.active():
        yield


def line(kernel, mark):
    """The "file:line" of the kernel's one line that ends in the comment `mark`."""
    lines, first = inspect.getsourcelines(kernel.fn)
    (offset,) = (i for i, text in enumerate(lines) if text.endswith(f"# {mark}\n"))
    return f"{inspect.getsourcefile(kernel.fn)}:{first + offset}"


def descriptor(array, block, **options):
    strides = [stride // array.itemsize for stride in array.strides]
    return TensorDescriptor(array, list(array.shape), strides, list(block), **options)


def numbers(shape, dtype, seed=0):
    """Small integers, whose sums and products every type holds exactly."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)
