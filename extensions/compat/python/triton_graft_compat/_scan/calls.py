"""Arguments, methods and statements that a release stopped accepting."""

import ast
import re
from collections.abc import Iterator

from .. import _catalog, _recent_catalog
from .._catalog import TL
from . import extra_values, spelling
from .early.kinds import triton_name
from .module import Finding, Module
from .project import File
from .source import Edit, Source

_BUILTIN = {f"{TL}.core.builtin", f"{TL}.core.extern"}
# These work again after this release.
LAST_BROKEN = {_catalog.FLIP: "3.8", _recent_catalog.ACCUMULATOR: "3.7"}
# The breaks that show on the host as an unexpected keyword.
_TYPE_ERRORS = (_catalog.CONFIG, _catalog.CONSTANTS)


def _without(source: Source, call: ast.Call, keyword: ast.keyword) -> list[Edit]:
    """Removes a keyword argument with the comma before it, or with its line if it has one."""
    start, end = source.start(keyword), source.end(keyword)
    line_start = source.line_start(keyword.lineno)
    line_end = source.line_start((keyword.end_lineno or 0) + 1)
    if not source.data[line_start:start].strip() and source.data[end:line_end].strip() == b",":
        return [Edit(line_start, line_end, "")]
    before = source.data[source.start(call) : start].rstrip()
    comma = source.start(call) + len(before) - 1
    comment = b"#" in before.splitlines()[-1]
    return [Edit(comma, end, "")] if before.endswith(b",") and not comment else []


def _is_read(file: File, option: str) -> bool:
    """Whether an option may be read back, from its Config or as a kernel's parameter."""
    module = file.module
    return file.project.is_member_read(option) or any(
        isinstance(it, ast.arg)
        and it.arg == option
        and module.is_jitted(module.parent[module.parent[it]])
        for it in module.nodes
    )


def _options(file: File, call: ast.Call) -> Iterator[Finding]:
    module = file.module
    launch = isinstance(call.func, ast.Subscript)
    for keyword in call.keywords if launch or triton_name(module, call.func) == "Config" else []:
        if keyword.arg in _catalog.WARP_SPECIALIZATION_OPTIONS:
            literal = isinstance(keyword.value, ast.Constant | ast.Name)
            idle = literal and not launch and not _is_read(file, keyword.arg)
            edits = _without(module.source, call, keyword) if idle else []
            yield Finding(keyword, f"{keyword.arg}=", _catalog.CONFIG, edits)
        elif keyword.arg == "cluster_dims":
            yield Finding(keyword, "cluster_dims=", _catalog.CLUSTER_DIMS)


def _ast_source(module: Module, call: ast.Call) -> Iterator[Finding]:
    tables = call.args[1:3]
    for keyword in call.keywords:
        if keyword.arg == "constants":
            start = module.source.start(keyword)
            twice = len(call.args) > 2 or any(it.arg == "constexprs" for it in call.keywords)
            edits = [] if twice else [Edit(start, start + len("constants"), "constexprs")]
            yield Finding(keyword, "ASTSource(constants=)", _catalog.CONSTANTS, edits)
        if keyword.arg in ("signature", "constants", "constexprs"):
            tables.append(keyword.value)
    for table in tables:
        if isinstance(table, ast.JoinedStr) or isinstance(getattr(table, "value", None), str):
            yield Finding(table, "a signature in one string", _catalog.SIGNATURE_STRING)
        elif any(type(getattr(key, "value", None)) is int for key in getattr(table, "keys", [])):
            yield Finding(table, "an integer key in ASTSource", _catalog.SIGNATURE_KEYS)


def _takes(call: ast.Call, count: int) -> bool:
    return len(call.args) == count and not any(isinstance(it, ast.Starred) for it in call.args)


def _flip(module: Module, call: ast.Call) -> Iterator[Finding]:
    edits = []
    if module.is_language(call.func, "flip") and _takes(call, 1):
        end = module.source.end(call.args[0])
        if re.fullmatch(rb"[\s,]*\)", module.source.data[end : module.source.end(call)]):
            edits = [Edit(end, end, ", dim=-1")]
    # The method may be that of something other than a tensor, so it is not rewritten.
    elif getattr(call.func, "attr", None) != "flip" or call.args or module.dotted(call.func):
        return
    yield Finding(call, "tl.flip without dim", _catalog.FLIP, edits)


