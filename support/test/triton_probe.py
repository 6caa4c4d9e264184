"""Builtins, blocks and a type for tests. They belong to the extension that is named "probe"."""

import dataclasses

import triton.language as tl

from triton_graft import Extension
from triton_graft._model import registry
from triton_graft.language import Composite, block, builtin


def probe():
    """Each test registers it anew."""
    return Extension(registry.entries["probe"])


@builtin
def flag(builder):
    builder.flag(probe())


@block
def unrolled(builder, body, times):
    for index in range(times):
        body.run(index)


@block
def scope(builder, body, keep=True):
    region = body.region("probe.yield")
    results = builder.op(probe(), "probe.repeat", [], region.types, {"times": 1}, regions=[region])
    if keep:
        body.finish(results)


@builtin
def iterate(builder, function, value, times):
    region = builder.region("probe.yield", lambda x: [builder.call(function, x)], like=[value])
    attributes = {"times": times}
    return builder.op(probe(), "probe.repeat", [value], region.types, attributes, regions=[region])[
        0
    ]


@builtin
def copy(builder, target, source):
    """For the front end alone; no pass lowers it."""
    builder.op(probe(), "probe.copy", [target, source], [], writes=[0])


@builtin
def misuse_region(builder, uses, terminator="probe.yield"):
    region = builder.region(terminator, lambda: None)
    for _ in range(uses):
        builder.op(probe(), "probe.repeat", [], [], {"times": 1}, regions=[region])


@dataclasses.dataclass(frozen=True)
class Cursor(Composite):
    pointer: tl.tensor
    step: int

    @builtin
    def next(self, builder):
        return Cursor(builder.call(self.pointer.__add__, self.step), self.step)

    @builtin
    def __getitem__(self, builder, index):
        return builder.call(tl.load, builder.call(self.pointer.__add__, index))

    @builtin
    def __add__(self, builder, count):
        return Cursor(builder.call(self.pointer.__add__, count * self.step), self.step)

    @builtin
    def __radd__(self, builder, offset):
        return Cursor(builder.call(self.pointer.__add__, offset), self.step)

    @block
    def value(self, builder, body):
        body.run(self[0])


@builtin
def cursor(builder, pointer, step):
    return Cursor(pointer, step)


class Pair(Composite):
    def __init__(self, *items):
        self.items = items


@builtin
def pair(builder, first, second):
    return Pair(first, second)


@dataclasses.dataclass(frozen=True)
class Factor:
    value: int = dataclasses.field(repr=False)


def make_scaling(unit):
    class Scaling(Composite):
        def __init__(self, x, factor):
            self.named, self.factor = {"x": x}, factor

        @builtin
        def get(self, builder):
            return builder.call(self.named["x"].__mul__, unit * self.factor.value)

    return Scaling


SCALINGS = make_scaling(10), make_scaling(100)


@builtin
def scaling(builder, x, kind, factor):
    return SCALINGS[kind](x, Factor(factor))


@builtin
def hidden(builder, name):
    return builder.argument(registry.hidden_argument(f"probe.{name}"))
