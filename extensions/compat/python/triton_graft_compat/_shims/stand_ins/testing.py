"""The comparisons of Triton 2.0's `triton.testing`."""

from typing import Any

__all__ = ["allclose", "assert_almost_equal"]


def allclose(x: Any, y: Any, tol: float = 1e-2) -> bool:
    """Whether the largest difference is within `tol` of the largest value. Integers must match."""
    if (x.dtype, x.shape) != (y.dtype, y.shape):
        raise RuntimeError(f"cannot compare {x.dtype} {x.shape} with {y.dtype} {y.shape}")
    if not x.is_floating_point():
        return bool(x.equal(y))
    return bool((x - y).abs().max() <= tol * x.max().maximum(y.max()).abs())


def assert_almost_equal(x: Any, y: Any, decimal: int = 2, err_msg: str = "") -> None:
    import numpy as np

    arrays = (it.detach().cpu().double() if hasattr(it, "detach") else it for it in (x, y))
    actual, expected = map(np.asarray, arrays)
    np.testing.assert_array_almost_equal(actual, expected, decimal, err_msg)
