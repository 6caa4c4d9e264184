"""Dots that feed one another in and around a loop, as in attention and its linear kin."""

import contextlib

from . import accesses, indices, statements
from .draft import Dim, Draft, Shape, Variable, listed
from .expressions import cast, dot, reduction
from .matmuls import accumulate, loaded_operand


class _Links:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.source = draft.weighted(
            {
                "float16": 6,
                "bfloat16": 3,
                "float32": 1,
                "float8e4nv": "float8e4nv" in draft.abilities,
            }
        )
        self.by_descriptor = draft.chance(0.3)
        is_wide = self.source == "float32"
        least = 32 if self.source == "float8e4nv" else 16
        sizes = {least: 1, 32: 3, 64: 1 if is_wide else 4}
        # Equal sizes let one block serve in many places, and let ptxas confuse their registers.
        self.rows = draft.dim(draft.weighted({32: 1, 64: 8, 128: 2 * (not is_wide)}))
        self.sizes = [draft.dim(draft.weighted(sizes)) for _ in range(draft.random.randint(1, 2))]

    def size(self) -> Dim:
        return self.draft.random.choice(self.sizes)

    def shape(self) -> Shape:
        return self.rows if self.draft.chance(0.8) else self.size(), self.size()

    def operand(self, shape: Shape, eagerness: float) -> str:
        """A block that the kernel already has, or else a loaded one."""
        draft = self.draft
        known = [each.name for each in draft.visible(self.source, shape)]
        known += known[-1:] * 2
        known += [f"tl.trans({each.name})" for each in draft.visible(self.source, shape[::-1])]
        if (totals := draft.visible("float32", shape)) and draft.chance(0.15):
            return self.bounded(draft.random.choice(totals).name)
        if known and draft.chance(eagerness):
            return draft.random.choice(known)
        return loaded_operand(draft, self.source, shape, self.by_descriptor)

    def operands(self, shape: Shape) -> tuple[str, str]:
        inner = self.size()
        return self.operand((shape[0], inner), 0.9), self.operand((inner, shape[1]), 0.3)

    def bounded(self, text: str) -> str:
        """Small enough that the next dot is exact."""
        if self.draft.chance(0.5):
            return cast(f"tl.clamp({text}, -3.0, 3.0)", "float32", self.source)
        return cast(f"(({text}).to(tl.int32) & 3)", "int32", self.source)

    def change(self, block: Variable) -> None:
        draft, (name, _, shape) = self.draft, block
        kind = draft.pick({"mask": 2, "rows": 2, "columns": 0.5, "sign": 1, "shift": 1, "sum": 1})
        if kind in ("rows", "columns"):
            axis = int(kind == "rows")
            text = f"{name} - {reduction(draft, name, 'float32', axis, keep=True)}"
        elif kind == "mask":
            text = f"tl.where({indices.loose_mask(draft, shape, 1)}, {name}, 0)"
        elif kind == "sign":
            text = draft.random.choice([f"-{name}", f"tl.abs({name})", f"{name} * 2"])
        elif kind == "shift":
            text = f"{name} + {accesses.literal(draft, 'float32')}"
        else:
            text = f"{name} + {draft.random.choice(draft.visible('float32', shape)).name}"
        with self.perhaps_guarded(0.3):
            draft.write(f"{name} = {text}")

    def perhaps_guarded(self, probability: float) -> contextlib.AbstractContextManager[None]:
        if self.draft.chance(probability):
            return self.draft.nested(f"if {statements.scalar_condition(self.draft)}:")
        return contextlib.nullcontext()

    def product(self, shape: Shape) -> str:
        draft = self.draft
        block = draft.let(dot(draft, self.source, *self.operands(shape)), "float32", shape)
        for _ in range(draft.weighted({0: 3, 1: 3, 2: 1})):
            self.change(block)
        return self.bounded(block.name)

    def link(self) -> None:
        shape = self.shape()
        self.draft.let(self.product(shape), self.source, shape)

    def update(self, variable: Variable) -> None:
        draft = self.draft
        if variable.dtype == "float32":
            accumulate(draft, self.source, variable, *self.operands(variable.shape))
        else:
            with self.perhaps_guarded(0.2):
                draft.write(f"{variable.name} = {self.product(variable.shape)}")


def write(draft: Draft) -> None:
    draft.options["num_warps"], draft.fuel = draft.weighted({4: 5, 8: 1}), 0
    # Scattered loads of such large blocks take long to compile.
    draft.set_taste({"cells": 3, "computed": 0.1, "loaded": 0.3, "chosen": 0.1})
    links = _Links(draft)
    with statements.observed(draft), contextlib.ExitStack() as stack:
        if draft.chance(0.6):
            links.link()
        else:
            links.operand(links.shape(), 0)
        if draft.chance(0.15):
            stack.enter_context(statements.loop(draft, flatten=draft.chance(0.4)))
        carried = []
        for _ in range(draft.weighted({1: 3, 2: 1})):
            shape = links.shape()
            carried.append(
                draft.let(f"tl.zeros({listed(shape)}, tl.float32)", "float32", shape, "a")
            )
        if draft.chance(0.15):
            shape = links.shape()
            carried.append(draft.let(links.operand(shape, 0.5), links.source, shape, "a"))
        with statements.loop(draft):
            for _ in range(draft.weighted({0: 1, 1: 5, 2: 1})):
                links.link()
            for variable in draft.random.sample(carried, len(carried)):
                links.update(variable)
        if draft.chance(0.2):
            links.link()
