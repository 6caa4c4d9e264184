import numpy as np
from cases import Case, integers
from reproducers.gather_long_index import kernel


def cases():
    for rows, width, hit in (1, 1024, True), (4, 1024, False), (1, 256, False):
        table = integers(rows, width, high=99)
        picks = integers(rows, 2, low=0, high=width, dtype=np.int32)
        want, sizes = np.take_along_axis(table, picks, 1), {"ROWS": rows, "N": 2, "WIDTH": width}
        yield Case(f"{rows}x{width}", kernel, want, (table, picks), sizes, hit=hit)
