"""A kernel while it is being written: its lines, its variables and its arguments."""

import collections
import contextlib
import math
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ..._portable.trace import Record
from ..case import TYPES, Case, bits, is_float, is_fp8

_T = TypeVar("_T")

#: Every kernel has this many of each, since some releases build a launcher for each signature.
_BUFFERS, _SCALARS = 10, 6
_TYPE_WEIGHTS = {"int32": 8, "float32": 8, "float16": 3, "bfloat16": 2, "int8": 2, "int64": 2}
_SPECIALS = [0.0, -0.0, math.inf, -math.inf, math.nan, 1.0, -1.5, 0.25, 448.0, -3.0]


class Abandoned(Exception):
    """The draft has outgrown a limit."""


class Dim(NamedTuple):
    """A size is named, so that a reduction can change it everywhere at once."""

    text: str
    size: int

    def over(self, divisor: int) -> "Dim":
        return Dim(f"({self.text} // {divisor})", self.size // divisor)


Shape = tuple[Dim, ...]
ONE, TWO = Dim("1", 1), Dim("2", 2)


class Variable(NamedTuple):
    name: str
    dtype: str
    shape: Shape


class Counter(NamedTuple):
    """An expression that tells the trips of a loop apart, and is from 0 to below `span`."""

    text: str
    span: int


def elements(shape: Shape) -> int:
    return math.prod(dim.size for dim in shape)


def product(shape: Shape) -> Dim:
    return Dim(" * ".join(dim.text for dim in shape if dim != ONE) or "1", elements(shape))


def listed(shape: Shape) -> str:
    return f"[{', '.join(dim.text for dim in shape)}]"


def expanded(text: str, kept: Collection[int], rank: int) -> str:
    """Gives a block, which has the axes `kept`, the others too."""
    if len(kept) in (0, rank):
        return text
    return f"{text}[{', '.join(':' if axis in kept else 'None' for axis in range(rank))}]"


class Draft:
    def __init__(self, seed: str, abilities: Collection[str]) -> None:
        self.random = random.Random(seed)
        self.abilities = abilities
        self.warp_size = 64 if "wide warps" in abilities else 32
        # Each kernel has much of a few features and none of some, which finds more than a blend.
        self._taste: dict[object, float] = collections.defaultdict(
            lambda: self.random.choice([0.01, 0.01, 0.3, 1, 1, 1, 3, 8])
        )
        self.lines: list[str] = []
        self.scope: list[Variable] = []
        #: Those that the loops and branches around this point may assign to.
        self.mutable: list[Variable] = []
        self.counters: list[Counter] = []
        self.buffers: dict[str, Record] = {}
        self.scalars: dict[str, int] = {}
        self.descriptors: dict[str, Record] = {}
        self._roles: dict[tuple[str, str], str] = {}
        self._used: dict[str, int] = collections.Counter()
        self.depth = 0
        #: How many more operations the kernel may have.
        self.fuel = self.random.randint(4, 16)
        self.programs = self.weighted({1: 6, 2: 2, 3: 1})
        self.options = {"num_warps": self.weighted({1: 2, 2: 2, 4: 6, 8: 3, 16: 0.3})}
        if self.chance(0.5):
            self.options["num_stages"] = self.random.randint(1, 4)
        if "clusters" in abilities and self.chance(0.04):
            self.options["num_ctas"] = self.weighted({2: 3, 4: 1})
        self.dims: list[Dim] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def weighted(self, weights: Mapping[_T, float]) -> _T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def pick(self, weights: Mapping[_T, float]) -> _T:
        """As `weighted`, but by this kernel's taste."""
        return self.weighted({each: x * self._taste[each] for each, x in weights.items()})

    def set_taste(self, factors: Mapping[_T, float]) -> None:
        self._taste.update(factors.items())

    def likes(self, feature: str, probability: float) -> bool:
        return self.chance(min(0.9, probability * self._taste[feature] / 1.8))

    def dtype(self, among: Collection[str] = ()) -> str:
        """By default, one that has arithmetic."""
        names = among or [each for each in TYPES if not is_fp8(each)]
        able = [each for each in names if not is_fp8(each) or each in self.abilities]
        return self.pick({each: _TYPE_WEIGHTS.get(each, 0.7) for each in able})

    @property
    def most_elements(self) -> int:
        """Compile time goes with the elements that each thread holds."""
        return 32 * self.options["num_warps"] * 16

    def dim(self, size: int) -> Dim:
        if found := [each for each in self.dims if each.size == size]:
            return found[0]
        if len(self.dims) == 10:
            raise Abandoned
        self.dims.append(Dim("MNKLPQRSTU"[len(self.dims)], size))
        return self.dims[-1]

    def axis(self, beside: Shape = (), least: int = 1) -> Dim:
        """A size for one more axis of a block."""
        room = max(least, self.most_elements // elements(beside))
        known = [each for each in self.dims if least <= each.size <= room]
        if known and self.chance(0.65):
            return self.random.choice(known)
        sizes = [1 << power for power in range(13) if least <= 1 << power <= room]
        # Blocks must often be large enough that a thread holds several neighbours.
        weights = {size: 3 if 4 * size >= room else 0.3 if size == 1 else 1 for size in sizes}
        return self.dim(self.weighted(weights))

    def shape(self, rank: int | None = None) -> Shape:
        known = [each.shape for each in self.scope if each.shape]
        if rank is None and known and self.chance(0.5):
            return self.random.choice(known)
        shape: Shape = ()
        for left in reversed(range(self.pick({0: 1, 1: 6, 2: 8, 3: 1}) if rank is None else rank)):
            shape += (self.axis((*shape, Dim("", 4**left))),)
        return tuple(self.random.sample(shape, len(shape)))

    def name(self, prefix: str) -> str:
        self._used[prefix] += 1
        return f"{prefix}{self._used[prefix] - 1}"

    def write(self, line: str) -> None:
        self.lines.append("    " * self.depth + line)

    def let(self, text: str, dtype: str, shape: Shape, prefix: str = "v") -> Variable:
        variable = Variable(self.name(prefix), dtype, shape)
        self.write(f"{variable.name} = {text}")
        self.scope.append(variable)
        return variable

    @contextlib.contextmanager
    def nested(self, header: str, counter: Counter | None = None) -> Iterator[None]:
        saved = self.scope, self.mutable, self.counters
        self.scope, self.mutable = list(self.scope), list(self.mutable)
        self.counters = [*self.counters, *filter(None, [counter])]
        self.write(header)
        self.depth += 1
        yield
        self.depth -= 1
        self.scope, self.mutable, self.counters = saved

    def buffer(self, role: str, dtype: str, low: int = -4, high: int = 4) -> str:
        """There is one for each role and type."""
        if (role, dtype) not in self._roles:
            if len(self.buffers) == _BUFFERS:
                raise Abandoned
            name = self._roles[role, dtype] = self.name(role.partition(" ")[0])
            values: Record = {"low": max(low, 0) if dtype[0] == "u" else low, "high": high}
            if role == "special":
                finite = dtype == "float8e4nv"
                values = {"choices": [str(x) for x in _SPECIALS if not (finite and math.isinf(x))]}
            self.buffers[name] = {"dtype": dtype, "seed": self.random.randrange(1000), **values}
        return self._roles[role, dtype]

    def source(self, dtype: str) -> str:
        is_wide = not is_float(dtype) and self.likes("wide data", 0.2)
        return self.buffer("src wide", dtype, -100, 100) if is_wide else self.buffer("src", dtype)

    def argument(self, value: int) -> str:
        """The number, known only at run time if there is room. Triton would make 1 a constant."""
        known = [name for name, each in self.scalars.items() if each == value]
        if not known and value != 1 and len(self.scalars) < _SCALARS:
            known.append(self.name("n"))
            self.scalars[known[0]] = value
        return known[0] if known else f"({value})"

    def number(self, value: int, unknown: float = 0.5) -> str:
        return self.argument(value) if self.chance(unknown) else f"({value})"

    def region(self, buffer: str, size: int, unit: int = 16) -> str:
        """A pointer to `size` elements that no other statement, trip or program has."""
        size = -(-size // unit) * unit
        start = -(-self._used[buffer] // unit) * unit
        terms = [buffer, *[str(start)] * (start > 0)]
        program = [Counter("tl.program_id(0)", self.programs)] * (self.programs > 1)
        for counter in reversed([*program, *self.counters]):
            terms.append(f"{counter.text} * {size}")
            size *= counter.span
        self._used[buffer] = start + size
        return " + ".join(terms)

    def visible(self, dtype: str = "", shape: Shape | None = None) -> Sequence[Variable]:
        return [
            each
            for each in self.scope
            if (each.dtype == dtype if dtype else each.dtype[0] != "*")
            and shape in (None, each.shape)
        ]

    def finish(self) -> Case:
        spare = {"dtype": "int32", "seed": 0}
        buffers = self.buffers | {f"unused{x}": spare for x in range(len(self.buffers), _BUFFERS)}
        scalars = self.scalars | {f"idle{x}": 0 for x in range(len(self.scalars), _SCALARS)}
        sizes = [f"{dim.text}: tl.constexpr = {dim.size}" for dim in self.dims]
        body = "\n".join([*sizes, *self.lines])
        arguments = buffers, scalars, self.descriptors
        return Case(body, *arguments, self.programs, self.options, self.warp_size)


def row_unit(dtype: str) -> int:
    """The elements in 16 bytes, to which descriptors are aligned."""
    return 128 // bits(dtype)
