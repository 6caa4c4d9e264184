import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def either(out, src, starts):
    start, i = tl.load(starts), tl.arange(0, 512)
    if start % 16 == 0:
        tl.store(out + i, tl.load(src + tl.multiple_of(start, 16) + i))
    else:
        tl.store(out + i, tl.load(src + start + i) + 1)


@triton.jit
def after_a_return(out, src, starts):
    start, i = tl.load(starts), tl.arange(0, 512)
    cells = src + start + i
    if start % 16 != 0:
        tl.store(out + i, tl.load(cells) + 1)
        return
    tl.multiple_of(cells, 16)
    tl.store(out + i, tl.load(cells))


@triton.jit
def only_there(out, src, starts):
    start, i = tl.load(starts), tl.arange(0, 512)
    if tl.program_id(0) == 0:
        tl.store(out + i, tl.load(src + tl.multiple_of(start, 16) + i))


@triton.jit
def halves(out, spans):
    row, column = tl.arange(0, 16), tl.arange(0, 64)[None, :]
    start, length = tl.split(tl.load(spans + 2 * row[:, None] + tl.arange(0, 2)[None, :]))
    tl.store(out + tl.multiple_of(start, 16)[:, None] + column, 1, column < length[:, None])


@triton.jit
def no_trips(out, lengths, aligned_rows, IS_WHILE: tl.constexpr):
    i, length = tl.arange(0, 512), tl.load(lengths)
    if IS_WHILE:
        while aligned_rows > 0:
            tl.store(out + 512 * aligned_rows + i, 2, i < tl.multiple_of(length, 16))
            aligned_rows -= 1
    else:
        for row in range(aligned_rows):
            tl.store(out + 512 * (row + 1) + i, 2, i < tl.multiple_of(length, 16))
    tl.store(out + i, 1, i < length)


def cases():
    want = (np.arange(512) < 101).astype(np.int32)
    for name in "for", "while":
        yield Case(name, no_trips, want, (np.int32([101]), 0), {"IS_WHILE": name == "while"})
    spans = np.arange(16, dtype=np.int32)[:, None] * np.int32([64, 3])
    yield Case("halves", halves, (np.arange(64) < spans[:, 1:]).astype(np.int32), (spans,))
    x = np.arange(1024, dtype=np.int32)
    for kernel in either, after_a_return:
        for start in 3, 16:
            name = f"{kernel.__name__.replace('_', '-')}-{start}"
            yield Case(name, kernel, x[start:][:512] + (start == 3), (x, x[start:]))
    yield Case("only-there", only_there, x[16:528], (x, x[16:]), hit=False)
