from cases import Case, integers

from .sum_to_dot import kernel


def cases():
    a, b = integers(16, 16, low=2049, high=9000), integers(16, 16)
    yield Case("twelve-bits", kernel, a @ b, (a, b), {"K": 16, "AXIS": 1})
