import numpy as np
from cases import Case, integers

from .sum_to_dot import kernel


def cases():
    a, b = integers(2, 16, 16, dtype=np.float16)
    yield Case("float16", kernel, a @ b, (a, b), {"K": 16, "AXIS": 1})
