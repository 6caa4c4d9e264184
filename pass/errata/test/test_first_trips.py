"""Random addresses in pipelined loops. Triton copies the first trips, and knows more of those."""

import os
import random
import runpy

import numpy as np
import pytest
from cases import Case, integers, same

SEEDS = range(int(os.environ.get("ERRATA_TRIP_SEEDS", "40")))
REACH, TRIPS = 1 << 14, 5
KERNEL = """\
import triton
import triton.language as tl


@triton.jit
def kernel(out, table, aligned, count):
    i, j = tl.arange(0, {rows}), tl.arange(0, 64)
    moving = {moving}
    for trip in tl.range({first}, {first} + count * {step}, {step}, num_stages={stages}):
        tile = tl.load(table + {reach} + {address}, {mask}, 0)
        cells = (trip - ({first})) // {step} * {rows} * 64 + i[:, None] * 64 + j[None, :]
        tl.store(out + cells, tile + tl.load(table + cells))
        moving += 1
"""


class Index(np.ndarray):
    """Divides as Triton does."""

    def __mod__(self, other):
        return np.fmod(self, other)

    def __floordiv__(self, other):
        return np.floor_divide(self - self % other, other)


class Language:
    minimum, maximum = np.minimum, np.maximum

    @staticmethod
    def where(*operands):
        return np.where(*operands).view(Index)


def random_index(chance, line, depth):
    """`line` is the name of the range along one dimension."""
    number = chance.choice([1, 2, 3, 4, 8, 15, 16])
    if depth == 0:
        leaves = [line, f"(trip + {line})", f"(trip - {line})", f"(trip + {number} - {line})"]
        leaves += [f"({line} * (trip + 1))", f"({line} + trip - {number})", f"(aligned - {line})"]
        return chance.choice(leaves + ["moving", "(16 - moving)"] * (line == "i"))
    x, y = (random_index(chance, line, chance.randrange(depth)) for _ in "xy")
    power = chance.choice([2, 4, 8])
    forms = [f"{x} + {y}", f"{x} - {y}", f"{x} * {number}", f"{x} // {power}", f"{x} % {power}"]
    forms += [f"tl.maximum({x}, {y})", f"tl.minimum({x}, {y})", f"{x} << (trip & 1)"]
    forms += [f"tl.where(trip == 0, {x}, {y})", f"tl.where({line} < {number}, {x}, {y})"]
    return f"({chance.choice(forms)})"


def random_case(seed, folder):
    chance = random.Random(seed)
    rows, step = chance.choice([16, 32]), chance.choice([1, 1, 1, 2, 3])
    first, moving = chance.choice([0, 0, 1, -1, -4, -16]), chance.choice(["i", "i + 3", "i - 8"])
    along = chance.choice(["j", "j", "j", random_index(chance, "j", 1)])
    address = f"{random_index(chance, 'i', chance.choice([0, 0, 1, 1, 2]))}[:, None]"
    address += f" + {along}[None, :]"
    address = chance.choice([f"({address})"] * 4 + [f"({address}) // 4", f"({address}) % 16"])
    mask = chance.choice(
        ["j[None, :] < 64"] * 4 + [f"{random_index(chance, 'i', 1)}[:, None] + j[None, :] < 32"]
    )

    table = integers(2 * REACH, high=1000, dtype=chance.choice([np.int32, np.float32, np.float16]))
    want = table[: TRIPS * rows * 64].reshape(TRIPS, rows, 64).copy()
    i, j = np.arange(rows).view(Index), np.arange(64).view(Index)
    for count, tile in enumerate(want):
        names = {"i": i, "j": j, "aligned": 48, "trip": first + count * step, "tl": Language}
        names["moving"] = eval(moving, names) + count
        tile += np.where(eval(mask, names), table[REACH + eval(address, names)], 0)

    text = {"rows": rows, "first": first, "step": step, "stages": chance.choice([2, 3, 4])}
    source = KERNEL.format(moving=moving, address=address, mask=mask, reach=REACH, **text)
    (folder / "kernel.py").write_text(source)
    kernel = runpy.run_path(folder / "kernel.py")["kernel"]
    return Case(source, kernel, want.ravel(), (table, 48, TRIPS))


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_the_expected_values_are_those_of_the_cpu(seed, tmp_path):
    case = random_case(seed, tmp_path)
    assert same(case.run_on_cpu(), case.want), case.name


@pytest.mark.gpu
@pytest.mark.parametrize("seed", SEEDS)
def test_values_on_the_gpu(seed, tmp_path):
    case = random_case(seed, tmp_path)
    assert same(case.run_on_gpu(), case.want), case.name
