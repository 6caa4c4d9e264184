"""Random loops and branches over scalars, held against what Python makes of the same source."""

import os
import random
import runpy

import numpy as np
import pytest
import triton
import triton.language as tl

from triton_graft import features

VARIABLES = "a", "b", "i", "j"
KERNEL = """\
import triton
import triton.language as tl


def plain(n, m):
{body}
    return a, b, i, j, seen


jitted = triton.jit(plain)


@triton.jit
def kernel(out, n, m):
    results = jitted(n, m)
    for place in tl.static_range(5):
        tl.store(out + place, results[place])
"""


def statements(chance, depth):
    def value():
        return chance.choice([*VARIABLES, "n", "m"])

    def bound():
        return chance.choice([f"({value()} & 3)", f"(({value()} & 7) - 2)", "3", "m"])

    for _ in range(chance.randint(1, 3)):
        target, counter = chance.choice(VARIABLES), chance.choice("iijja")
        kind = chance.choice(["copy", "swap", "sum", "see"] + ["for", "for", "if", "while"] * depth)
        if kind == "copy":
            yield f"{target} = {value()}"
        elif kind == "swap":
            yield "{0}, {1} = {1}, {0}".format(*chance.sample(VARIABLES, 2))
        elif kind == "sum":
            yield f"{chance.choice([target, 'n'])} += {value()} & 15"
        elif kind == "see":
            yield f"seen = (seen * 3 + {value()}) & 65535"
        else:
            step = chance.choice(["1", "2", "-1", f"({value()} & 2) - 1"])
            bounds = chance.choice([bound(), f"{bound()}, {bound()}, {step}"])
            yield from {
                "for": [f"for {counter} in range({bounds}):"],
                "if": [f"if {value()} & 1:"],
                "while": [f"w{depth} = seen & 3", f"while w{depth}:", f"    w{depth} -= 1"],
            }[kind]
            yield from (f"    {each}" for each in statements(chance, depth - 1))


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAFT_ERRATA_SEEDS", "8"))))
def test_a_kernel_means_what_python_does(tmp_path, seed):
    chance = random.Random(seed)
    lines = ["a = 5", "b = a", "i = -1", "j = b", "seen = 0"]
    lines += [line for _ in range(3) for line in statements(chance, 3)]
    (path := tmp_path / "program.py").write_text(
        KERNEL.format(body="\n".join(f"    {each}" for each in lines))
    )
    program = runpy.run_path(str(path))
    # An argument of 1 is compiled as a constant.
    for n, m in (1, 3), (6, 2), (7, 0):
        program["kernel"][(1,)](out := np.zeros(5, np.int32), n, m)
        assert tuple(out) == program["plain"](n, m), path.read_text()


@triton.jit
def counts_down_beside_a_block_pointer(out, n, step):
    at = tl.make_block_ptr(out, [8], [1], [0], [2], [0])
    while n > 0:
        tl.store(at, tl.full([2], 1, tl.int32))
        at, n = tl.advance(at, [2]), n - 1
    for i in range(7, 3, step):
        tl.store(out + i, i)


@pytest.mark.only_if(features.has("block_pointer_ops"), reason="this Triton has no such ops")
def test_one_cure_does_not_hide_another_fault():
    out = np.zeros(8, np.int32)
    counts_down_beside_a_block_pointer[(1,)](out, 2, -2)
    assert out.tolist() == [1, 1, 1, 1, 0, 5, 0, 7]
