"""Gives each finding of a block pointer its rewrite, or the reason why it has none."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Iterator

from ... import _catalog
from ..module import Branch, Finding
from ..project import File
from ..source import Edit
from . import operations, webs
from .booleans import Booleans
from .flow import position
from .kernels import Declined, Kernels
from .rewrite import Rewrite, Writer
from .webs import Web

_FUNCTIONS = ("make_block_ptr", "advance")


def _renamed_calls(file: File) -> Iterator[Finding]:
    """Calls by a name that the file imported or assigned, which is reported in its own place."""
    module = file.module
    for node in module.nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            for name in _FUNCTIONS:
                if module.is_language(node.func, name) and module.branch(node) < Branch.SKIPPED:
                    yield Finding(node.func, f"tl.{name}", _catalog.BLOCK_POINTER)


def _pointer(kernels: Kernels, node: ast.AST) -> ast.expr:
    """The expression of the pointer that a finding is about."""
    outer = kernels.module.parent[node]
    if isinstance(node, ast.keyword) and kernels.operation(outer) in operations.PARAMETERS:
        assert isinstance(outer, ast.Call)
        return operations.arguments(kernels, outer)["pointer"]
    call = outer if getattr(outer, "func", None) is node else node
    if not isinstance(call, ast.Call) or kernels.operation(call) not in _FUNCTIONS:
        raise Declined(node, "it is not a plain call of Triton's function")
    kernels.function(call)
    return call


def _groups(kernels: Kernels, found: list[Web]) -> list[list[Web]]:
    """Webs that share a variable change together, as a loop or a branch must keep its type."""
    sharing: dict[tuple[ast.AST, str], list[int]] = defaultdict(list)
    keys = [[(kernels.function(it), webs.name_of(it)) for it in web.variables] for web in found]
    for index, each in enumerate(keys):
        for key in each:
            sharing[key].append(index)
    groups, seen = [], set()
    for first in range(len(found)):
        members = [first] if first not in seen else []
        seen.add(first)
        for index in members:
            joined = {it for key in keys[index] for it in sharing.pop(key, ())} - seen
            seen |= joined
            members += sorted(joined)
        groups += [[found[it] for it in members]] if members else []
    return groups


def _edits(writer: Writer, booleans: Booleans, group: list[Web]) -> list[Edit]:
    as_bytes, edits = any(map(booleans.could_show, group)), set[Edit]()
    for web in group:
        if not web.makes:
            raise Declined(next(iter(web.holders)), "nothing in this file makes it")
        edits |= Rewrite(writer, web, as_bytes).run()
    for earlier, later in itertools.pairwise(sorted(edits)):
        if later.start < earlier.end:
            raise Declined(group[0].makes[0], "one use of it stands inside the operands of another")
    return sorted(edits)


def _drop_import(file: File, finding: Finding, calls: dict[ast.AST, Finding]) -> None:
    """An import goes with the last call that needs it."""
    module, source, alias = file.module, file.module.source, finding.node
    statement = module.parent[alias]
    assert isinstance(alias, ast.alias) and isinstance(statement, ast.ImportFrom | ast.Import)
    local, index = alias.asname or alias.name, statement.names.index(alias)
    uses = [calls.get(it) for it in module.reads(local, alias)]
    is_public = file.path.name == "__init__.py" or module.bound("__all__", module.tree)
    if is_public or file.project.is_used_elsewhere(file.path, local):
        finding.reason = "other files may import the name from this one"
        return
    if not all(it and it.edits for it in uses):
        finding.reason = "the name is still in use"
        return
    if index:
        start, end = source.end(statement.names[index - 1]), source.end(alias)
    elif len(statement.names) > 1:
        # This overlaps the removal of the next name, which then waits for another round.
        start, end = source.start(alias), source.start(statement.names[1])
    elif module.parent[statement] is module.tree and source.add_line_after(statement, ""):
        start, end = source.start(statement), source.line_start((statement.end_lineno or 0) + 1)
    else:
        start = end = 0
    if start == end or b"#" in source.data[start:end]:
        finding.reason = "the import cannot be removed alone"
        return
    finding.edits = [Edit(start, end, ""), *(edit for it in uses if it for edit in it.edits)]


def plan(file: File, found: list[Finding]) -> list[Finding]:
    """The findings, with those of block pointers completed."""
    ours = [it for it in found if it.change is _catalog.BLOCK_POINTER and not it.reason]
    if not ours:
        return found
    renamed = list(_renamed_calls(file))
    found, ours = found + renamed, ours + renamed
    kernels, traced = Kernels(file), list[Web]()
    web_of: dict[ast.AST, Web] = {}
    findings: dict[int, list[Finding]] = defaultdict(list)
    for finding in sorted(ours, key=lambda it: position(it.node)):
        if isinstance(finding.node, ast.alias):
            continue
        try:
            pointer = _pointer(kernels, finding.node)
        except Declined as declined:
            finding.reason = str(declined)
            continue
        if pointer not in web_of:
            traced.append(web := webs.trace(kernels, pointer))
            # Only a web that was declined can end short of another's holders.
            for other in filter(None, map(web_of.get, web.holders)):
                web.reason = other.reason = other.reason or web.reason
            web_of.update(dict.fromkeys(web.holders, web))
        findings[id(web_of[pointer])].append(finding)
    writer, booleans = Writer(kernels), Booleans(kernels)
    for group in _groups(kernels, traced):
        edits, reason = [], next((it.reason for it in group if it.reason), None)
        shared = reason and f"its variable also holds a block pointer that is left, since {reason}"
        try:
            edits = [] if reason else _edits(writer, booleans, group)
        except Declined as declined:
            shared = str(declined)
        for web in group:
            for finding in findings[id(web)]:
                finding.edits, finding.reason = edits, web.reason or shared
    calls: dict[ast.AST, Finding] = {it.node: it for it in ours}
    for finding in (it for it in ours if isinstance(it.node, ast.alias)):
        _drop_import(file, finding, calls)
    return found
