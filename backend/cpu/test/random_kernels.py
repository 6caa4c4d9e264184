"""Writes random kernels, and compares the optimised paths with the general one and with NumPy.

`python random_kernels.py FIRST_SEED COUNT` runs many, and prints the source of each that fails.

Every value is a small whole number, so floats are exact in any order of summation.
"""

import contextlib
import dataclasses
import random
import sys

import numpy as np
import numpy_triton
from elementwise import define_kernel

import triton_graft_cpu  # noqa: F401

PROGRAMS = 3
INPUT_SIZE = 2**17
#: Each program has this many elements of the output to itself, in four slots.
REGION = 2**16
LIMIT = 15
MODES = {"optimised": {}, "general": {"cpu_general": True}, "checked": {"cpu_check": True}}


@dataclasses.dataclass(frozen=True)
class Value:
    """A block of rank 2, whose elements are at most LIMIT in magnitude."""

    name: str
    shape: tuple[int, int]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.dtype = self.pick(["float32", "float32", "int32", "int64"])
        self.sizes = [self.pick([2, 4, 8, 16, 16, 32, 64]) for _ in range(2)]
        self.lines, self.values, self.depth = [], [], 1
        #: Scalars that are never negative.
        self.scalars = ["pid", "n0", "n1", "3"]

    def emit(self, line):
        self.lines.append("    " * self.depth + line)

    def fresh_name(self):
        return f"v{len(self.lines)}"

    def define(self, expression, shape):
        value = Value(self.fresh_name(), shape)
        self.emit(f"{value.name} = tl.cast({expression}, tl.{self.dtype})")
        self.values.append(value)
        return value

    def bounded(self, expression):
        """Folds a result back into range. Clamping would make most sums alike."""
        return f"tl.abs(tl.cast({expression}, tl.int32)) % {2 * LIMIT + 1} - {LIMIT}"

    def shape(self):
        return self.pick([*self.sizes * 3, 1]), self.pick([*self.sizes * 3, 1])

    def any_value(self):
        return self.pick(self.values[-4:] + self.values) if self.values else self.load()

    def value_like(self, shape):
        fits = [v for v in self.values if all(a in (1, b) for a, b in zip(v.shape, shape))]
        return self.pick(fits) if fits and self.random.random() < 0.7 else self.load(shape)

    def axes(self, shape):
        return f"tl.arange(0, {shape[0]})[:, None]", f"tl.arange(0, {shape[1]})[None, :]"

    def index(self, i):
        """An expression of `i`, from 0 to 200."""
        s = self.pick(self.scalars)
        plain = [i, f"({i} + {s})", f"(pid * 16 + {i})", f"tl.cast({i}, tl.int64)"]
        awkward = [
            f"(70 - {i})",
            f"(({i} + {s}) % (n0 + 1))",
            f"({i} // 2)",
            f"(({i} + {self.pick([s, '0', '32'])}) // {self.pick([2, 4, 8, 16, 32, '(n0 + 16)'])})",
            f"(({i} + {self.pick([s, '0', '32'])}) % {self.pick([8, 16, 32])})",
            f"({i} % 4)",
            f"({i} ^ 1)",
            f"({i} * {i} % 7)",
            f"tl.minimum({i}, {s})",
            f"tl.load(ids + {i})",
        ]
        return self.pick(plain * 3 + awkward)

    def condition(self, shape):
        i, j = self.axes(shape)
        k, s = self.pick([i, j]), self.pick(self.scalars)
        relation = self.pick(["<", "<", "<", "<=", ">", ">=", "==", "!="])
        sides = [(k, s), (k, "n1"), (s, k), (self.index(k), s), (f"{k} + {s}", "n0"), (i, j)]
        sides += [(f"{i} + {j}", s), (f"2 * {k}", f"{s} - pid"), (f"{s} - {k}", "4"), ("pid", "1")]
        return "({1} {0} {2})".format(relation, *self.pick(sides))

    def mask(self, shape):
        terms = [self.condition(shape) for _ in range(self.pick([1, 1, 2, 3]))]
        return self.pick([" & ", " & ", " | "]).join(terms)

    def input_pointer(self, shape):
        i, j = map(self.index, self.axes(shape))
        outer, inner = (
            self.pick(["s0", "64", "-65", "0"]),
            self.pick(["1", "1", "1", "s1", "2", "-1"]),
        )
        if self.random.random() < 0.25:
            outer, inner = inner, outer
        return f"x + {INPUT_SIZE // 2} + {i} * {outer} + {j} * {inner}"

    def output_pointer(self, shape):
        """No two lanes share an address, but separate accesses may overlap."""
        i, j = self.axes(shape)
        rows, columns = shape
        layouts = [f"{i} * {columns} + {j}", f"{i} * ({columns} + n0) + {j}", f"{i} + {j} * {rows}"]
        layouts += [f"{i} * {2 * columns} + {j} * 2", f"{i} * {columns} + ({columns - 1} - {j})"]
        start = self.random.randrange(4) * REGION // 4 + self.pick([0, 0, 1, 5])
        return f"out + pid * {REGION} + {start} + ({self.pick(layouts)})"

    def masked_load(self, pointer, shape):
        masking = f", mask={self.mask(shape)}, other={self.pick([0, 0, -3])}"
        return self.define(f"tl.load({pointer}{self.pick([masking, masking, ''])})", shape)

    def shared_index(self):
        """One line of indices serves a line, a block and arithmetic, as a group's number does."""
        shape, axis = self.shape(), self.pick([0, 1])
        index, line = self.fresh_name() + "i", self.fresh_name() + "l"
        division = f"{self.pick(['//', '%'])} {self.pick(['(n0 + 1)', '(n1 + 2)', '9'])}"
        self.emit(f"{index} = {self.index(f'tl.arange(0, {shape[axis]})')} {division}")
        loaded = f"tl.load(x + {index}, mask={index} < {self.pick(self.scalars)}, other=1)"
        self.emit(f"{line} = {self.bounded(self.pick([loaded, f'tl.load(x + {index})']))}")
        spread = ["[:, None]", "[None, :]"][axis]
        pointer = f"x + {index}{spread} * {self.pick(['1', '64'])} + {self.axes(shape)[1 - axis]}"
        block = self.masked_load(pointer, shape)
        extra = self.pick(["0", index + spread])
        self.define(self.bounded(f"{block.name} * {line}{spread} + {extra}"), shape)

    def flat(self):
        """A flat index taken apart, as in the kernels for `cat`, `pad` and `permute`."""
        shape = self.pick([(1, 64), (1, 256), (1, 1024), (2, 128), (256, 1)])
        name = self.fresh_name()
        i, column, row = name + "i", name + "c", name + "r"
        lanes = self.axes(shape)[shape[1] > 1]
        if self.random.random() < 0.2:
            lanes = f"tl.cast({lanes}, tl.{self.pick(['int64', 'int16'])})"
        self.emit(
            f"{i} = {self.pick(['0', 'pid * 100', 'n1', '-n1'])} + {lanes} * {self.pick('1112')}"
        )
        period = self.pick(["(n0 + 1)", "(n1 + 20)", "s0", "24", "50", "2", "16", "128"])
        self.emit(f"{column}, {row} = {i} % {period}, {i} // {period}")
        parts = [i, column, column, row, f"({row} % 3)", f"({column} // 2)", f"({i} // 90)"]
        parts += [f"(({column} - 5) % (n1 + 9))", f"tl.load(ids + ({row} & 63))"]
        zeros = f"tl.zeros({shape}, tl.int32)"

        def mask():
            limits = ["0", "3", "n0", "n1", "40", "200"]
            terms = [
                f"({self.pick(parts)} {self.pick(['<', '>='])} {self.pick(limits)})"
                for _ in range(self.pick([1, 2, 3]))
            ]
            return self.pick(["", ", mask=" + " & ".join(terms), ", mask=" + terms[0]])

        place = f"out + pid * {REGION} + 4096 + {zeros} + {self.axes(shape)[0]} * {2 * shape[1]}"
        place += f" + {self.axes(shape)[1]}"
        total = self.pick([*parts, "0"])
        for _ in range(self.pick([1, 2, 3])):
            base = self.pick([f"x + {INPUT_SIZE // 2} + {zeros}"] * 3 + [place])
            offset = f"{self.pick(parts)} * {self.pick([0, 1, 3])} + {self.pick(parts)}"
            offset = self.pick([offset, "0"]) if base == place else offset
            masking = mask()
            pointer = f"{base} + {offset}{masking}{', other=2' * bool(masking)}"
            total += f" + tl.cast(tl.load({pointer}), tl.int32)"
        result = self.define(self.bounded(total), shape)
        self.values.pop()
        if self.random.random() < 0.7:
            self.emit(f"tl.store({place}, {result.name}{mask()})")
            self.emit("tl.debug_barrier()")
        else:
            axis = int(shape[1] > 1)
            reduced = f"tl.sum({result.name}, {axis})[:, None]"
            self.define(self.bounded(reduced), (shape[0], 1) if axis else (1, 1))

    def load(self, shape=None):
        shape = shape or self.shape()
        return self.masked_load(self.input_pointer(shape), shape)

    def reload(self):
        shape = self.shape()
        self.masked_load(self.output_pointer(shape), shape)
        self.emit("tl.debug_barrier()")

    def store(self, value=None):
        value = value or self.any_value()
        masking = self.pick([f", mask={self.mask(value.shape)}", ""])
        self.emit(f"tl.store({self.output_pointer(value.shape)}, {value.name}{masking})")
        self.emit("tl.debug_barrier()")

    def stores(self):
        """Several of one shape in a row can share a loop."""
        a = self.any_value()
        for value in [self.define(self.combined(a), a.shape) for _ in range(self.pick([2, 3]))]:
            self.store(value)

    def atomic(self):
        value = self.any_value()
        i, j = map(self.index, self.axes(value.shape))
        self.emit(f"tl.atomic_add(sums + {i} + {j}, {value.name}, mask={self.mask(value.shape)})")

    def combined(self, a):
        b = self.value_like(a.shape).name
        i = self.index(self.pick(self.axes(a.shape)))
        return self.pick(
            [
                self.bounded(f"{a.name} {self.pick('+-*')} {b}"),
                self.bounded(f"{a.name} * 2 + {i}"),
                f"tl.{self.pick(['maximum', 'minimum'])}({a.name}, {b})",
                f"tl.where({self.mask(a.shape)}, {a.name}, {b})",
                f"tl.where({a.name} > {b}, -{a.name}, {b})",
            ]
        )

    def elementwise(self):
        a = self.any_value()
        self.define(self.combined(a), a.shape)

    def reduce(self):
        a, axis = self.any_value(), self.pick([0, 1])
        result = f"tl.{self.pick(['sum', 'sum', 'max', 'min', 'argmax'])}({a.name}, {axis})"
        length = a.shape[1 - axis]
        if self.random.random() < 0.5:
            # Work in one dimension, before and after, makes loops of two shapes interleave.
            line = self.fresh_name()
            self.emit(f"{line} = {self.bounded(f'tl.load(ids + tl.arange(0, {length})) + pid')}")
            weights = line + ("[:, None]" if axis == 1 else "[None, :]")
            self.define(self.bounded(f"{a.name} * {weights}"), a.shape)
            result = result.replace(f"({a.name},", f"({self.values[-1].name},")
            result = f"({self.bounded(f'{result} + {line}')})"
        index, shape = self.pick([("[:, None]", (length, 1)), ("[None, :]", (1, length))])
        self.define(self.bounded(result + index), shape)

    def scan(self):
        a = self.any_value()
        options = f"{self.pick([0, 1])}, reverse={self.pick([False, True])}"
        self.define(self.bounded(f"tl.cumsum({a.name}, {options})"), a.shape)

    def rearrange(self):
        a = self.any_value()
        rows, columns = a.shape
        kind = self.pick(["trans", "reshape", "broadcast", "interleave", "split"])
        if kind == "reshape":
            self.define(f"tl.reshape({a.name}, ({columns}, {rows}))", (columns, rows))
        elif kind == "broadcast":
            shape = tuple(self.pick(self.sizes) if size == 1 else size for size in a.shape)
            self.define(f"tl.broadcast_to({a.name}, {shape})", shape)
        elif kind == "interleave" and columns < 64:
            shape = (rows, 2 * columns)
            self.define(f"tl.reshape(tl.join({a.name}, -{a.name}), {shape})", shape)
        elif kind == "split" and columns > 1:
            name = self.fresh_name()
            self.emit(
                f"{name}a, {name}b = tl.split(tl.reshape({a.name}, ({rows}, {columns // 2}, 2)))"
            )
            self.define(self.bounded(f"{name}a - 2 * {name}b"), (rows, columns // 2))
        else:
            self.define(f"tl.trans({a.name})", (columns, rows))

    def dot(self):
        a = self.any_value()
        b = self.load((a.shape[1], self.pick(self.sizes)))
        operands = ", ".join(f"tl.cast({v.name}, tl.float32)" for v in (a, b))
        product = f'tl.dot({operands}, input_precision="ieee")'
        self.define(self.bounded(product), (a.shape[0], b.shape[1]))

    @contextlib.contextmanager
    def block(self, header):
        self.emit(header)
        values, scalars = list(self.values), list(self.scalars)
        self.depth += 1
        yield
        self.depth -= 1
        self.values, self.scalars = values, scalars

    def update(self, variable):
        self.steps(self.random.randrange(3))
        self.emit(f"{variable.name} = tl.cast({self.combined(variable)}, tl.{self.dtype})")

    def loop(self):
        a = self.any_value()
        first, second = self.define(a.name, a.shape), self.load(a.shape)
        pointer = self.fresh_name()
        self.emit(f"{pointer} = {self.input_pointer(a.shape)}")
        limits = self.pick(["3", "pid", "0, n0, 16", "n1, 0, -9"])
        with self.block(f"for {pointer}k in range({limits}):"):
            self.scalars += [f"{pointer}k"] * 3
            loaded = self.masked_load(pointer, a.shape)
            self.emit(f"{pointer} += {self.pick(['16', 's0', 's1', pointer + 'k'])}")
            total = self.bounded(f"{first.name} + {loaded.name}")
            self.emit(f"{first.name} = tl.cast({total}, tl.{self.dtype})")
            self.update(second)
            if self.random.random() < 0.3:
                with self.block(f"for _ in range({self.pick(['2', 'pid'])}):"):
                    self.update(self.pick([first, second]))
                    self.update(self.pick([first, second]))
            if self.random.random() < 0.3:
                self.emit(f"{first.name}, {second.name} = {second.name}, {first.name}")

    def branch(self):
        a = self.any_value()
        variable = self.define(a.name, a.shape)
        for header in [f"if pid {self.pick(['<', '==', '>'])} 1:", "else:"][: self.pick([1, 2])]:
            with self.block(header):
                self.update(variable)

    def steps(self, count):
        kinds = [self.load, self.elementwise, self.reduce, self.rearrange] * 2
        kinds += [self.store, self.stores, self.reload, self.atomic, self.scan, self.dot]
        kinds += [self.flat, self.shared_index]
        kinds += [self.loop, self.branch] * (self.depth < 3)
        for _ in range(count):
            self.pick(kinds)()

    def kernel(self):
        self.emit("pid = tl.program_id(0)")
        if self.random.random() < 0.4:
            self.flat()
        self.steps(self.random.randrange(3, 9))
        # The last values go where nothing overwrites them.
        for slot, value in enumerate(self.values[-4:]):
            i, j = self.axes(value.shape)
            place = f"last + (pid * 4 + {slot}) * 4096 + {i} * {value.shape[1]} + {j}"
            self.emit(f"tl.store({place}, {value.name})")
        header = "@triton.jit\ndef kernel(x, ids, out, sums, last, n0, n1, s0, s1):\n"
        return header + "\n".join(self.lines) + "\n"


def check(seed, modes=("optimised", "general")):
    """Raises an AssertionError that holds the kernel's source if any result differs."""
    writer = Writer(seed)
    source, pick = writer.kernel(), writer.pick
    generator = np.random.default_rng(seed)
    narrow = ["float16", "int8", "int16", "float64", writer.dtype, writer.dtype]
    x = generator.integers(-LIMIT, LIMIT + 1, INPUT_SIZE).astype(pick(narrow))
    ids = generator.integers(0, 200, 64, np.int32)
    out_type = pick(narrow)
    scalars = [
        pick([0, 2, 7, 16, 33, 64]),
        pick([0, 5, 15, 31, 70]),
        pick([67, 128, -70]),
        pick([1, 1, 3]),
    ]

    def outputs():
        sizes = {"out": PROGRAMS * REGION, "sums": 401, "last": PROGRAMS * 4 * 4096}
        return {
            k: np.full(n, 7, out_type if k == "out" else writer.dtype) for k, n in sizes.items()
        }

    expected = outputs()
    numpy_triton.run(source, PROGRAMS, x, ids, *expected.values(), *scalars)
    kernel = define_kernel(source)
    for mode in modes:
        got = outputs()
        try:
            kernel[(PROGRAMS,)](x, ids, *got.values(), *scalars, **MODES[mode])
            for name, array in got.items():
                np.testing.assert_array_equal(array, expected[name], name)
        except Exception as error:
            inputs = f"x: {x.dtype}, out: {out_type}, n0, n1, s0, s1 = {scalars}"
            raise AssertionError(f"seed {seed}, {mode} ({inputs}):\n{source}{error}") from error


def main():
    first, count = map(int, sys.argv[1:])
    failures = 0
    for seed in range(first, first + count):
        try:
            check(seed, MODES)
        except AssertionError as error:
            failures += 1
            print(error, end="\n\n", flush=True)
    print(f"{count - failures} of {count} kernels agree")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
