"""Names the variables that stand beside a pointer, and hold what the block pointer knew."""

import ast
import itertools
import re
from typing import NamedTuple

from ..module import Module
from .operations import Dimensions

_AFFIXES = re.compile(r"^(p|ptr|bp)_(?=[A-Za-z])|(?<=\w)(_block|_tile)?_(ptrs?|pointer|bp)$")
_AXES = ("row", "col")


class Part(NamedTuple):
    """Equal parts share a variable. They have one type, which loops and branches require."""

    kind: str
    rank: int = 0
    dimensions: Dimensions = ()
    #: Tells blocks of different shapes apart.
    block: object = None

    @property
    def word(self) -> str:
        if self.rank == 1 or len(self.dimensions) == self.rank:
            return self.kind
        if self.rank > len(_AXES):
            return self.kind + "".join(map(str, self.dimensions))
        axis = _AXES[self.dimensions[0]]
        return {"index": f"{axis}s", "size": f"{axis}_count"}.get(self.kind, f"{axis}_{self.kind}")


POINTERS = Part("pointers")


class Names:
    """Those of one function."""

    def __init__(self, module: Module, function: ast.FunctionDef) -> None:
        self._taken = {name for scope, name in module.bindings if scope is module.tree}
        for node in ast.walk(function):
            self._taken.add(getattr(node, "id", None) or getattr(node, "arg", None) or "")
        self._given: dict[tuple[str, Part], str] = {}

    def fresh(self, *wishes: str) -> str:
        numbered = (f"{wishes[0]}_{it}" for it in itertools.count(2))
        name = next(it for it in itertools.chain(wishes, numbered) if it not in self._taken)
        self._taken.add(name)
        return name

    def of(self, pointer: str, part: Part) -> str:
        if part == POINTERS:
            return pointer
        if (pointer, part) not in self._given:
            stems = (_AFFIXES.sub("", pointer), pointer)
            self._given[pointer, part] = self.fresh(*(f"{it}_{part.word}" for it in stems))
        return self._given[pointer, part]

    def for_block_of(self, base: ast.expr) -> str:
        """For a block pointer that had no name."""
        while isinstance(base, ast.BinOp):
            base = base.left
        stem = _AFFIXES.sub("", base.id) if isinstance(base, ast.Name) else "block"
        stems = itertools.chain([stem], (f"{stem}_{it}" for it in itertools.count(2)))
        return self.fresh(next(name for it in stems if (name := f"{it}_ptrs") not in self._taken))