def _dot(file: File, call: ast.Call) -> Iterator[Finding]:
    module = file.module
    for keyword in call.keywords:
        if keyword.arg in ("trans_a", "trans_b"):
            edits = []
            if isinstance(keyword.value, ast.Constant) and _takes(call, 2):
                edits = _without(module.source, call, keyword)
                spelled = spelling.spell(file, f"{TL}.trans", call.func)
                if spelled is None:
                    edits = []
                elif edits and keyword.value.value:
                    operand = call.args[keyword.arg == "trans_b"]
                    edits += module.source.surround(operand, f"{spelled[0]}(", ")") + spelled[1]
            yield Finding(keyword, f"tl.dot({keyword.arg}=)", _catalog.TRANSPOSE, edits)


def _call(file: File, call: ast.Call) -> Iterator[Finding]:
    module = file.module
    yield from _options(file, call)
    method = getattr(call.func, "attr", None)
    if triton_name(module, call.func) == "ASTSource":
        yield from _ast_source(module, call)
    elif module.is_language(call.func, "dot"):
        yield from _dot(file, call)
    elif method == "flip" or module.is_language(call.func, "flip"):
        if module.in_kernel(call) and not call.keywords:
            yield from _flip(module, call)
    elif method == "advance" and module.in_kernel(call) and not module.dotted(call.func):
        yield Finding(call, ".advance", _catalog.BLOCK_POINTER)
    elif method in ("load", "store") or triton_name(module, call.func) == "load":
        for keyword in call.keywords if module.in_kernel(call) else []:
            if keyword.arg in ("boundary_check", "padding_option"):
                yield Finding(keyword, f"{keyword.arg}=", _catalog.BLOCK_POINTER)


def _attribute(module: Module, node: ast.Attribute) -> Iterator[Finding]:
    if change := module.removed_member(node.value, node.attr):
        owner = {"cluster_dims": "metadata.", "cache": "kernel."}.get(node.attr, "")
        if isinstance(node.ctx, ast.Load):
            yield Finding(node, owner + node.attr, change)
    elif node.attr == "src" and isinstance(node.ctx, ast.Store) and module.is_kernel(node.value):
        yield Finding(node, "assigning kernel.src", _catalog.KERNEL_SOURCE)


def _may_be_tuple_item(module: Module, target: ast.Subscript) -> bool:
    """Slices belong to vendors' forks. A quoted annotation marks what a library unrolls itself."""
    holders = (
        it if isinstance(it, ast.arg) else module.parent[it]
        for it in module.bound(getattr(target.value, "id", ""), target)
    )
    is_marked = any(isinstance(getattr(it, "annotation", None), ast.Constant) for it in holders)
    return not is_marked and not isinstance(target.slice, ast.Slice | ast.Tuple)


def find(file: File) -> Iterator[Finding]:
    module = file.module
    for node in module.nodes:
        if isinstance(node, ast.Call):
            for finding in _call(file, node):
                if finding.change not in _TYPE_ERRORS or not module.recovers(node, "TypeError"):
                    root = spelling.root_of(node.func)
                    if root and not spelling.is_steady(module, root.id, node):
                        finding.edits = []
                    yield finding
        elif isinstance(node, ast.Attribute) and not module.recovers(node, "AttributeError"):
            yield from _attribute(module, node)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            if module.in_kernel(node) and _may_be_tuple_item(module, node):
                yield Finding(node, "assigning to a tuple item", _catalog.TUPLE_ITEM)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple):
            names = getattr(node.targets[0], "elts", node.value.elts)
            if len(names) < len(node.value.elts) and module.in_kernel(node):
                edits = extra_values.edits(file, node.value, names)
                yield Finding(
                    node, "unpacking more values than names", _catalog.EXTRA_VALUES, edits
                )
        elif isinstance(node, ast.FunctionDef) and (
            module.decorators(node) & _BUILTIN or b"__triton_builtin__" in module.source.data
        ):
            parameters = {it.arg: it for it in (*node.args.args, *node.args.kwonlyargs)}
            if "_builder" in parameters and "_semantic" not in parameters:
                yield Finding(parameters["_builder"], "a builtin taking _builder", _catalog.BUILDER)
