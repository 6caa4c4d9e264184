import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, table, picks, ROWS: tl.constexpr, N: tl.constexpr, WIDTH: tl.constexpr):
    row = tl.arange(0, ROWS)[:, None]
    cell = row * N + tl.arange(0, N)[None, :]
    values = tl.load(table + row * WIDTH + tl.arange(0, WIDTH)[None, :])
    tl.store(out + cell, tl.gather(values, tl.load(picks + cell), 1))


def cases():
    for rows, width, n, hit in (
        (2, 32, 64, True),
        (1, 4, 256, True),
        (4, 32, 256, False),
        (2, 8, 16, False),
    ):
        table = integers(rows, width, high=99)
        picks = integers(rows, n, low=0, high=width, dtype=np.int32)
        want = np.take_along_axis(table, picks, 1)
        yield Case(
            f"{rows}x{width}-by-{n}",
            kernel,
            want,
            (table, picks),
            {"ROWS": rows, "N": n, "WIDTH": width},
            hit=hit,
        )
