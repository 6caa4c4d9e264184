"""Computes a kernel's results from its syntax tree with NumPy, and with no part of Triton."""

from .interpreter import Outcome, Type, run
from .values import Illegal

__all__ = ["Illegal", "Outcome", "Type", "run"]
