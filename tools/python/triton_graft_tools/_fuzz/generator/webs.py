"""Kernels of dense arithmetic in a few types, where most values have several users.

ptxas pairs, predicates and spills values according to who else needs them, which no chain shows.
"""

from .. import model
from ..case import BOOL, TYPES, bits, is_float, is_fp8
from . import accesses, indices
from .draft import Abandoned, Draft, Shape, Variable
from .expressions import cast, combined

_GROUPS, _GROUP_LINES = 24, 3


class _Web:
    def __init__(self, draft: Draft, shape: Shape) -> None:
        self.draft, self.shape = draft, shape
        self.types = {each.dtype: 0.3 if is_fp8(each.dtype) else 1 for each in draft.visible()}
        self.unused: set[Variable] = set()

    def take(self, dtype: str = "") -> Variable:
        """Most often a recent value, since the patterns are of neighbours."""
        known = self.draft.visible(dtype)
        variable = self.draft.random.choice(known[-5:] if self.draft.chance(0.7) else known)
        self.unused.discard(variable)
        return variable

    def operand(self, dtype: str) -> str:
        is_literal = not is_fp8(dtype) and self.draft.chance(0.2)
        return accesses.literal(self.draft, dtype) if is_literal else self.take(dtype).name

    def condition(self) -> str:
        draft, left = self.draft, self.take()
        if is_fp8(left.dtype) or draft.chance(0.3):
            return indices.loose_mask(draft, self.shape, 0)
        relation = draft.random.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"{left.name} {relation} {self.operand(left.dtype)}"

    def expression(self, dtype: str) -> str:
        draft = self.draft
        kinds = {"where": 4, "cast": 3} | ({} if is_fp8(dtype) else {"binary": 8, "unary": 3})
        kind = draft.pick(kinds)
        if kind == "cast" and (others := [each for each in self.types if each != dtype]):
            source = self.take(draft.random.choice(others))
            return cast(source.name, source.dtype, dtype)
        first = self.take(dtype).name
        if kind == "binary":
            return combined(draft, dtype, first, self.operand(dtype))
        if kind != "unary":
            sides = draft.random.sample([first, self.operand(dtype)], 2)
            return f"tl.where({self.condition()}, {', '.join(sides)})"
        forms = ["tl.abs({})", *["-{}"] * (dtype[0] != "u")]
        if not is_float(dtype):
            forms += ["{} >> 1", "{} << 1", "{} & 7", "{} // 2", "{} % 4", "{} % 3"]
        return draft.random.choice([*forms, f"({cast('({} > 0)', BOOL, dtype)})"]).format(first)

    def add_values(self) -> None:
        for _ in range(_GROUP_LINES):
            dtype = self.draft.weighted(self.types)
            self.unused.add(self.draft.let(self.expression(dtype), dtype, self.shape))

    def add_updates(self) -> None:
        """They are in a branch or a loop, and change values that are already there."""
        draft = self.draft
        count = draft.argument(draft.random.choice([0, 2, 3]))
        with draft.nested(draft.random.choice([f"if {count} > 2:", f"for _ in range({count}):"])):
            for _ in range(_GROUP_LINES):
                variable = self.take()
                draft.write(f"{variable.name} = {self.expression(variable.dtype)}")
                self.unused.add(variable)


def write(draft: Draft) -> None:
    """Keeps each group of lines that is legal, since few kernels would have only such."""
    draft.set_taste({each: 3 if bits(each) < 32 else 0.3 for each in TYPES})
    draft.set_taste({"descriptors": 0, "block pointers": 0, "masked stores": 0.1})
    draft.set_taste(
        {kind: draft.random.choice([1, 3]) for kind in ("where", "cast", "binary", "unary")}
    )
    each_thread = draft.weighted({1: 3, 2: 2, 4: 1, 8: 1})
    shape = (draft.dim(draft.options["num_warps"] * draft.warp_size * each_thread),)
    if "ptx" in draft.abilities and draft.chance(0.3):
        draft.options["maxnreg"] = draft.random.choice([24, 32])
    for dtype in dict.fromkeys(draft.dtype(TYPES) for _ in range(3)):
        for _ in range(2):
            draft.let(accesses.load(draft, dtype, shape), dtype, shape)
    model.run(draft.finish())

    web, has_control_flow = _Web(draft, shape), draft.chance(0.5)
    for _ in range(_GROUPS):
        kept = list(draft.lines), list(draft.scope), set(web.unused)
        try:
            web.add_updates() if has_control_flow and draft.chance(0.2) else web.add_values()
            model.run(draft.finish())
        except (Abandoned, model.Illegal):
            draft.lines, draft.scope, web.unused = kept
    for each in draft.visible(shape=shape):
        if each in web.unused or draft.chance(0.3):
            accesses.store(draft, each.name, each.dtype, shape)
