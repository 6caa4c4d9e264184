import ast
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum


def _holds(generator: Any, condition: ast.expr) -> bool:
    value = generator.visit(condition)
    if isinstance(value, tl.tensor):
        raise TypeError("the `if` of a comprehension must be known at compile time")
    return bool(value)


def _patch(patch: Patch) -> None:
    stock = CodeGenerator.visit_ListComp

    def visit_list_comprehension(self: Any, node: ast.ListComp) -> Any:
        clause, *nested = node.generators
        if nested or not clause.ifs or not _frontend.hit(ERRATUM.id):
            return stock(self, node)
        items = self.visit(clause.iter)
        if not isinstance(items, tl.tuple):
            raise NotImplementedError("a comprehension must be over a tuple")
        kept = []
        for item in items:
            self.assignTarget(clause.target, item)
            if all(_holds(self, condition) for condition in clause.ifs):
                kept.append(self.visit(node.elt))
        return tl.tuple(kept)

    patch.attribute(CodeGenerator, "visit_ListComp", visit_list_comprehension)


ERRATUM = Erratum(
    id="comprehension-filter",
    effect="wrong",
    fault="The `if` of a list comprehension is ignored.",
    cure="A hook in the front end applies it.",
    reports=("https://github.com/triton-lang/triton/issues/10887",),
    since=(3, 5),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
