"""Random statements, and the kernel that they make."""

import collections
import contextlib
import math
import re

from .accesses import Accesses
from .indices import PID, SCALARS, A, B, N, S, add, lanes, multiply, quotient, remainder
from .source import MAX_ELEMENTS, REACH, Value, combine, literal, resized

#: Loops, with a bound on the counter. None has more than MAX_TRIPS.
RANGES = {
    "3": 3,
    "pid": 6,
    "a % 4": 4,
    "0, n, 128": 600,
    "0, n % 100, 16": 100,
    "c, a, 64": 256,
    "pid * 16, n, b + 100": 600,
    "n, 0, -100": 600,
    "2147483647 - a, 2147483647, 100": math.inf,
}
MAX_TRIPS = 8


class Writer(Accesses):
    def __init__(self, random, extensions):
        super().__init__(random, counts_bytes="intensity" in extensions)
        # A slice of a load is a narrower load.
        self.has_tile = "tile" in extensions and not self.counts_bytes
        #: From 3.5 on, Triton loses a loop's variable that starts as a copy of another.
        self.has_copies = "errata" in extensions
        self.main_shape = self.new_shape()

    def new_shape(self):
        rank = self.weighted({1: 9, 2: 9, 3: 2})
        extents = [1, 2, 4, 8, 8, 16, 16, 32, 32, 64, 64, 128]
        if rank == 1:
            return (self.pick([*extents, 64, 128, 128, 256, 256, 256, 512, 1024]),)
        while math.prod(shape := tuple(self.pick(extents) for _ in range(rank))) > MAX_ELEMENTS:
            pass
        return shape

    def shape(self):
        main = self.main_shape
        line = (self.pick(main),)
        return self.pick([main] * 8 + [line, line, (), *(value.shape for value in self.values)])

    def value(self, shape=None):
        """An earlier value or a new one, of exactly `shape` if that is given."""
        found = [v for v in self.values + self.indices[-2:] if shape in (None, v.shape)]
        if found and self.chance(0.7):
            return self.pick(found[-3:] + found)
        shape = self.shape() if shape is None else shape
        kind = self.weighted({"load": 7, "index": 1, "reduced": 2 * (len(shape) < 2)})
        if kind == "reduced" and math.prod(shape) <= MAX_ELEMENTS // 8:
            axis = self.random.randint(0, len(shape))
            whole = self.value((*shape[:axis], self.pick([2, 8, 8]), *shape[axis:]))
            return self.reduce(whole, axis)
        return self.define(self.index(shape).spread(shape)) if kind == "index" else self.load(shape)

    def block_value(self):
        # An address is then made of a block that a gather or a scan wants in a buffer.
        divisors = [block for block in self.block_divisors if block in self.values]
        if divisors and self.chance(0.6):
            return self.pick(divisors)
        value = self.value()
        return value if value.shape else self.value(self.main_shape)

    def combined(self, x):
        fitting = [value for value in self.values if value.fits(x.shape)]
        y = self.pick(fitting) if fitting and self.chance(0.4) else self.value(x.shape)
        y = (self.index(x.shape) if self.chance(0.15) else y).to(x.dtype)
        forms = ["{0} + {1}", "{0} - {1}", "{0} * {1}", "tl.maximum({0}, {1})", "{0} * 3 + {1}"]
        forms += ["tl.where({0} > {1}, {0} + 1, {1})", "tl.where({2}, {0}, {1})"]
        if "int" in x.dtype:
            forms += ["{0} ^ {1}", "({0} >> 2) + {1}", "{0} // ({1} | 1)"]
        form = self.pick(forms)
        text = form.format(x, y, self.mask(x.shape, (), 1) if "{2}" in form else None)
        return Value(f"tl.cast({text}, tl.{x.dtype})", x.shape, x.dtype)

    def elementwise(self):
        return self.define(self.combined(self.value()))

    def copy(self):
        """Loads that go straight into a store."""
        value = self.load(self.shape())
        self.store(self.combined(value) if self.chance(0.5) else value)

    def consume(self, value):
        """Uses a block in one of the ways that share the loop of its load."""
        kind = self.pick(["store", "store", "keep", "reduce", "atomic"])
        if kind == "store":
            self.store(value)
        elif kind == "atomic":
            self.shared_atomic(value, self.row_addresses(value.shape))
        else:
            self.keep(self.reduce(value) if kind == "reduce" else value)

    def short_rows(self):
        """A flat index whose digits give an address and a mask, as for a permutation or a pad."""
        shape = self.pick([(64,), (128,), (256,), (512,), (4, 64), (2, 128)])
        start = self.pick([multiply(PID, literal(shape[-1])), self.scalar()])
        i = self.name(add(start, lanes(shape, len(shape) - 1)))
        sizes = [self.pick([A, B, self.constant()]) for _ in range(2)]
        column, rest = self.name(remainder(i, sizes[0])), self.name(quotient(i, sizes[0]))
        row = self.load_index(i.shape, rest) if self.chance(0.2) else remainder(rest, sizes[1])
        column = self.pick([column] * 4 + [multiply(column, S), quotient(column, literal(2))])
        terms = [column, multiply(row, self.pick([literal(7), S])), quotient(rest, sizes[1])]
        terms += [multiply(lanes(shape, 0), S)] * (len(shape) - 1)
        index, masks = self.confine(add(*terms))
        for part in [i, column, row]:
            if self.chance(0.35):
                masks.append(
                    combine(f"{{}} {self.pick(['<', '<', '>='])} {{}}", part, self.offset())
                )
        pointer, mask = self.pointer("x", index, shape), self.mask(shape, masks, 0.1)
        self.consume(self.define(self.read("x", pointer, shape, mask)))

    def row_addresses(self, shape):
        """Rows that start where a table says."""
        table = (shape[0], 1) if len(shape) == 2 and self.chance(0.7) else ()
        start = self.pick([PID, *[index for index in self.indices[-1:] if index.fits(table)] * 2])
        row = self.load_index(table, add(start, lanes(table, 0)) if table else start)
        stride = literal(self.pick([3, 8, 11]))
        return add(multiply(self.name(row), stride), lanes(shape, len(shape) - 1))

    def looked_up_rows(self):
        shape = self.pick([(16,), (64,), (128,), (512,), (8, 16), (4, 64), (8, 128)])
        with self.trips() if self.depth < 3 and self.chance(0.5) else contextlib.nullcontext():
            index, masks = self.confine(self.row_addresses(shape))
            for axis in range(len(shape)):
                if self.chance(0.6):
                    masks.append(combine("{} < {}", lanes(shape, axis), self.pick([A, B, N])))
            pointer, mask = self.pointer("x", index, shape), self.mask(shape, masks, 0.1)
            self.consume(self.name(self.read("x", pointer, shape, mask)))

    def stores(self):
        """Several of one shape in a row can share a loop."""
        first = self.value()
        for value in [self.name(self.combined(first)) for _ in range(self.pick([1, 2, 3]))]:
            self.store(value)

    def summable(self, x):
        return self.small(x, "float32") if self.chance(0.3) else x.to(self.pick(["int32", "int64"]))

    def reduce(self, x=None, axis=None):
        x = self.summable(x or self.block_value())
        axis = self.random.randrange(len(x.shape)) if axis is None else axis
        function = self.pick(["sum", "sum", "sum", "max", "min", "argmax"])
        shape, dtype = x.shape[:axis] + x.shape[axis + 1 :], x.dtype
        dtype = "int32" if function == "argmax" else dtype
        result = self.define(Value(f"tl.{function}({x}, {axis})", shape, dtype))
        if self.chance(0.3):
            self.share(remainder(result.to("int32"), self.constant()))
        return result

    def scan(self):
        x = self.summable(self.block_value())
        options = f"{self.random.randrange(len(x.shape))}, reverse={self.chance(0.3)}"
        self.define(x.but(f"tl.cumsum({x}, {options})", bound=math.inf))

    def gather(self):
        x = self.block_value()
        axis = self.random.randrange(len(x.shape))
        positions = combine(f"{{}} & {x.shape[axis] - 1}", self.index(x.shape, 1).to("int32"))
        self.define(x.but(f"tl.gather({x}, {positions.spread(x.shape)}, {axis})"))

    def histogram(self):
        x, bins = self.block_value().to("int32"), self.pick([32, 64])
        flat = f"tl.reshape({x} & {bins - 1}, ({math.prod(x.shape)},))"
        self.define(Value(f"tl.histogram({flat}, {bins})", (bins,)))

    def permuted(self, x):
        order = tuple(self.random.sample(range(len(x.shape)), len(x.shape)))
        return x.but(f"tl.permute({x}, {order})", shape=tuple(x.shape[axis] for axis in order))

    def reshaped(self, x, shape=None):
        size = math.prod(x.shape)
        rows = 2 ** self.random.randrange(size.bit_length())
        shape = shape or self.pick([(size,), (rows, size // rows), (rows, size // rows)])
        return x.but(f"tl.reshape({x}, {shape})", shape=shape)

    def rearrange(self):
        x = self.block_value()
        kind, size = self.pick(["permute", "reshape", "widen", "join", "split"]), math.prod(x.shape)
        if kind == "permute" and len(x.shape) > 1:
            self.define(self.permuted(x))
        elif kind == "widen" and len(x.shape) < 3 and size <= MAX_ELEMENTS // 16:
            axis = self.random.randint(0, len(x.shape))
            thin = self.reshaped(x, (*x.shape[:axis], 1, *x.shape[axis:]))
            self.define(thin.spread(resized(thin.shape, axis, self.pick([2, 16]))))
        elif kind == "join" and len(x.shape) < 3 and size < MAX_ELEMENTS:
            y = self.value(x.shape).to(x.dtype)
            pairs = x.but(f"tl.join({x}, {y})", shape=(*x.shape, 2), bound=max(x.bound, y.bound))
            self.define(self.reshaped(pairs) if self.chance(0.6) else pairs)
        elif kind == "split" and size > 1:
            halves = [x.but(self.fresh_name(), shape=(size // 2,)) for _ in range(2)]
            self.emit(f"{halves[0]}, {halves[1]} = tl.split({self.reshaped(x, (size // 2, 2))})")
            for half in halves:
                self.define(half)
        else:
            self.define(self.reshaped(x))

    def tile(self):
        x = self.block_value()
        axis = self.random.randrange(len(x.shape))
        extent, where = x.shape[axis], self.pick([self.scalar(), literal(0)])
        size = 2 ** self.random.randrange(extent.bit_length())
        step = self.pick([1, 1, 2 if size < extent else 1, -1])
        start = self.random.randint(0, extent - size * abs(step))
        key = f"{start}:{start + size * step}:{step}" if step > 0 else "::-1"
        part = x.but(
            f"{x}[{':, ' * axis}{key}]", shape=resized(x.shape, axis, size if step > 0 else extent)
        )
        rest = extent - part.shape[axis]
        other = self.value(x.shape).to(x.dtype) if self.chance(0.3) else x
        both = x.but(x.text, bound=max(x.bound, other.bound))
        before = self.random.randint(0, rest)
        forms = [
            part,
            x.but(f"tile.slice({x}, {where}, {size}, {axis})", shape=resized(x.shape, axis, size)),
            x.but(f"tile.roll({x}, {self.offset()}, {axis})"),
            x.but(f"tile.pad({part}, {before}, {rest - before}, {axis})"),
            both.but(f"tile.update({other}, {part}, {where}, {axis})"),
        ]
        if math.prod(x.shape) < MAX_ELEMENTS:
            joined = f"tile.concat([{other}, {x}], {axis})"
            forms.append(both.but(joined, shape=resized(x.shape, axis, 2 * extent)))
        result = self.define(self.pick(forms))
        if self.chance(0.3):
            self.store(result)

    def dot(self):
        a = self.block_value()
        if len(a.shape) != 2 or max(a.shape) > 64:
            a = self.value((self.pick([2, 16, 32]), self.pick([4, 16, 32])))
        b = self.value((a.shape[1], self.pick([1, 8, 16, 32])))
        shape, dtype = (a.shape[0], b.shape[1]), self.pick(["float32", "float16", "int8"])
        product = f"tl.dot({self.small(a, dtype)}, {self.small(b, dtype)})"
        dtype = "int32" if dtype == "int8" else "float32"
        if self.chance(0.5):
            product += f" + {self.small(self.value(shape), dtype)}"
        self.define(Value(product, shape, dtype))

    def chain(self):
        """Each link uses the last one twice, which can take a compiler exponential time."""
        shape = self.main_shape
        i, links = self.name(self.flat(shape)), self.pick([3, 6, 12, 20])
        kind = self.pick(["divided", "divided", "moved", "chosen"])
        divisor = self.pick([A, B, literal(50), literal(64)])
        for _ in range(links):
            if kind == "divided":
                link = add(quotient(i, divisor), remainder(i, divisor))
            elif kind == "moved":
                link = add(i, self.reshaped(add(self.reshaped(i), literal(1)), shape))
            else:
                link = combine("tl.where({0} < {1}, {0} + 3, {0} - 2)", i, N, bound=i.bound + 3)
            i = self.name(link.but(link.text, bound=i.bound) if kind == "divided" else link)
        index, masks = self.confine(i)
        self.define(
            self.read("x", self.pointer("x", index, shape), shape, self.mask(shape, masks, 0))
        )

    def variable(self, shape=None):
        """A name that will be assigned again, and starts as no other name's value."""
        start = self.value(shape)
        if start.shape and self.chance(0.3):
            text = f"tl.full({start.shape}, {self.constant()} % 100, tl.{start.dtype})"
        else:
            text = f"{start} + 1"
        return self.define(Value(text, start.shape, start.dtype))

    def assign(self, variable):
        value = self.combined(variable) if self.chance(0.7) else self.value(variable.shape)
        # A plain copy would give two variables one value.
        self.emit(f"{variable} = {value.to(variable.dtype)}{' + 1' * value.text.isidentifier()}")

    @contextlib.contextmanager
    def scope(self, header):
        with self.block(header):
            known = len(self.values)
            yield
            self.keep_unused(self.values[known:])

    @contextlib.contextmanager
    def trips(self):
        counter, limits = (
            self.fresh_name(),
            self.pick(list(RANGES)[: 3 if self.depth > 1 else None]),
        )
        is_while = self.chance(0.15)
        if is_while:
            self.emit(f"{counter} = pid % 2")
        header = f"while {counter} < a % 5:" if is_while else f"for {counter} in range({limits}):"
        with self.block(header):
            self.indices += [Value(counter, bound=5 if is_while else RANGES[limits])] * 2
            yield
            if is_while:
                self.emit(f"{counter} += 1")

    def loop(self):
        first = self.variable()
        alike = [first]
        for _ in range(self.pick([0, 0, 1, 1, 2])):
            is_copy = self.has_copies and self.chance(0.5)
            start = first if is_copy else f"{self.value(first.shape).to(first.dtype)} + 2"
            alike.append(first.but(self.fresh_name()))
            self.emit(f"{alike[-1]} = {start}")
            self.define(alike[-1])
        variables = alike + [self.variable() for _ in range(self.chance(0.3))]

        shape, step = self.shape(), self.pick([literal(16), self.constant(), S, A])
        moving = self.pick([None, "pointer", "index"])
        if moving:
            start = self.address(shape)
            start = start if start.bound < REACH // 2 else remainder(start, literal(1000))
            mover = start.spread(shape).but(self.fresh_name(), bound=start.bound + MAX_TRIPS * 256)
            text = self.pointer("x", start, shape) if moving == "pointer" else start.spread(shape)
            self.emit(f"{mover} = {text} + 0")
        with self.trips():
            known = len(self.values)
            if moving == "pointer":
                self.define(self.read("x", mover, shape, self.mask(shape)))
            elif moving:
                self.indices += [mover] * 2
                self.load(shape)
            self.steps(self.pick([0, 0, 1, 2]))
            rotates = len(alike) > 1 and self.chance(0.6)
            if rotates:
                newest = self.name(first.but(f"{self.combined(first)} + 1"))
            for variable in variables[len(alike) * rotates :]:
                self.assign(variable)
            self.keep_unused(self.values[known:])
            if rotates and self.chance(0.5):
                for older, newer in zip(alike[::-1], [*alike[-2::-1], newest]):
                    self.emit(f"{older} = {newer}")
            elif rotates:
                names = ", ".join(map(str, alike))
                self.emit(f"{names} = {', '.join(map(str, [*alike[1:], first]))}")
            if moving:
                self.emit(f"{mover} += {step}")
        for variable in variables:
            self.keep(variable)

    def branch(self):
        variable = self.variable()
        for header in [f"if {self.comparison(())}:", "else:"][: self.pick([1, 2])]:
            with self.scope(header):
                self.steps(self.pick([0, 0, 1]))
                self.assign(variable)
        self.keep(variable)

    def leave(self):
        with self.block(f"if {self.comparison(())} & (pid > 0):"):
            self.emit("return")

    def atomic(self, value=None):
        self.pick([self.shared_atomic, self.private_atomics])(value or self.value())

    def steps(self, count):
        weights = {self.copy: 14, self.stores: 4, self.elementwise: 5, self.reduce: 4}
        weights |= {self.rearrange: 4, self.gather: 3, self.scan: 1.5, self.dot: 1, self.atomic: 1}
        weights |= {self.histogram: 0.3, self.chain: 0.5, lambda: self.cast(self.shape()): 0.5}
        weights |= {self.short_rows: 4, self.looked_up_rows: 4}
        weights |= {self.tile: 12 * self.has_tile, self.leave: 0.5 * (self.depth == 1)}
        weights |= {self.loop: [0, 6, 3, 0][self.depth], self.branch: [0, 2, 4, 0][self.depth]}
        for _ in range(count):
            known = len(self.block_divisors)
            self.weighted(weights)()
            if len(self.block_divisors) > known and self.chance(0.5):
                self.pick([self.gather, self.gather, self.scan, self.rearrange])()

    def keep_unused(self, values):
        words = re.findall(r"\w+", " ".join(self.lines))
        for value in dict.fromkeys(values):
            if words.count(value.text) == 1 or self.chance(0.05):
                self.keep(value)

    def hoist(self, pattern):
        """Computes once what many lines repeat, since Triton's front end is slow."""
        text, names = "\n".join(self.lines), collections.defaultdict(self.fresh_name)
        text = re.sub(pattern, lambda match: names[match[0]], text)
        self.lines = [*(f"    {name} = {value}" for value, name in names.items()), text]

    def kernel(self):
        self.steps(self.weighted({1: 8, 2: 7, 3: 3, 4: 0.5, 7: 0.1}))
        # Additions that nothing follows may be put off.
        last = self.value() if self.chance(0.08) else None
        self.keep_unused(self.values)
        if last:
            with self.trips() if self.chance(0.4) else contextlib.nullcontext():
                self.atomic(last)
        self.hoist(r"tl\.arange\(0, \d+\)(?:\[[:, None]*\])?")
        self.hoist(r"\([a-z]+ \+ \d{4}(?: \+ pid \* \d+)?\)")
        start = ["    pid0, pid1 = tl.program_id(0), tl.program_id(1)"]
        start += ["    pid = pid0 + pid1 * tl.num_programs(0)"]
        strides = [f"{tensor}_stride" for tensor in self.used]
        header = f"def kernel({', '.join([*self.types, *strides, *SCALARS])}):"
        return "\n".join([header, *start, *self.lines, ""])
