"""Generates kernels with block pointers, rewrites them, and compares the results on the CPU.

    python random_block_pointers.py FIRST_SEED COUNT

Each kernel runs in a NumPy model of block pointers, as written, and as rewritten without compat.
"""

import contextlib
import io
import random
import runpy
import sys
import tempfile
import textwrap
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import triton.language as tl

import triton_graft
from triton_graft_compat._scan.command import main

NATIVE = hasattr(tl, "advance")
SIZE = 1 << 19
POINTERS = ("p", "p_x", "x_ptr")  # Their parts would all have the same names.
SCALARS = ("a", "b", "x_rows", "x_mask")  # So would two of these.


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.rank = self.pick([1, 2, 2, 3])
        self.block = [self.pick(["1", "2", "B", "B // 2"]) for _ in range(self.rank)]
        self.dtype = self.pick([np.float32, np.float16, np.int32, np.int8, np.bool_])
        # Triton's own block pointers each refuse some spelling. Before 3.8 they also lose a base
        # or a shape that control flow chooses. A kernel that is not free avoids all of that.
        self.is_free = self.random.random() < 0.5
        self.helpers = []

    def scalar(self):
        name, other = self.pick(SCALARS), self.pick(SCALARS)
        return self.pick(
            [name, name, "0", "1", "-2", "B", f"{name} - {other}", f"{name} & 3", f"-{name}"]
            + [f"1 if C else {name}", "tl.load(table + 1)", f"tl.minimum({name}, 2)"]
        )

    def sequence(self, items):
        if len(items) == 1 and self.is_free and self.random.random() < 0.3:
            return f"({items[0]})"
        return self.pick(["({},)", "[{}]"]).format(", ".join(items))

    def call(self, function, arguments, required=0):
        """The first few by position, and the others by name."""
        cut = self.pick([required, required, self.random.randint(0, len(arguments))])
        cut = cut if self.is_free else min(cut, required)
        named = [f"{name}={it}" for name, it, *default in arguments[cut:] if [it] != default]
        self.random.shuffle(named)
        items = [it[1] for it in arguments[:cut]] + named
        if self.random.random() < 0.2:
            lines = (f"    {it},  # note {self.random.getrandbits(32)}\n" for it in items)
            return f"{function}(\n{''.join(lines)})"
        return f"{function}({', '.join(items)})"

    def make(self):
        strides = self.random.sample([self.pick(["1", "2"]), "s", "s * 8 + 1"], self.rank)
        fields = {
            "shape": [self.pick(["n", "3", "B", "n + a", "b + 6"]) for _ in strides],
            "strides": strides,
            "offsets": [self.scalar() for _ in strides],
            "block_shape": self.block,
        }
        arguments = [("base", self.pick(["x", "y"]) + self.pick(["", " + a", " - 3"]))]
        arguments += [(name, self.sequence(it)) for name, it in fields.items()]
        arguments.append(("order", str(tuple(range(self.rank)))))
        return self.call("tl.make_block_ptr", arguments, self.pick([0, 6]))

    def advanced(self, pointer):
        steps = self.sequence([self.scalar() for _ in range(self.rank)])
        if self.random.random() < 0.3:
            return f"{pointer}.advance({steps})"
        return self.call("tl.advance", [("base", pointer), ("offsets", steps)], 2)

    def pointer(self, names):
        name = self.pick(names)
        return self.pick([name, name, name, self.advanced(name), self.make()])

    def check(self):
        def dimensions():
            some = tuple(it for it in range(self.rank) if self.random.random() < 0.7)
            return str(some if some or self.is_free else (0,))

        return self.pick([dimensions(), dimensions(), f"{dimensions()} if C else {dimensions()}"])

    def load(self, names):
        paddings = ['""', '"zero"', "PADDING"] + ['"nan"'] * np.issubdtype(self.dtype, np.floating)
        arguments = [
            ("pointer", self.pointer(names)),
            ("mask", "None", "None"),
            ("other", "None", "None"),
            ("boundary_check", self.check(), "()"),
            ("padding_option", self.pick(paddings), '""'),
            ("cache_modifier", self.pick(['""', '".cg"']), '""'),
        ]
        use = self.pick(["v", "v + v"])
        return (
            f"v = {self.call('tl.load', arguments, 1)}\n"
            f"total = total * 3 + tl.where(v != v, 77, {use}).to(tl.int32)"
        )

    def store(self, names):
        name, member = self.pick(names), self.pick(["dtype", "type"][: 1 + self.is_free])
        arguments = [
            ("pointer", self.pick([name, self.pointer(names)])),
            ("value", f"(total & 31).to({name}.{member}.element_ty)"),
            ("mask", "None", "None"),
            ("boundary_check", self.check(), "()"),
        ]
        return self.call("tl.store", arguments, 2)

    def helper(self, names, depth):
        name, taken = f"helper{self.random.getrandbits(32)}", self.pick(names)
        shared = ["total", "x", "y", "table", "n", "s", *SCALARS]
        constants = ["B", "C", "PADDING"]
        body = f"{self.load(['given'])}\n{self.body(['given'], depth + 1, not self.is_free)}\n"
        parameters = ", ".join(["given", *shared, *(f"{it}: tl.constexpr" for it in constants)])
        self.helpers.append(
            f"@triton.jit\ndef {name}({parameters}):\n"
            + textwrap.indent(f"{body}return total, {self.pointer(['given'])}\n", "    ")
        )
        arguments = [("given", self.pointer(names)), *((it, it) for it in shared + constants)]
        return f"total, {taken} = {self.call(name, arguments, self.pick([0, 1, len(arguments)]))}"

    def statement(self, names, depth, only_moves):
        name, other = self.pick(names), self.pick(names)
        kinds = ["load"] * 4 + ["store", "advance", "advance", "scalar"]
        kinds += ["make", "copy", "pair", "choose"] * (not only_moves)
        kinds += ["if", "for", "constant if", "static for"] * (depth < 2)
        kinds += ["while", "call"] * (depth < 2 and self.is_free)
        match self.pick(kinds):
            case "load":
                return self.load(names)
            case "store":
                return self.store(names)
            case "advance":
                return f"{name} = {self.advanced(name)}"
            case "scalar":
                return self.pick(["a += 1", "b = a - b", "n += 2", "s += 1", "x += 5"])
            case "make":
                return f"{name} = {self.make()}"
            case "copy":
                return f"{name} = {self.pointer(names)}"
            case "pair":
                return f"{name}, {other} = {self.advanced(other)}, {self.pointer(names)}"
            case "choose":
                return f"{name} = {self.pointer(names)} if C else {other}"
            case "call":
                return self.helper(names, depth)
            case kind:
                return self.compound(kind, names, depth + 1, only_moves)

    def compound(self, kind, names, depth, only_moves):
        only_moves |= not self.is_free and kind in ("if", "for")
        arms = (textwrap.indent(self.body(names, depth, only_moves), "    ") for _ in "ab")
        first = next(arms)
        if "if" in kind and self.random.random() < 0.6:
            first += f"\nelse:\n{next(arms)}"
        counter = f"i{self.random.getrandbits(32)}"
        return {
            "if": f"if a > b:\n{first}",
            "constant if": f"if C:\n{first}",
            "for": f"for {counter} in range(tl.load(table)):\n{first}",
            "static for": f"for {counter} in tl.static_range(2):\n{first}",
            "while": f"{counter} = 0\nwhile {counter} < 2:\n{first}\n    {counter} += 1",
        }[kind]

    def body(self, names, depth, only_moves):
        count = self.random.randint(1, 3) if depth else 6
        return "\n".join(self.statement(names, depth, only_moves) for _ in range(count))

    def source(self):
        names = POINTERS[: self.random.randint(1, 3)]
        lines = [f"x += {SIZE // 2}", f"y += {SIZE // 2}"]
        lines += [f"{it} = tl.load(table + {at + 2})" for at, it in enumerate((*SCALARS, "n", "s"))]
        lines.append(f"total = tl.zeros([{', '.join(self.block)}], tl.int32)")
        lines += [f"{it} = {self.make()}" for it in names]
        # Up to 3.4, Triton crashes on some `while` loops in which `v` is new.
        lines.append(self.load(names))
        lines += [self.body(names, 0, False), *(self.load([it]) for it in names)]
        lines.append("tl.store(out + tl.arange(0, total.numel), tl.reshape(total, [total.numel]))")
        head = (
            "def kernel(x, y, out, table, B: tl.constexpr, C: tl.constexpr, PADDING: tl.constexpr):"
        )
        kernel = f"@triton.jit\n{head}\n" + textwrap.indent("\n".join(lines), "    ")
        return "\n".join([*self.helpers, kernel, ""])


