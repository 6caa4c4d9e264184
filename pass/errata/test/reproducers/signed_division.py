import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, table, shift, FORM: tl.constexpr):
    i = tl.arange(0, 2048)
    if FORM == "quotient":
        tl.store(out + i, (i + shift) // 4)
    elif FORM == "remainder":
        tl.store(out + i, tl.load(table + 16 + (i + shift) % 16))
    elif FORM == "matrix":
        column = tl.arange(0, 64)[None, :]
        row = tl.arange(0, 32)[:, None]
        tl.store(out + row * 64 + column, (column - row * 16).to(tl.int64) // 8)
    elif FORM == "carried":
        moving = i
        for _ in range(shift, 0, 512):
            moving -= 512
            tl.store(out + i, moving // 4)
    elif FORM == "wrapped":
        tl.store(out + i, i.to(tl.int8).to(tl.int32) // 4)
    elif FORM == "assumed":
        tl.assume(shift >= 0)
        tl.store(out + i, (i + shift) // 4)
    elif FORM == "negative-divisor":
        tl.store(out + i, ((tl.program_id(0) + 16) // shift * 2048 + i) // 4)
    elif FORM == "hashed":
        tl.store(out + i, ((tl.program_id(0) + 3) * 0x3C6EF370 + i) // 4)
    elif FORM == "negative-tiles":
        tl.store(out + i, ((tl.program_id(0) + 1) // tl.cdiv(shift, 8) * 2048 + i) // 4)
    elif FORM == "tiles-of-data":
        first = tl.load(table + 1) // tl.cdiv(shift, 8) * 2048
        tl.store(out + i, tl.load(table + 16 + (first + i) % 16))
    elif FORM == "first-trip":
        total = tl.zeros([2048], tl.int32)
        for tap in tl.range(-16, shift, num_stages=3):
            total += tl.load(table + 16 + (tap + i) % 16)
        tl.store(out + i, total)
    else:
        tiles = tl.cdiv(shift, 8)
        first = tl.program_id(0) // (4 * tiles) * 4
        at = (tl.program_id(0) // min(tiles - first, 4) * 2048 + i) % shift
        tl.store(out + i, tl.load(table + at))


def cases():
    i, table = np.arange(2048), np.arange(64, dtype=np.int32)
    for form, shift, want in [
        ("quotient", -1024, np.trunc((i - 1024) / 4)),
        ("remainder", -1024, 16 + np.fmod(i - 1024, 16)),
        ("matrix", 0, np.trunc((i % 64 - i // 64 * 16) / 8)),
        ("carried", -1024, np.trunc((i - 1024) / 4)),
        ("wrapped", 0, np.trunc(i.astype(np.int8) / 4)),
        ("negative-divisor", -16, np.trunc((i - 2048) / 4)),
        ("hashed", 0, np.trunc((i + 3 * 0x3C6EF370 - 2**32) / 4)),
        ("negative-tiles", -16, np.trunc((i - 2048) / 4)),
        ("tiles-of-data", -16, 16 + np.fmod(i - 2048, 16)),
        ("first-trip", -14, 32 + np.fmod(i - 16, 16) + np.fmod(i - 15, 16)),
        ("assumed", 1024, (i + 1024) // 4),
        ("grouped-tiles", 48, i % 48),
    ]:
        hit = shift <= 0
        yield Case(form, kernel, want.astype(np.int32), (table, shift), {"FORM": form}, hit=hit)
