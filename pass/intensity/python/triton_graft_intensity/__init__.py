"""How much work a launch does, and how near the hardware's limit it runs."""

from ._formulas import formulas
from ._measure import Launch, measure
from ._model import extension
from ._prune import prune

__all__ = ["Launch", "extension", "formulas", "measure", "prune"]
