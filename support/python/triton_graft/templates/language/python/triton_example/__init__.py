"""Evaluates polynomials in kernels."""

import triton.language as tl

import triton_graft
from triton_graft.language import Builder, builtin

# Registering puts this package's source in the cache key, so that an edit recompiles kernels.
extension = triton_graft.register("example", __name__)


@builtin
def polynomial(builder: Builder, x: tl.tensor, coefficients: tuple[float, ...]) -> tl.tensor:
    """`coefficients[0] + coefficients[1] * x + ...`, by Horner's rule."""
    if len(coefficients) < 2:
        raise ValueError("a polynomial needs at least two coefficients")
    result = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        result = builder.call(tl.fma, x, result, coefficient)
    return result
