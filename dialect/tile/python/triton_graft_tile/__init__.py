"""Slices, concatenation and roll for blocks. Importing this also extends `x[...]` in kernels."""

from ._ops import concat, extension, pad, roll, slice, update

__all__ = ["concat", "extension", "pad", "roll", "slice", "update"]
