"""Random kernels, each with an interpreter that counts its work in Python's own integers.

Every operator gets operands of one type, so the interpreter needs none of Triton's promotion rules
and shares nothing with its front end or with the pass.
"""

import collections
import dataclasses
import itertools
import operator
import random
from collections.abc import Callable

import numpy as np

ARGUMENTS = {"a": "int32", "b": "int32", "c": "int32", "wide": "int64", "huge": "uint64"}
TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DATA = 16
MAX_STEPS = 3000


class Undefined(Exception):
    """These arguments give the kernel no one meaning, or take too long."""


class Return(Exception):
    pass


def limits(kind):
    bits = int(kind.lstrip("uint"))
    least = 0 if kind[0] == "u" else -(1 << bits - 1)
    return least, least + (1 << bits) - 1


def wrap(value, kind):
    least, most = limits(kind)
    return (value - least) % (most - least + 1) + least


def quotient(x, y, kind):
    if y == 0 or (x, y) == (limits(kind)[0], -1):
        raise Undefined
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


ARITHMETIC = {
    "({} + {})": lambda x, y, kind: x + y,
    "({} - {})": lambda x, y, kind: x - y,
    "({} * {})": lambda x, y, kind: x * y,
    "({} // {})": quotient,
    "({} % {})": lambda x, y, kind: x - y * quotient(x, y, kind),
    "({} & {})": lambda x, y, kind: x & y,
    "({} | {})": lambda x, y, kind: x | y,
    "({} ^ {})": lambda x, y, kind: x ^ y,
    "({} << {})": lambda x, y, kind: x << y,
    "({} >> {})": lambda x, y, kind: x >> y,
    "tl.minimum({}, {})": lambda x, y, kind: min(x, y),
    "tl.maximum({}, {})": lambda x, y, kind: max(x, y),
}
WEIGHTS = [9, 5, 5, 2, 2, 1, 0.5, 0.5, 1, 1, 1, 1]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
LOGIC = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


@dataclasses.dataclass
class Value:
    text: str
    kind: str
    shape: tuple
    #: From the names in scope to an integer, or an array of them.
    get: Callable


def apply(template, kind, function, *operands):
    each = np.frompyfunc(function, len(operands), 1)
    return Value(
        template.format(*(x.text for x in operands)),
        kind,
        np.broadcast_shapes(*(x.shape for x in operands)),
        lambda scope: each(*(np.asarray(x.get(scope), object) for x in operands)),
    )


def named(name, kind, shape=()):
    return Value(name, kind, shape, lambda scope: scope[name])


def constant(number, kind):
    number = wrap(number, kind)
    return Value(f"tl.full([], {number}, tl.{kind})", kind, (), lambda scope: number)


def cast(value, kind):
    if value.kind == kind:
        return value
    return apply(f"{{}}.to(tl.{kind})", kind, lambda x: wrap(int(x), kind), value)


def arithmetic(template, x, y):
    kind, function = x.kind, ARITHMETIC[template]
    return apply(template, kind, lambda p, q: wrap(function(p, q, kind), kind), x, cast(y, kind))


def indent(lines):
    return [f"    {line}" for line in lines]


