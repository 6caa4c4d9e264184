"""A hook is a variable: a use that kept the old name would no longer see what the others set."""

import ast
import re
from collections.abc import Callable

from .. import _catalog
from . import names
from .module import Branch, Finding, Module
from .project import File

_OLD_NAMES = {_catalog.hook_break(it).renamed_to: it.rpartition(".")[2] for it in _catalog.HOOKS}


def _may_mean(module: Module, node: ast.AST, hook: str) -> bool:
    """Whether this is the hook's name as a member of anything, or as a string for `getattr`."""
    if isinstance(node, ast.Attribute):
        return node.attr == hook
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and bool(re.fullmatch(rf"([\w.]+\.)?{hook}", node.value))
    is_bound = hook in (getattr(node, "id", None), getattr(node, "name", None))
    return is_bound and isinstance(module.scope[node], ast.ClassDef)


def would_split(file: File, finding: Finding, may_rewrite: Callable[[File, ast.AST], bool]) -> bool:
    """Whether a fix renames a hook, and some file would go on using the old name."""
    new = finding.change.renamed_to
    if not new or new not in _OLD_NAMES:
        return False
    for path in file.project.naming(hook := _OLD_NAMES[new]):
        other = file
        if path != file.path:
            other = File(path, file.project.with_branches(path), file.project)
        module = other.module
        renamed = {it.node for it in names.find(other) if it.edits and path in file.project.given}
        for node in module.nodes:
            if _may_mean(module, node, hook) and module.branch(node) is not Branch.SKIPPED:
                if node not in renamed or not may_rewrite(other, node):
                    return True
    return False