class Block(np.ndarray):
    numel = property(lambda self: self.size)

    def to(self, dtype):
        return self.astype(dtype)


@dataclass(frozen=True)
class Pointer:
    memory: np.ndarray
    at: object = 0

    def __add__(self, distance):
        return Pointer(self.memory, self.at + distance)

    def __sub__(self, distance):
        return self + -distance


@dataclass(frozen=True)
class BlockPointer:
    base: Pointer
    shape: object
    strides: object
    offsets: object
    block_shape: object
    order: object

    dtype = type = property(lambda self: SimpleNamespace(element_ty=self.base.memory.dtype))

    def advance(self, offsets):
        return replace(self, offsets=np.add(self.offsets, offsets))

    def expand(self, boundary_check):
        shape, strides, offsets = np.atleast_1d(self.shape, self.strides, self.offsets)
        grid = np.indices(np.atleast_1d(self.block_shape))
        indices = [offset + it for offset, it in zip(offsets, grid)]
        inside = np.ones(grid.shape[1:], bool)
        for at in boundary_check:
            inside &= (indices[at] >= 0) & (indices[at] < shape[at])
        addresses = self.base.at + sum(it * stride for it, stride in zip(indices, strides))
        assert addresses.min() >= 0 and len(np.unique(addresses)) == addresses.size
        return addresses, inside


