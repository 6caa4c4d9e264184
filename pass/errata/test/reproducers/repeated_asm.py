import numpy as np
from cases import RELEASE, Case

from .replicated_asm import pairs


def cases():
    constants, before = {"ROWS": 2, "COLUMNS": 1}, np.array([1, 2, 3, 4], np.float32)
    want = np.array([4, 6, -2, -4], np.float32)
    # From 3.9 Triton converts this one by choice.
    if RELEASE < (3, 9):
        options = {"num_warps": 8}
        yield Case("column", pairs, want, (), constants, options, on_cpu=False, initial=before)
