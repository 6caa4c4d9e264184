"""Kernels of many short chains of arithmetic and conversions, where ptxas's peepholes are."""

from .. import model
from ..case import TYPES, bits
from . import accesses, expressions
from .draft import Abandoned, Draft

_CHAINS = 12


def write(draft: Draft) -> None:
    """Keeps each chain that is legal, since few kernels would have only such."""
    draft.set_taste({each: each in expressions.ELEMENTWISE for each in expressions.PRODUCTIONS})
    draft.set_taste({each: 3 if bits(each) < 32 else 0.3 for each in TYPES})
    draft.set_taste({"descriptors": 0, "block pointers": 0})
    shape = (draft.dim(draft.options["num_warps"] * draft.warp_size << draft.random.randint(0, 3)),)
    for _ in range(_CHAINS):
        kept, dtype = list(draft.lines), draft.dtype(TYPES)
        draft.scope, draft.fuel = [], draft.random.randint(2, 5)
        try:
            accesses.store(draft, expressions.value(draft, dtype, shape, 1), dtype, shape)
            model.run(draft.finish())
        except (Abandoned, model.Illegal):
            draft.lines = kept
