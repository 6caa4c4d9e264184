"""Random index programs, held against Python's exact integers.

`GRAFT_WIDEN_SEEDS=500` tries more of them.
"""

import importlib.util
import os
import random

import pytest
from offsets import LANES, offsets_of

import triton_graft_widen  # noqa: F401

HEAD = """
import triton
import triton.language as tl

@triton.jit(noinline=True)
def helper(x, y):
    return x * y + 1

@triton.jit
def offset(i, a, b, Data):
    pid, lanes, data = tl.program_id(0), tl.arange(0, 8), tl.load(Data + i)
"""
STEPS = 14


class Program:
    """Each variable is a name and its exact value in every lane. None is negative."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.a = self.random.choice([2**27, 2**30 + 7, 2**31 - 1, 77])
        self.b = self.random.choice([3, 64, 50257])
        self.data = [self.random.randrange(2 ** self.random.choice([4, 20, 31])) for _ in range(32)]
        self.lines = []
        self.known = {
            "i": list(range(32)),
            "lanes": [i % LANES for i in range(32)],
            "data": self.data,
        }
        self.scalars = {"a": [self.a] * 32, "b": [self.b] * 32, "pid": [i // 8 for i in range(32)]}
        while len(self.lines) < STEPS:
            self.step()
        # Each is added to the address, which shows that it is no hash.
        self.lines.append(f"return {' + '.join(self.known)}")
        self.expected = [sum(column) for column in zip(*self.known.values())]

    def step(self):
        choose, name = self.random.choice, f"v{len(self.known)}"
        names = list(self.known)
        x, y, s = choose(names[-3:]), choose(names), choose(list(self.scalars))
        factor, shift, trips = choose([3, 128, 65536, 2**30]), choose([1, 5, 20]), choose([2, 5])
        loop = f"{name} = {x}\n    for k in range(b, b + {trips}):\n        {name} += "
        forms = {
            f"{x} + {y}": lambda x, y, s: x + y,
            f"{x} * {s}": lambda x, y, s: x * s,
            f"{x} * {y}": lambda x, y, s: x * y,
            f"{x} * {factor} + {s}": lambda x, y, s: x * factor + s,
            f"{x} << {shift}": lambda x, y, s: x << shift,
            f"{x} >> {shift}": lambda x, y, s: x >> shift,
            f"{x} // b": lambda x, y, s: x // self.b,
            f"{x} % ({y} + 1)": lambda x, y, s: x % (y + 1),
            f"{x} & -8": lambda x, y, s: x & -8,
            f"{x} & {y}": lambda x, y, s: x & y,
            f"{x} | {y}": lambda x, y, s: x | y,
            f"{x} ^ {y}": lambda x, y, s: x ^ y,
            f"tl.abs({x} - {y})": lambda x, y, s: abs(x - y),
            f"tl.cdiv({x}, 64)": lambda x, y, s: -(-x // 64),
            f"tl.minimum({x}, {y})": lambda x, y, s: min(x, y),
            f"tl.maximum({x} - {s}, 0)": lambda x, y, s: max(x - s, 0),
            f"tl.where({x} < {y}, {x}, {s})": lambda x, y, s: x if x < y else s,
            f"({x}.to(tl.uint32) // 2 * 7).to(tl.int32)": lambda x, y, s: x // 2 * 7,
            f"{x} + helper({s}, a)": lambda x, y, s: x + s * self.a + 1,
            f"{x} if {s} * a > b else {y}": lambda x, y, s: x if s * self.a > self.b else y,
            f"{loop}{y}": lambda x, y, s: x + trips * y,
            f"{loop}(k - b) * {s}": lambda x, y, s: x + sum(range(trips)) * s,
        }
        text, formula = choose(list(forms.items()))
        values = list(map(formula, self.known[x], self.known[y], self.scalars[s]))
        if max(values) < 2**52:
            self.lines.append(text if "\n" in text else f"{name} = {text}")
            self.known[name] = values


@pytest.mark.filterwarnings("error::triton_graft.GraftWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAFT_WIDEN_SEEDS", "20"))))
def test_a_random_offset_has_its_exact_value(seed, tmp_path):
    program = Program(seed)
    path = tmp_path / f"program_{seed}.py"
    path.write_text(HEAD + "".join(f"    {line}\n" for line in program.lines))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    found = offsets_of(module.offset, program.a, program.b, program.data)
    assert found == program.expected, path.read_text()