def load(pointer, mask=None, other=None, boundary_check=(), padding_option="", cache_modifier=""):
    if isinstance(pointer, Pointer):
        return int(pointer.memory[pointer.at])
    addresses, inside = pointer.expand(boundary_check)
    padding = np.nan if padding_option == "nan" else 0
    return np.where(inside, pointer.base.memory[addresses], padding).view(Block)


def store(pointer, value, mask=None, boundary_check=()):
    if isinstance(pointer, Pointer):
        pointer.memory[pointer.at] = value
    else:
        addresses, inside = pointer.expand(boundary_check)
        pointer.base.memory[addresses[inside]] = value[inside]


MODEL = SimpleNamespace(
    make_block_ptr=BlockPointer,
    advance=lambda base, offsets: base.advance(offsets),
    load=load,
    store=store,
    where=lambda *operands: np.where(*operands).view(Block),
    zeros=lambda *operands: np.zeros(*operands).view(Block),
    static_range=range,
    minimum=min,
    constexpr=None,
    **{it: getattr(np, it) for it in ("arange", "int32", "reshape")},
)


def as_stored(array):
    return array.view(np.int8) if array.dtype == np.bool_ else array


def compare(seed, folder):
    """Raises if the results differ. Says whether the original could be run too."""
    generator, numbers = Generator(seed), np.random.default_rng(seed)
    text, dtype = generator.source(), generator.dtype
    old, new = (folder / f"{it}_{seed}" / "kernel.py" for it in ("old", "new"))
    for path in (old, new):
        path.parent.mkdir()
        path.write_text(f"import triton\nimport triton.language as tl\n{text}")
    with contextlib.redirect_stdout(io.StringIO()) as report:
        assert main([str(new), "--fix"]) == 0, report.getvalue()
    assert new.read_text().count("# note") == text.count("# note")

    table = [2, *numbers.integers(-2, 4, 5), numbers.integers(2, 9), numbers.integers(8, 12)]
    inputs = [
        *numbers.integers(0, 2 if dtype is np.bool_ else 50, (2, SIZE)).astype(dtype),
        np.zeros(64, np.int32),
        np.array(table, np.int32),
    ]
    padding = "nan" if np.issubdtype(dtype, np.floating) else "zero"
    constants = (4, bool(seed % 2), padding)
    expected, model = [as_stored(it).copy() for it in inputs], {"tl": MODEL}
    exec(text.replace("@triton.jit", ""), model)
    model["kernel"](*map(Pointer, expected), *constants)

    def check(path):
        actual = [it.copy() for it in inputs]
        runpy.run_path(str(path))["kernel"][(1,)](*actual, *constants)
        for pair in zip(actual, expected):
            assert pair[0].tobytes() == pair[1].tobytes(), f"{path} differs from the model"

    with triton_graft.disabled("compat"):
        check(new)
    # Triton 3.8 alone loads booleans as int1.
    is_odd = dtype is np.bool_ and hasattr(tl.core, "_block_ptr")
    if is_odd or NATIVE and generator.is_free:
        return False
    check(old)
    return True


if __name__ == "__main__":
    import triton_graft_cpu  # noqa: F401

    warnings.simplefilter("ignore")
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        originals = 0
        for seed in range(first, first + count):
            try:
                originals += compare(seed, Path(folder))
            except Exception:
                print(f"Seed {seed} failed:\n{Generator(seed).source()}")
                raise
    print(f"{count} rewritten kernels agree with the model, as do {originals} of the originals")
