import numpy as np
import triton
import triton.language as tl
from cases import Case

COUNT = tl.constexpr("red.global.add.u32 [$1], 1; mov.u32 $0, 0;")
FETCH = tl.constexpr("atom.acq_rel.gpu.global.add.u32 $0, [$1], 1;")
PAIR = tl.constexpr("atom.global.add.f32 $0, [$2], $4; atom.global.add.f32 $1, [$3], $5;")


@triton.jit
def kernel(out, N: tl.constexpr):
    tl.inline_asm_elementwise(COUNT, "=r,l", [out + tl.arange(0, N)], tl.int32, False, 1)


@triton.jit
def ticket(out):
    """Every thread needs the one result."""
    number = tl.inline_asm_elementwise(FETCH, "=r,l,~{memory}", [out], tl.int32, False, 1)
    tl.store(out + 1 + tl.arange(0, 256), tl.arange(0, 256) + number)


@triton.jit
def pairs(out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    cell = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    at, step = (out + cell).to(tl.int64), tl.load(out + ROWS * COLUMNS + cell)
    old = tl.inline_asm_elementwise(PAIR, "=f,=f,l,l,f,f", [at, step], tl.float32, False, 2)
    tl.store(out + ROWS * COLUMNS + cell, -2 * old)


@triton.jit
def row_sums(out, src):
    """A reduction leaves each sum with all the threads of its row."""
    rows = tl.arange(0, 256)
    sums = tl.sum(tl.load(src + rows[:, None] * 32 + tl.arange(0, 32)[None, :]), 1)
    add: tl.constexpr = "red.global.add.u32 [$1], $2; mov.u32 $0, 0;"
    tl.inline_asm_elementwise(add, "=r,l,r", [out + rows, sums], tl.int32, False, 1)


@triton.jit
def first_thread(out):
    if tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, True, 1) == 0:
        tl.inline_asm_elementwise(COUNT, "=r,l", [out], tl.int32, False, 1)


def cases():
    for n in 1, 16, 64, 128:
        yield Case(
            f"{n}-elements", kernel, np.ones(n, np.int32), (), {"N": n}, hit=n < 128, on_cpu=False
        )
    want = np.array([8, *range(7, 263)], np.int32)
    yield Case("scalar", ticket, want, on_cpu=False, initial=np.full(257, 7, np.int32))
    for rows, columns in (1, 2), (4, 8), (16, 8):
        old, step = np.arange(1, 2 * rows * columns + 1, dtype=np.float32).reshape(2, -1)
        yield Case(
            f"packed-{rows}x{columns}",
            pairs,
            np.concatenate([old + step, -2 * old]),
            constants={"ROWS": rows, "COLUMNS": columns},
            options={"num_warps": 8},
            on_cpu=False,
            initial=np.concatenate([old, step]),
        )
    table = np.arange(256 * 32, dtype=np.int32).reshape(256, 32)
    yield Case("row-sums", row_sums, table.sum(1, np.int32), (table,), on_cpu=False)
    yield Case("own-test", first_thread, np.ones(1, np.int32), hit=False, on_cpu=False)
