"""Random indices and masks."""

import functools
import math

from .source import MAX_PROGRAMS, REACH, Source, Value, along, combine, literal

#: Those near the width of a vector come most often.
DIVISORS = [1, 2, 3, 4, 5, 7, 9, 12, 17, 24, 50, 100, 128, 130, 256, *[8, 8, 16, 32, 64] * 3]
#: The values that each scalar argument may take.
SCALARS = {
    "a": [*DIVISORS, 33, 48, 64, 96, 100, 128, 200, 256],
    "b": [*DIVISORS, 40, 64, 77, 128, 192, 256],
    "c": [-200, -64, -37, -16, -8, -3, -1, 0, 0, 1, 5, 8, 16, 31, 32, 64, 100],
    "n": [0, 1, 7, 16, 33, 64, 100, 128, 250, 256, 500, 600],
    "s": [1, 1, 1, 2, 3, 0, -1, 16, 64, 67, -70],
    "big": [2**31 - 1, 2**31 - 20, 2**31 - 64, 2**31 - 300, -(2**31), 40 - 2**31, 2**30, 2**16],
    "huge": [2**63 - 1, 2**63 - 50, 30 - 2**63, 2**62 - 40, 2**61 - 9, 2**32 - 24, -(2**32)],
}
A, B, C, N, S, BIG, HUGE = (
    Value(name, (), "int64" if name == "huge" else "int32", max(map(abs, values)))
    for name, values in SCALARS.items()
)
PID, PID0, PID1 = (Value(name, bound=MAX_PROGRAMS) for name in ("pid", "pid0", "pid1"))


def add(*terms):
    form = " + ".join(["{}"] * len(terms))
    return combine(form, *terms, bound=sum(x.bound for x in terms)) if terms[1:] else terms[0]


def subtract(x, y):
    return combine("{} - {}", x, y, bound=x.bound + y.bound)


def multiply(x, y):
    bound = x.bound * y.bound if x.bound and y.bound else 0
    return x if y.text == "1" else combine("{} * {}", x, y, bound=bound)


