"""What a launch needs, in a worker and in a script alike. Scripts get a copy of these functions."""

from typing import Any

import numpy as np
import triton


def random_values(size: int, seed: int, low: int = 0, high: int = 0, choices: Any = ()) -> Any:
    generator = np.random.RandomState(seed)
    if choices:
        return np.array(choices, float)[generator.randint(0, len(choices), size)]
    return generator.randint(low, high + 1, size)


def to_device(array: Any, device: str) -> Any:
    if device == "cpu":  # For a back end that takes NumPy's arrays.
        block = np.zeros(array.nbytes + 64, np.uint8)
        aligned = block[-block.ctypes.data % 64 :][: array.nbytes].view(array.dtype)
        aligned[:] = array
        return aligned
    import torch

    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=device))
    return torch.from_numpy(array.view(np.uint8)).to(device).view(getattr(torch, array.dtype.name))


def to_host(tensor: Any, dtype: Any) -> Any:
    if isinstance(tensor, np.ndarray):
        return tensor
    import torch

    return tensor.view(torch.uint8).cpu().numpy().view(dtype)


def difference(name: str, actual: Any, expected: Any) -> str:
    actual, expected = actual.astype(float), np.array(expected).astype(float)
    wrong = np.flatnonzero((actual != expected) & ~(np.isnan(actual) & np.isnan(expected)))
    if not len(wrong):
        return ""
    first = f"{name}[{wrong[0]}] is {actual[wrong[0]]:.12g}, not {expected[wrong[0]]:.12g}"
    return f"{first} ({len(wrong)} of {len(actual)} elements differ)"
