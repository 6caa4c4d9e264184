"""The lines of a kernel that is being written, and the values that are in scope."""

import contextlib
import dataclasses
import itertools
import math

import numpy as np

#: An offset from the middle of an input, or of a program's part of the output, stays below this.
REACH = 2**13
#: Room for what is added to such an offset, and for one argument to be shifted against another.
MARGIN = 512
#: Each program has this many elements of `out` and `own` to itself.
REGION = 2 * (REACH + MARGIN)
MAX_ELEMENTS = 2048
MAX_PROGRAMS = 6


@dataclasses.dataclass(frozen=True)
class Value:
    """An expression. Those with a finite `bound` on their magnitude can serve as indices."""

    text: str
    shape: tuple[int, ...] = ()
    dtype: str = "int32"
    bound: float = math.inf

    def __str__(self):
        return self.text

    def but(self, text, **changes):
        return dataclasses.replace(self, text=text, **changes)

    def to(self, dtype):
        """Floats go through int32, so that a fault in one of the other casts stays in one place."""
        if dtype == self.dtype:
            return self
        if "float" in self.dtype and "int" in dtype and dtype != "int32":
            return self.to("int32").to(dtype)
        keeps = dtype in ("int32", "int64") and self.bound < 2**31
        bound = self.bound if keeps else math.inf
        return self.but(f"tl.cast({self}, tl.{dtype})", dtype=dtype, bound=bound)

    def spread(self, shape):
        if shape == self.shape:
            return self
        return self.but(f"tl.broadcast_to({self}, {shape})", shape=shape)

    def fits(self, shape):
        same_rank = len(self.shape) == len(shape)
        return not self.shape or (same_rank and all(a in (1, b) for a, b in zip(self.shape, shape)))


def literal(number):
    return Value(f"({number})" if number < 0 else str(number), bound=abs(number))


def combine(form, *operands, bound=math.inf):
    """`form` with `operands` in place. They have one type, or are int32 and int64."""
    shape = np.broadcast_shapes(*(each.shape for each in operands))
    wide = any(each.dtype == "int64" for each in operands)
    return Value(f"({form.format(*operands)})", shape, "int64" if wide else "int32", bound)


def along(line, axis, rank):
    """A value of one dimension, laid along `axis`."""
    if rank == 1:
        return line
    key = ", ".join(":" if each == axis else "None" for each in range(rank))
    return line.but(f"{line}[{key}]", shape=resized((1,) * rank, axis, line.shape[0]))


def resized(shape, axis, extent):
    return (*shape[:axis], extent, *shape[axis + 1 :])


class Source:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.lines, self.depth = [], 1
        self.values, self.indices = [], []
        self._serial = itertools.count()

    def chance(self, probability):
        return self.random.random() < probability

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def some(self, weights, probability):
        return {kind: weight for kind, weight in weights.items() if self.chance(probability)}

    def emit(self, line):
        self.lines.append("    " * self.depth + line)

    def fresh_name(self):
        return f"v{next(self._serial)}"

    def name(self, value):
        if value.text.isidentifier():
            return value
        named = value.but(self.fresh_name())
        self.emit(f"{named} = {value}")
        return named

    def share(self, index):
        """Names an index, and offers it to what is written later."""
        self.indices.append(self.name(index))
        return self.indices[-1]

    def define(self, value):
        """Names a result. Unless something uses it, it is stored at the end of its scope."""
        self.values.append(self.name(value))
        if value.bound < math.inf:
            self.indices.append(self.values[-1])
        return self.values[-1]

    @contextlib.contextmanager
    def block(self, header):
        self.emit(header)
        values, indices = list(self.values), list(self.indices)
        self.depth += 1
        yield
        self.depth -= 1
        self.values, self.indices = values, indices