def quotient(x, y):
    exact = y.text.isdigit() and x.bound < 2**31
    return combine("{} // {}", x, y, bound=x.bound // y.bound if exact else x.bound)


def remainder(x, y):
    return combine("{} % {}", x, y, bound=min(x.bound, y.bound))


def lanes(shape, axis):
    line = Value(f"tl.arange(0, {shape[axis]})", (shape[axis],), bound=shape[axis] - 1)
    return along(line, axis, len(shape))


def row_major(shape):
    strides = [literal(math.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    terms = [multiply(lanes(shape, axis), stride) for axis, stride in enumerate(strides)]
    return add(*terms) if shape else multiply(PID, literal(0))


class Indices(Source):
    """A subclass gives `load_index`."""

    def __init__(self, random):
        super().__init__(random)
        #: A kernel has few constants, so that its expressions share them.
        self.constants = [self.pick(DIVISORS) for _ in range(3)]
        #: How often an index is more than a sum of strides.
        self.awkwardness = self.pick([0.1, 0.4, 0.6, 0.8])
        # Most of these take an access off the fast paths, so a kernel has only a few.
        rare = {"bits": 6, "clamped": 3, "chosen": 2, "wrapped": 6, "mirrored": 2, "product": 1}
        rare |= {"loaded": 4, "cancelled": 2}
        self.bends = {"divided": 10, "sum": 5, "shifted": 2} | self.some(rare, 0.25)
        self.divisors = {"constant": 12, "argument": 9}
        self.divisors |= self.some({"signed": 4, "other": 4, "block": 12}, 0.25)
        self.block_divisors = []

    def constant(self):
        return literal(self.pick(self.constants))

    def scalar(self):
        computed = [index for index in self.indices if not index.shape]
        return self.pick([A, C, C, N, PID, multiply(PID, self.constant()), *computed * 2])

    def offset(self):
        return self.pick([self.scalar(), self.scalar(), self.constant(), literal(-5)])

    def divisor(self, shape):
        kind = self.weighted(self.divisors)
        if kind == "block" and shape:
            constant = self.constant()
            block = constant.but(f"tl.full({shape}, {constant}, tl.int32)", shape=shape)
            self.block_divisors.append(self.define(block))
            return self.block_divisors[-1]
        if kind == "other":
            return add(combine("{} & 31", self.index(shape, 0), bound=31), literal(1))
        if kind == "signed":
            return self.pick([C, literal(-self.pick(self.constants))])
        return self.constant() if kind == "constant" else self.pick([A, B])

    def line(self, shape, axis):
        i, extent = lanes(shape, axis), literal(shape[axis])
        if self.chance(0.4):
            i = add(multiply(self.pick([PID, PID0, PID1]), extent), i)
        if self.chance(0.1):
            i = i.to("int64")
        return add(i, self.offset()) if self.chance(0.3) else i

    def flat(self, shape):
        """One number for each element of a grid's blocks, as Inductor writes."""
        start = self.pick([multiply(PID, literal(min(math.prod(shape), 1024))), None, None, C])
        return self.share(add(start, row_major(shape)) if start else row_major(shape))

    def strided(self, shape, line):
        """`line` gives the position along an axis."""
        axes = list(range(len(shape)))
        if self.chance(0.25):
            self.random.shuffle(axes)
        inner = self.pick([literal(1)] * 8 + [S, S, *map(literal, (2, 3, 4, 5, -1, 0))])
        terms, dense = [], 1
        for axis in reversed(axes):
            outer = self.pick([literal(dense)] * 3 + [literal(dense + 3), S, literal(0)])
            terms.append(multiply(line(axis), outer if terms else inner))
            dense *= shape[axis]
        return add(*terms) if terms else self.scalar()

    def shared(self, shape):
        found = [index for index in self.indices if index.shape and index.fits(shape)]
        for axis, extent in enumerate(shape):
            found += [along(i, axis, len(shape)) for i in self.indices if i.shape == (extent,)]
        return self.pick(found) if found else self.flat(shape)

    def digits(self, shape):
        """A flat index taken apart, and some of the parts put together again."""
        whole = rest = self.pick([self.flat, self.shared])(shape)
        sizes = [self.divisor(shape) for _ in range(self.pick([1, 1, 2, 2, 3]))]
        parts = []
        for count, size in enumerate(sizes, 1):
            parts.append(self.share(remainder(rest, size)))
            product = functools.reduce(multiply, sizes[:count])
            rest = quotient(whole, product) if self.chance(0.6) else quotient(rest, size)
        parts.append(self.share(rest))
        kept = self.random.sample(parts, self.random.randint(1, len(parts)))
        factors = [self.pick([literal(1), literal(1), self.constant(), S]) for _ in kept]
        return add(*map(multiply, kept, factors))

    def periods(self, shape):
        """A sum of quotients and remainders of one index, as broadcasts make."""
        i = self.pick([self.flat, self.flat, self.shared])(shape)
        terms = []
        for _ in range(self.pick([1, 2, 2, 3])):
            dividend = add(i, self.offset()) if self.chance(0.15) else i
            part = self.pick([quotient, remainder])(dividend, self.divisor(shape))
            terms.append(multiply(part, self.pick([literal(1), literal(1), self.constant()])))
        return add(*terms)

    def wrapped(self, i):
        """An index that passes through the end of a type's range."""
        kind = self.pick(["narrow", "narrow", "unsigned", "widened", "sum", "sum", "product"])
        if kind == "narrow":
            dtype = self.pick(["int8", "uint8", "int16"])
            narrow = add(i, self.offset()).to(dtype)
            step = self.pick(["", " + 100", " * 3", " % 24", " // 16", " >> 3", " & 15"])
            return narrow.but(f"tl.cast({narrow}{step}, tl.int32)", dtype="int32", bound=2**15)
        if kind == "unsigned":
            dtype = self.pick(["uint32", "uint32", "uint64"])
            x, y = add(i, self.pick([C, BIG])).to(dtype), self.pick([A, self.constant()]).to(dtype)
            result = combine(self.pick(["{} % {}", "{} // {}", "{} >> 4", "{} + {}"]), x, y)
            return result.but(result.text, dtype=dtype).to(self.pick(["int32", "int64"]))
        if kind == "widened":
            return subtract(add(i, BIG).to("int64"), BIG)
        large = self.pick([BIG, BIG, HUGE])
        return add(i, large) if kind == "sum" else multiply(i, large)

    def bent(self, i, shape, depth):
        kind = self.weighted(self.bends)
        if kind == "divided":
            return self.pick([quotient, remainder])(i, self.divisor(shape))
        if kind == "bits":
            bits = self.pick([1, 2, 3, 4, 5, 6])
            if self.chance(0.4):
                return combine(f"{{}} & {2**bits - 1}", i, bound=2**bits)
            form = self.pick([f"{{}} >> {bits}"] * 3 + ["{} << 1", "{} ^ 1", f"{{}} & -{2**bits}"])
            return combine(form, i, bound=2 * i.bound + 2**bits)
        if kind == "sum":
            factor = self.pick([literal(1), literal(1), self.constant(), literal(-1), S])
            return add(i, multiply(self.index(shape, depth), factor))
        if kind == "clamped":
            limit = self.offset()
            form = f"tl.{self.pick(['minimum', 'maximum'])}({{}}, {{}})"
            return combine(form, i, limit, bound=max(i.bound, limit.bound))
        if kind == "chosen":
            other, mask = self.index(shape, depth), self.comparison(shape)
            return combine("tl.where({2}, {0}, {1})", i, other, mask, bound=i.bound + other.bound)
        if kind == "cancelled":
            data = self.name(self.load_index(shape, self.index(shape, 0)))
            return combine("{0} + {1} - {0}", data, i, bound=i.bound)
        return {
            "wrapped": lambda: self.wrapped(i),
            "shifted": lambda: add(i, self.offset()),
            "mirrored": lambda: subtract(self.offset(), i),
            "product": lambda: multiply(i, self.index(shape, 0)),
            "loaded": lambda: self.load_index(i.shape, i),
        }[kind]()

    def index(self, shape, depth=2):
        """An expression that can be broadcast to `shape`."""
        if depth > 0 and self.chance(self.awkwardness):
            if shape and self.chance(0.5):
                return self.pick([self.digits, self.periods])(shape)
            index = self.bent(self.index(shape, depth - 1), shape, depth - 1)
            return self.share(index) if self.chance(0.6) else index
        if not shape:
            return self.scalar()
        kind = self.weighted({"shared": 3, "flat": 2, "line": 2, "strided": 2})
        if kind == "line":
            return self.line(shape, self.random.randrange(len(shape)))
        if kind == "strided":
            return self.strided(shape, functools.partial(self.line, shape))
        return self.shared(shape) if kind == "shared" else self.flat(shape)

    def address(self, shape):
        if len(shape) < 2 or self.chance(0.3):
            return self.index(shape, 3)

        def line(axis):
            if self.chance(self.awkwardness):
                return along(
                    self.name(self.index((shape[axis],)).spread((shape[axis],))), axis, len(shape)
                )
            return self.line(shape, axis)

        return self.strided(shape, line)

    def confine(self, index, reach=REACH):
        """An index within `reach` wherever the masks that come with it are true."""
        if index.bound < reach:
            return index, []
        if self.chance(0.4):
            return remainder(index, self.pick([A, self.constant(), literal(1000)])), []
        index = self.name(index)
        least, limit = self.pick([literal(0), literal(0), C]), self.pick([N, literal(reach - 1)])
        return index, [combine("{} >= {}", index, least), combine("{} < {}", index, limit)]

    def comparison(self, shape):
        left = self.index(shape, self.chance(0.4))
        right = self.pick([N, N, self.offset(), self.offset(), None]) or self.index(shape, 0)
        kind = self.weighted({"plain": 10, "moved": 3, "wrapped": 1, "unsigned": 1})
        if kind == "moved":
            left = self.pick([add, subtract])(left, self.scalar())
        elif kind == "wrapped":
            large = self.pick([BIG, HUGE])
            left, right = add(left, large), self.pick([large, add(right, large), right])
        elif kind == "unsigned":
            dtype = self.pick(["uint32", "uint64", "uint8"])
            left, right = left.to(dtype), right.to(dtype)
        relation = self.weighted({"<": 8, "<=": 1, ">": 1, ">=": 3, "==": 0.5, "!=": 1})
        return combine(f"{{}} {relation} {{}}", left, right)

    def mask(self, shape, required=(), probability=0.6):
        """None if there is to be no mask."""
        terms = list(required)
        if self.chance(probability):
            parts = [self.comparison(shape) for _ in range(self.pick([1, 1, 1, 1, 2, 2, 3]))]
            joint = self.pick([" & "] * 4 + [" | ", " & ~"])
            terms.append(combine(joint.join(["{}"] * len(parts)), *parts))
        return combine(" & ".join(["{}"] * len(terms)), *terms) if terms else None
