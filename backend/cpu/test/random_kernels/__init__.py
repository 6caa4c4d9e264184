"""Writes random kernels, and holds what the CPU back end makes of them against NumPy.

`python -m random_kernels FIRST_SEED COUNT` runs many, and prints each that fails.
"""

from .case import Case
from .products import Product

__all__ = ["Case", "Product"]
