"""Random loads, stores and atomics. No two programs write to one address, but by atomics."""

import math

import numpy as np

from .indices import PID, Indices, add, lanes, multiply, row_major, subtract
from .source import MARGIN, REACH, REGION, Value, combine, literal

DATA_TYPES = ["int32", "int32", "float32", "float32", "float32", "int64", "int16", "int8"]
DATA_TYPES += ["uint8", "uint32", "float16", "float64"]
ATOMIC_TYPES = ["int32", "int64", "float32", "float32", "float64"]
#: `ids` holds numbers below this.
ID_LIMIT = 200


class Accesses(Indices):
    """`x`, `ids` and `wild` are only read. `out` and `alias` may be one tensor, or overlap.

    `sums` is updated by all programs, and `own` by one for each address. The others take results.
    """

    def __init__(self, random, counts_bytes):
        super().__init__(random)
        #: With this no load is dead and no two are alike, so the compiler keeps them all.
        self.counts_bytes = counts_bytes
        out = self.pick(DATA_TYPES)
        self.types = {
            "x": self.pick([out, self.pick(DATA_TYPES)]),
            "ids": self.pick(["int32", "int32", "int64"]),
            "wild": self.pick(["float16", "bfloat16", "float32", "float64"]),
            "out": out,
            "alias": out,
            "sums": self.pick(ATOMIC_TYPES),
            "own": self.pick(["float32", "float32", "float64"]),
            "results": "float64",
            "integers": "int64",
            "casts": "int64",
        }
        self.update = "add"
        if "int" in self.types["sums"]:
            self.update = self.pick(["add", "add", "add", "max", "min", "xor", "and", "or"])
        #: How many elements of each of these tensors a program uses.
        self.used = {"results": 0, "integers": 0, "casts": 0}
        self.loads = 0
        self.layouts = {}

    def middle(self, tensor):
        self.loads += 1
        start = REACH + MARGIN + self.loads % (MARGIN // 2) * self.counts_bytes
        region = f" + pid * {REGION}" if tensor in ("out", "alias", "own") else ""
        return f"({tensor} + {start}{region})"

    def pointer(self, tensor, index, shape):
        """Now and then it is chosen between two arguments, or passes through an integer."""
        start, index = self.middle(tensor), index.spread(shape)
        if tensor in ("out", "alias") and self.chance(0.08):
            condition = self.comparison(self.pick([(), shape]))
            start = f"tl.where({condition}, {self.middle('out')}, {self.middle('alias')})"
        if self.chance(0.03):
            size = int(self.types[tensor].lstrip("buintfloa")) // 8
            moved = f"tl.cast({start}, tl.int64) + {index.to('int64')} * {size}"
            return f"tl.cast({moved}, {tensor}.dtype)"
        return f"{start} + {index}"

    def layout(self, shape):
        """Offsets of which no two are equal. Accesses of one shape often share theirs."""
        if not shape:
            return self.pick([PID, literal(0)])
        if shape not in self.layouts or self.chance(0.3):
            axes = list(range(len(shape)))
            if self.chance(0.25):
                self.random.shuffle(axes)
            terms, stride = [], self.pick([1, 1, 1, 1, 2])
            for axis in reversed(axes):
                line = lanes(shape, axis)
                line = subtract(literal(0), line) if self.chance(0.08) else line
                terms.append(multiply(line, literal(stride)))
                stride *= shape[axis]
                stride += self.pick([0, 0, 3]) * (stride > 8)
            self.layouts[shape] = add(*terms)
        shift = self.pick([None, None, None, literal(1), self.constant(), self.scalar()])
        fits = shift and shift.bound + self.layouts[shape].bound < REACH
        return add(self.layouts[shape], shift) if fits else self.layouts[shape]

    def read(self, tensor, pointer, shape, mask, bound=math.inf):
        options = f", {mask}, {self.pick([0, 0, 3])}" if mask else ""
        value = Value(f"tl.load({pointer}{options})", shape, self.types[tensor], bound)
        if self.counts_bytes:
            value = self.name(value)
            self.keep(value)
        return value

    def load_index(self, shape, index):
        index, masks = self.confine(index)
        pointer = self.pointer("ids", index, shape)
        return self.read("ids", pointer, shape, self.mask(shape, masks, 0.2), ID_LIMIT)

    def load(self, shape):
        tensor = self.weighted({"x": 6, "out": 2, "alias": 2})
        is_plain = tensor != "x" and self.chance(0.6)
        index, masks = self.confine(self.layout(shape) if is_plain else self.address(shape))
        pointer = self.pointer(tensor, index, shape)
        return self.define(self.read(tensor, pointer, shape, self.mask(shape, masks)))

    def store(self, value):
        shape, tensor = value.shape, self.pick(["out", "out", "alias"])
        index, masks = self.confine(self.layout(shape) if self.chance(0.7) else self.address(shape))
        pointer, mask = self.pointer(tensor, index, shape), self.mask(shape, masks, 0.5)
        self.emit(f"tl.store({pointer}, {value.to(self.types[tensor])}, {mask})")
        self.emit("tl.debug_barrier()")

    def keep(self, value, tensor="results"):
        """Stores `value` where nothing else goes."""
        if value.dtype == "int64" and tensor == "results":
            tensor = "integers"
        start = f"{tensor} + {self.used[tensor]} + pid * {tensor}_stride"
        self.emit(f"tl.store({start} + {row_major(value.shape)}, {value})")
        self.used[tensor] += math.prod(value.shape)

    def small(self, value, dtype):
        """Whole numbers whose sums are exact in any order."""
        if self.chance(0.15):
            return combine("({} - 3) % 7", value.to("int32").to("int64")).to(dtype)
        return combine("{} % 8", value.to("int32")).to(dtype)

    def shared_atomic(self, value, index=None):
        shape = value.shape
        index, masks = self.confine(index or self.address(shape))
        operands = self.pointer("sums", index, shape), self.small(value, self.types["sums"])
        mask = self.mask(shape, masks, 0.4)
        self.emit(f"tl.atomic_{self.update}({operands[0]}, {operands[1]}, {mask})")

    def private_atomics(self, value):
        """Additions that round, so that only the program's own order gives the right sums."""
        tensor = self.pick(["own", "own", "out" if self.types["out"] in ATOMIC_TYPES else "own"])
        dtype, shape = self.types[tensor], value.shape
        pointer = self.name(Value(self.pointer(tensor, self.layout(shape), shape)))
        for _ in range(self.pick([1, 2, 3])):
            # Stock Triton takes a literal through float32, and `errata` does not.
            scales = [float(np.float32(number)) for number in (0.3, 1e-3, 3e7, -3e7)]
            scale = self.pick(scales) if "float" in dtype else 3
            addend = f"{self.small(value, 'int32').to(dtype)} * tl.cast({scale}, tl.{dtype})"
            call = f"tl.atomic_add({pointer}, {addend}"
            if self.chance(0.15):
                self.define(Value(call + ")", shape, dtype))
            else:
                self.emit(f"{call}, {self.mask(shape, (), 0.2)})")
            self.emit("tl.debug_barrier()")

    def cast(self, shape):
        """Casts floats of any size to integers."""
        source = self.types["wild"]
        if shape and self.chance(0.3):
            constant = self.pick(["200.0", "-129.5", "256.0", "40000.0", "-1.0", "3e9", "-1e19"])
            floats = f"tl.cast(tl.full({shape}, {constant}, tl.float32), tl.{source})"
        else:
            floats = self.read("wild", self.pointer("wild", row_major(shape), shape), shape, None)
        dtype = self.pick(["", "u"]) + "int" + self.pick(["8", "16", "32", "64"])
        self.keep(Value(f"tl.cast({floats}, tl.{dtype})", shape, dtype), "casts")