class Kernel:
    """`windows` names the ways, of "descriptor" and "block pointer", that this Triton has."""

    def __init__(self, seed, windows=()):
        self.random = random.Random(seed)
        self.windows = windows
        self.names = (f"v{number}" for number in itertools.count())
        # Most kernels are plain in most ways, or hardly any count would be exact.
        self.types = ["int32"] * 3 + self.random.sample(TYPES, self.random.choice([0, 1, 2, 4]))
        self.extreme = self.random.choice([0, 0, 0.05, 0.2])
        self.weights = WEIGHTS if self.chance(0.6) else WEIGHTS[:3] + [0] * 9
        self.rows, self.columns = self.random.choices([1, 2, 4, 8, 16], k=2)
        values = [named(name, kind) for name, kind in ARGUMENTS.items()]
        values += [named(f"tl.program_id({axis})", "int32") for axis in (0, 0, 0, 1, 2)]
        values += [named("tl.num_programs(0)", "int32")]
        if self.chance(0.2):
            values += [named("datum", "int32")] * 4
        self.lanes = [self.lane(self.rows, "[:, None]"), self.lane(self.columns, "[None, :]")]
        if self.chance(0.4):
            self.lanes = [self.lane(self.rows * 4, "")]
        lines, self.run = self.block(values, depth=0, may_return=True)
        parameters = ", ".join(f"{name}: tl.{kind}" for name, kind in ARGUMENTS.items())
        self.source = "\n".join(
            [
                "import triton\nimport triton.language as tl\n",
                f"@triton.jit(do_not_specialize={list(ARGUMENTS)})",
                f"def kernel(In, Out, Sums, Data, {parameters}):",
                f"    datum = tl.load(Data + tl.program_id(0) % {DATA})",
                *indent(lines),
                "",
            ]
        )

    def chance(self, probability):
        return self.random.random() < probability

    def number(self, kind):
        if self.chance(self.extreme):
            edge = self.random.choice(limits(self.random.choice([kind, *self.types])))
            return wrap(edge // self.random.choice([1, 1, 2]) + self.random.randint(-9, 9), kind)
        least = -9 if kind[0] != "u" and self.chance(0.3) else 0
        return self.random.randint(least, self.random.choice([4, 12, 40, 300]))

    def lane(self, size, axes):
        start = self.random.choice([0, 0, 0, 3])
        shape = {"": (size,), "[:, None]": (size, 1), "[None, :]": (1, size)}[axes]
        numbers = np.arange(start, start + size).reshape(shape).astype(object)
        text = f"tl.arange({start}, {start + size}){axes}"
        return Value(text, "int32", shape, lambda scope: numbers)

    def integer(self, values, depth):
        kind = self.random.choice(self.types)
        if depth <= 0 or self.chance(0.15):
            if self.chance(0.25):
                return constant(self.number(kind), kind)
            # The latest names are counters and carried values.
            leaf = self.random.choice(values[-3:] if self.chance(0.45) else values)
            return cast(leaf, kind) if self.chance(0.5) else leaf
        x, y = cast(self.integer(values, depth - 1), kind), self.integer(values, depth - 1)
        if self.chance(0.05):
            choose = lambda flag, p, q: p if flag else q  # noqa: E731
            flag = self.flag(values, depth - 1)
            return apply("tl.where({}, {}, {})", kind, choose, flag, x, cast(y, kind))
        if self.chance(0.03):
            return cast(self.flag(values, depth - 1), kind)
        if self.chance(0.03):
            return apply("tl.abs({})", kind, lambda p: wrap(abs(p), kind), x)
        (template,) = self.random.choices(list(ARITHMETIC), self.weights)
        if "<<" in template or ">>" in template:
            most = int(kind.lstrip("uint")) - 1
            amount = constant(self.random.choice([1, 2, 3, most]), kind)
            y = arithmetic("({} & {})", amount, y) if self.chance(0.4) else amount
        elif "//" in template or "%" in template:
            y = constant(self.number(kind) or 3, kind) if self.chance(0.6) else y
        return arithmetic(template, x, y)

    def flag(self, values, depth):
        if depth > 0 and self.chance(0.35):
            (symbol,) = self.random.choices(list(LOGIC), [8, 2, 1])
            x, y = self.flag(values, depth - 1), self.flag(values, depth - 1)
            return apply(f"({{}} {symbol} {{}})", "int1", LOGIC[symbol], x, y)
        (symbol,) = self.random.choices(list(COMPARISONS), [6, 2, 2, 3, 1, 1])
        x = self.integer(values, depth)
        y = cast(self.integer(values, self.random.choice([0, 0, 1])), x.kind)
        if self.chance(0.15):  # A part that cancels, unless it wraps.
            shared = self.integer(values, 0)
            x, y = arithmetic("({} + {})", x, shared), arithmetic("({} + {})", y, shared)
        flag = apply(f"({{}} {symbol} {{}})", "int1", COMPARISONS[symbol], x, y)
        return apply("(~{})", "int1", operator.not_, flag) if self.chance(0.05) else flag

    @staticmethod
    def scalars(values):
        return [each for each in values if not each.shape]

    def block(self, values, depth, may_return=False):
        """Each kind of statement gives its lines and a function that runs it."""
        values, parts = list(values), []
        for _ in range(self.random.choice([0, 1, 1, 2])):
            parts.append(self.assign(values))
        if may_return and self.chance(0.15):
            parts.append(self.leave(values))
        for _ in range(self.random.choice([1, 1, 1, 2])):
            kinds = [self.access, self.window, self.branch, self.loop]
            weights = [3, 0.5 * bool(self.windows), 1.5 * (depth < 3), 3 * (depth < 2)]
            parts.append(self.random.choices(kinds, weights)[0](values, depth + 1))

        def run(scope):
            scope["counts"]["steps"] += 1
            if scope["counts"]["steps"] > MAX_STEPS:
                raise Undefined
            for _, part in parts:
                part(scope)

        return [line for lines, _ in parts for line in lines], run

    def assign(self, values, kind=None):
        name = next(self.names)
        value = self.integer(values + self.lanes * self.chance(0.5), self.random.randint(0, 2))
        value = cast(value, kind or value.kind)
        lines, get = [f"{name} = {value.text}"], value.get
        if not value.shape and self.chance(0.2):
            flag = self.flag(self.scalars(values), 1)
            other = cast(self.integer(self.scalars(values), 1), value.kind)
            lines += [f"if {flag.text}:", f"    {name} = {other.text}"]
            get = lambda scope: (other if flag.get(scope) else value).get(scope)  # noqa: E731
        values.append(named(name, value.kind, value.shape))
        return lines, lambda scope: scope.update({name: get(scope)})

    def leave(self, values):
        flag = self.flag(self.scalars(values), 1)

        def run(scope):
            if flag.get(scope):
                raise Return

        return [f"if {flag.text}:", "    return"], run

    def branch(self, values, depth):
        flag = self.flag(self.scalars(values), self.random.randint(0, 2))
        (first, then), (second, otherwise) = self.block(values, depth), self.block(values, depth)
        lines = [f"if {flag.text}:", *indent(first), "else:", *indent(second)]
        return lines, lambda scope: (then if flag.get(scope) else otherwise)(scope)

    def loop(self, values, depth):
        scalars, counter = self.scalars(values), next(self.names)
        is_while = self.chance(0.25)
        # Triton's `range` compares as signed, whatever the type.
        kind = self.random.choice([t for t in self.types if is_while or t[0] != "u"])
        first = cast(self.integer(scalars, self.random.choice([0, 0, 1])), kind)
        last = cast(self.integer(scalars, self.random.choice([0, 1])), kind)
        if self.chance(0.4):
            last = arithmetic("({} + {})", first, last)
        elif self.chance(0.5):
            first = constant(0, kind)
        step = constant(self.random.choice([1, 1, 2, 3, 4, 16, 50]), kind)
        if self.chance(0.2):
            step = cast(self.integer(scalars, 1), kind)
        elif not is_while and kind in ("int32", "int64") and self.chance(0.2):
            down = -self.random.choice([1, 3, 16])
            first, last, step = last, first, Value(str(down), kind, (), lambda scope: down)
        inside = list(values)
        setup, start = self.assign(inside)
        carried = inside[-1]
        inside.append(named(counter, kind))
        addend = self.integer(self.scalars(inside if self.chance(0.2) else values), 1)
        (template,) = self.random.choices(list(ARITHMETIC)[:3], [6, 2, 1])
        following = arithmetic(template, carried, addend)
        body, run_body = self.block(inside, depth)
        body.append(f"{carried.text} = {following.text}")
        head = [f"for {counter} in range({first.text}, {last.text}, {step.text}):"]
        if is_while:
            head = [f"{counter} = {first.text}", f"while {counter} < {last.text}:"]
            body.append(f"{counter} += {step.text}")

        def run(scope):
            start(scope)
            at, end, by = (int(each.get(scope)) for each in (first, last, step))
            goes_down = step.text.startswith("-")
            if by <= 0 and not (is_while or goes_down):
                raise Undefined
            # Triton counts up, from the other end.
            top = at - by if goes_down else end + by
            if not is_while and wrap(top, kind) != top:
                raise Undefined
            while at > end if goes_down else at < end:
                scope[counter] = at
                run_body(scope)
                scope[carried.text] = following.get(scope)
                at = wrap(at + by, kind) if is_while else at + by

        return [*setup, *head, *indent(body)], run

    def access(self, values, depth):
        visible = self.scalars(values) if self.chance(0.1) else values + self.lanes
        mask = self.flag(visible, self.random.randint(0, 3))
        shape = np.broadcast_shapes(mask.shape, *[x.shape for x in self.lanes * self.chance(0.5)])
        at = f"tl.zeros({list(shape)}, tl.int32)"
        # No two loads are alike, and each result is used, so none is dead or repeated code.
        loaded = f"tl.load(In + {next(self.names)[1:]} + {at}, {mask.text}, other=0.0)"
        size = int(np.prod(shape))
        line, each_on, flops = self.random.choice(
            [
                (f"tl.store(Out + {at}, 1.0, {mask.text})", {"Out": 2}, 0),
                (f"tl.atomic_add(Sums + {at}, 1, {mask.text})", {"Sums": 8}, 0),
                (f"tl.store(Out + {at}, {loaded} * 3.0, {mask.text})", {"In": 4, "Out": 2}, size),
            ]
        )

        def run(scope):
            on = int(np.broadcast_to(mask.get(scope), shape).astype(bool).sum())
            scope["counts"].update({name: on * each for name, each in each_on.items()}, flops=flops)

        return [line], run

    def window(self, values, depth):
        """Stores a block of a tensor of at most 32 by 32, which may hang over its edges."""
        scalars, name = self.scalars(values), next(self.names)
        rows, columns, row, column, shift = (
            cast(self.integer(scalars, self.random.randint(0, 2)), "int32") for _ in range(5)
        )
        low, one = constant(31, "int32"), constant(1, "int32")
        rows, columns = (
            arithmetic("({} + {})", arithmetic("({} & {})", each, low), one)
            for each in (rows, columns)
        )
        tensor, block = (
            f"Out, [{rows.text}, {columns.text}], [32, 1]",
            "tl.zeros([4, 8], tl.float16)",
        )
        if self.random.choice(self.windows) == "descriptor":
            column, shift = arithmetic("({} * {})", column, constant(8, "int32")), None
            lines = [
                f"{name} = tl.make_tensor_descriptor({tensor}, [4, 8])",
                f"{name}.store([{row.text}, {column.text}], {block})",
            ]
        else:
            lines = [
                f"{name} = tl.make_block_ptr({tensor}, [{row.text}, {column.text}], [4,8], [1,0])",
                f"tl.store(tl.advance({name}, [{shift.text}, 0]), {block}, boundary_check=[0, 1])",
            ]

        def run(scope):
            top, left = row.get(scope) + (shift.get(scope) if shift else 0), column.get(scope)
            if max(abs(top), abs(left)) > 1 << 30:
                raise Undefined  # Releases differ in how wide these offsets are.
            height = sum(0 <= top + i < rows.get(scope) for i in range(4))
            width = sum(0 <= left + i < columns.get(scope) for i in range(8))
            scope["counts"]["Out"] += 2 * height * width

        return lines, run

    def draw_launch(self):
        """A grid, the integer arguments and the contents of `Data`."""
        grid = self.random.choice([1, 2, 3, 7]), *self.random.choices([1, 1, 2, 3], k=2)
        arguments = {name: self.number(kind) for name, kind in ARGUMENTS.items()}
        return grid, arguments, [self.number("int32") for _ in range(DATA)]

    def count(self, grid, arguments, data):
        """Bytes by argument, and `flops`. Raises Undefined."""
        counts = collections.Counter()
        for program in itertools.product(*map(range, grid)):
            scope = {f"tl.program_id({axis})": each for axis, each in enumerate(program)}
            scope |= {"tl.num_programs(0)": grid[0], "datum": data[program[0] % DATA]}
            try:
                self.run({**scope, **arguments, "counts": counts})
            except Return:
                continue
        return counts
