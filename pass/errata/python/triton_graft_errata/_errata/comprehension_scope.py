import ast
import copy
from typing import Any

from triton_graft import Patch
from triton_graft.language import Builder, wrap_syntax

from .. import _frontend
from .._erratum import Erratum


def _rename(builder: Builder, node: ast.ListComp) -> Any:
    targets = (each for clause in node.generators for each in ast.walk(clause.target))
    hidden = {each.id for each in targets if isinstance(each, ast.Name)} & builder.variables.keys()
    suffix = f"_{node.lineno}_{node.col_offset}"
    hidden = {name for name in hidden if not name.endswith(suffix)}
    if not hidden or not _frontend.hit(ERRATUM.id):
        return NotImplemented
    renamed = copy.deepcopy(node)
    for each in ast.walk(renamed):
        if isinstance(each, ast.Name) and each.id in hidden:
            each.id += suffix
    renamed.generators[0].iter = node.generators[0].iter
    return builder.evaluate(renamed)


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.ListComp, _rename)


ERRATUM = Erratum(
    id="comprehension-scope",
    effect="wrong",
    fault="The variable of a list comprehension overwrites one of the same name.",
    cure="A hook in the front end renames it.",
    reports=(),
    since=(3, 5),
    targets=None,
    patch=_patch,
)
