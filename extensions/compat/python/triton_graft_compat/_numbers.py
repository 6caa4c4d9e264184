"""Which Python numbers a type of Triton's can hold."""

import math
import sys
from typing import Any


def fits(number: float, dtype: Any) -> bool:
    """Whether the type holds the number exactly."""
    if dtype.is_int():
        return isinstance(number, int) and (
            dtype.get_int_min_value() <= number <= dtype.get_int_max_value()
        )
    if isinstance(number, int) and abs(number) > sys.float_info.max:
        return False
    if number == 0 or not math.isfinite(number):
        return True
    fraction, exponent = math.frexp(number)
    is_normal = 1 - dtype.exponent_bias < exponent <= dtype.exponent_bias + 1
    return bool(is_normal and math.ldexp(fraction, dtype.fp_mantissa_width + 1).is_integer())
