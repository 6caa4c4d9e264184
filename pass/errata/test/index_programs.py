"""Random kernels of index arithmetic, each with the values that it must store."""

import importlib.util
import random

import numpy as np
from cases import Case

SLOT, REACH = 1024, 1 << 14
#: In a short block a run has no second half, which takes the rules down other paths.
SIDES = 32, 2, 32, 4
TABLE = np.random.default_rng(0).integers(0, 64, 2 * REACH).astype(np.int32)
_BINARY = {
    "{} + {}": np.add,
    "{} - {}": np.subtract,
    "{} * {}": np.multiply,
    "{} ^ {}": np.bitwise_xor,
    "tl.minimum({}, {})": np.minimum,
    "tl.maximum({}, {})": np.maximum,
    "({} < {}).to(tl.int32)": np.less,
    "({} <= {}).to(tl.int32)": np.less_equal,
    "({} > {}).to(tl.int32)": np.greater,
    "({} >= {}).to(tl.int32)": np.greater_equal,
}


def _has_pattern(value):
    """Most operations destroy what there is to prove, so values that keep some are preferred."""
    steps = np.diff(value.reshape(-1, 2)) if value.shape[-1] > 1 else value
    return np.ptp(value) > 0 and (
        np.all(steps == 0) or np.all(steps == 1) or np.all(value % 2 == 0)
    )


class _Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.side = SIDES[seed % len(SIDES)]
        i = np.arange(self.side)
        self.values = {"i": i, "(i + 96)": i + 96, "(i + aligned)": i + 48, "(i * 16)": i * 16}
        self.values |= {"(i // 4)": i // 4, "(i // 8 * 16)": i // 8 * 16, "(i % 8)": i % 8}
        self.scalars = {"aligned": 48, "odd": 3, "4": 4, "8": 8, "16": 16, "64": 64}
        self.lines, self.stored = [], []

    def pick(self, like=None):
        pool = [each for each in self.values.items() if like is None or each[1].ndim == like.ndim]
        if like is not None and self.random.random() < 0.4:
            return self.random.choice(list(self.scalars.items()))
        return self.random.choice(pool[-6:] if self.random.random() < 0.5 else pool)

    def binary(self, x, a):
        y, b = self.pick(a)
        form = self.random.choice([*_BINARY, *["{} + {}"] * 4])
        return form.format(x, y), _BINARY[form](a, b)

    def divide(self, x, a):
        y, b = self.random.choice([*self.scalars.items(), self.pick(a)])
        if np.any(b == 0):
            return x, a
        if self.random.random() < 0.5:
            return f"{x} % {y}", np.fmod(a, b)
        return f"{x} // {y}", (a - np.fmod(a, b)) // b

    def shift(self, x, a):
        y, b = self.random.choice([("1", 1), ("2", 2), ("odd", 3), ("(odd - 2)", 1)])
        return (f"{x} << {y}", a << b) if self.random.random() < 0.5 else (f"{x} >> {y}", a >> b)

    def where(self, x, a):
        (y, b), (z, c) = self.pick(a), self.pick(a)
        if isinstance(c, int) or self.random.random() < 0.5:
            return f"tl.where({x} < {z}, {x}, {y})", np.where(a < c, a, b)
        return f"tl.where({z} % 3 == 0, {x}, {y})", np.where(c % 3 == 0, a, b)

    def narrow(self, x, a):
        kind = self.random.choice(["int8", "uint8", "int16"])
        return f"({x} + 96).to(tl.{kind}).to(tl.int32)", (a + 96).astype(kind)

    def view(self, x, a):
        if a.ndim == 1:
            return self.random.choice([(f"{x}[:, None]", a[:, None]), (f"{x}[None, :]", a[None])])
        return f"tl.trans({x})", a.T

    def grid(self, x, a):
        if a.ndim > 1:
            return f"tl.reshape({x}, [{a.size}]).reshape({a.shape[::-1]})", a.reshape(a.shape[::-1])
        return f"{x}[:, None] + i[None, :]", a[:, None] + np.arange(self.side)

    def probe(self, x, a):
        """Triton computes one quotient for each four that it takes to be equal."""
        if a.ndim == 1:
            x, a = f"{x}[:, None]", a[:, None]
        return f"({x} + i[None, :] + {REACH // 4}) // 4", (
            a + np.arange(self.side) + REACH // 4
        ) // 4

    def load(self, x, a):
        return f"tl.load(table + {REACH} + {x})", TABLE[REACH + a]

    def loop(self, x, a):
        y, b = self.pick(a)
        if np.broadcast(a, b).shape != a.shape:
            return x, a
        name = f"c{len(self.lines)}"
        self.lines += [f"{name} = {x}", "for _ in range(odd):", f"    {name} += {y}"]
        return name, a + 3 * b

    def step(self):
        makers = [self.binary, self.divide, self.where] * 2
        makers += [self.shift, self.narrow, self.view, self.grid, self.load, self.loop]
        text, value = self.random.choice(makers)(*self.pick())
        value = np.asarray(value, np.int64)
        if not (name := self.store(text, value)):
            return
        if self.random.random() < 0.6:
            self.store(*self.probe(name, value))
        if _has_pattern(value) or self.random.random() < 0.2:
            self.values[name] = value

    def store(self, text, value):
        if np.abs(value).max() >= REACH // 2:
            return None
        name = f"v{len(self.lines)}"
        side = self.side
        cells = {
            (side,): "i",
            (side, 1): "i[:, None]",
            (1, side): "i[None, :]",
            (side, side): f"i[:, None] * {side} + i[None, :]",
        }
        place = f"out + {SLOT * len(self.stored)} + ({cells[value.shape]})"
        self.lines += [f"{name} = {text}", f"tl.store({place}, {name})"]
        self.stored.append(value)
        return name


def make_case(seed, stores, folder):
    """A case that stores about `stores` values, one in each SLOT of `out`, and those values."""
    program = _Program(seed)
    while len(program.stored) < stores:
        program.step()
    head = ["import triton", "import triton.language as tl", "@triton.jit"]
    head += ["def kernel(out, table, aligned, odd):", f"    i = tl.arange(0, {program.side})"]
    path = folder / f"indices_{seed}.py"
    path.write_text("\n".join(head + [f"    {line}" for line in program.lines]) + "\n")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    want = np.zeros((len(program.stored), SLOT), np.int32)
    for slot, value in zip(want, program.stored):
        slot[: value.size] = value.ravel()
    return Case(path.stem, module.kernel, want.ravel(), (TABLE, 48, 3)), program.stored
