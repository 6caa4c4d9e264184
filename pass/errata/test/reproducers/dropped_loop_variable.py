import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, rounds, FORM: tl.constexpr):
    flat = tl.arange(0, 1024)
    length, total = 1, tl.zeros([1024], tl.int32)
    for _ in range(rounds):
        if FORM == "start":
            for first in range(length - 1, 64, 64):
                total += (first + flat) // 4
        else:
            for j in range(length):
                total += j + (length if FORM == "also-read" else 1)
        length += 1
    tl.store(out + flat, total)


@triton.jit
def stepping(out, rounds):
    step = 1
    for _ in range(rounds):
        place = 0
        while place < 8:
            tl.atomic_add(out + place, 1)
            place += step
        step += 1


def cases():
    flat = np.arange(1024, dtype=np.int32)
    for form, want in {
        "end": 0 * flat + 1 + 3 + 6,
        "start": sum((first + flat) // 4 for first in range(3)),
        "also-read": 0 * flat + 1 + 5 + 12,
    }.items():
        yield Case(form, kernel, want, (3,), {"FORM": form}, hit=form != "also-read")
    yield Case("while", stepping, np.int32([3, 1, 2, 2, 2, 1, 3, 1]), (3,))
