"""Arguments, methods and statements that a release stopped accepting."""

import ast
from collections.abc import Iterator

from .. import _catalog
from .._catalog import TL
from .module import Finding, Module
from .source import Edit, Source

_BUILTIN = {f"{TL}.core.builtin", f"{TL}.core.extern"}
# `tl.flip(x)` works again from this release on.
LAST_BROKEN = {_catalog.FLIP: "3.8"}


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


def _is_named(module: Module, call: ast.Call, name: str) -> bool:
    dotted = module.dotted(call.func) or ""
    return dotted.startswith("triton.") and dotted.endswith(f".{name}")


def _options(module: Module, call: ast.Call) -> Iterator[Finding]:
    launch = isinstance(call.func, ast.Subscript)
    for keyword in call.keywords if launch or _is_named(module, call, "Config") else []:
        if keyword.arg in _catalog.WARP_SPECIALIZATION_OPTIONS:
            literal = isinstance(keyword.value, ast.Constant | ast.Name)
            edits = _without(module.source, call, keyword) if literal and not launch else []
            yield Finding(keyword, f"{keyword.arg}=", _catalog.CONFIG, edits)
        elif keyword.arg == "cluster_dims":
            yield Finding(keyword, "cluster_dims=", _catalog.CLUSTER_DIMS)


def _ast_source(module: Module, call: ast.Call) -> Iterator[Finding]:
    tables = call.args[1:3]
    for keyword in call.keywords:
        if keyword.arg == "constants":
            start = module.source.start(keyword)
            edit = Edit(start, start + len("constants"), "constexprs")
            yield Finding(keyword, "ASTSource(constants=)", _catalog.CONSTANTS, [edit])
        if keyword.arg in ("signature", "constants", "constexprs"):
            tables.append(keyword.value)
    for table in tables:
        if isinstance(table, ast.JoinedStr) or isinstance(getattr(table, "value", None), str):
            yield Finding(table, "a signature in one string", _catalog.SIGNATURE_STRING)
        elif any(type(getattr(key, "value", None)) is int for key in getattr(table, "keys", [])):
            yield Finding(table, "an integer key in ASTSource", _catalog.SIGNATURE_KEYS)


def _dot(module: Module, call: ast.Call) -> Iterator[Finding]:
    for keyword in call.keywords:
        if keyword.arg in ("trans_a", "trans_b"):
            edits = []
            if isinstance(keyword.value, ast.Constant) and len(call.args) >= 2:
                edits = _without(module.source, call, keyword)
                spelled = module.spell(f"{TL}.trans", call)
                if spelled is None:
                    edits = []
                elif edits and keyword.value.value:
                    operand = call.args[keyword.arg == "trans_b"]
                    edits += module.source.surround(operand, f"{spelled[0]}(", ")") + spelled[1]
            yield Finding(keyword, f"tl.dot({keyword.arg}=)", _catalog.TRANSPOSE, edits)


def _call(module: Module, call: ast.Call) -> Iterator[Finding]:
    yield from _options(module, call)
    method = getattr(call.func, "attr", None)
    if _is_named(module, call, "ASTSource"):
        yield from _ast_source(module, call)
    elif module.is_language(call.func, "dot"):
        yield from _dot(module, call)
    elif method in ("fill_1d_tma_descriptor", "fill_2d_tma_descriptor"):
        yield Finding(call, method, _catalog.HOST_DESCRIPTOR)
    elif method == "flip" and module.in_kernel(call) and not call.keywords:
        if len(call.args) == module.is_language(call.func, "flip"):
            end = module.source.end(call) - 1
            bare = module.source.data[:end].rstrip().endswith((b",", b"("))
            edit = Edit(end, end, "dim=-1" if bare else ", dim=-1")
            yield Finding(call, "tl.flip without dim", _catalog.FLIP, [edit])
    elif method == "advance" and module.in_kernel(call) and not module.dotted(call.func):
        yield Finding(call, ".advance", _catalog.BLOCK_POINTER)
    elif method in ("load", "store") or _is_named(module, call, "load"):
        for keyword in call.keywords if module.in_kernel(call) else []:
            if keyword.arg in ("boundary_check", "padding_option"):
                yield Finding(keyword, f"{keyword.arg}=", _catalog.BLOCK_POINTER)


def _is_kernel(module: Module, node: ast.expr) -> bool:
    bindings = module.bound(node.id, node) if isinstance(node, ast.Name) else []
    return any(module.decorators(it) == {"triton.jit"} for it in bindings)


def _attribute(module: Module, node: ast.Attribute) -> Iterator[Finding]:
    if node.attr == "cluster_dims" and getattr(node.value, "attr", None) == "metadata":
        yield Finding(node, "metadata.cluster_dims", _catalog.CLUSTER_DIMS)
    elif node.attr == "cache" and _is_kernel(module, node.value):
        yield Finding(node, "kernel.cache", _catalog.KERNEL_CACHE)
    elif node.attr == "src" and isinstance(node.ctx, ast.Store) and _is_kernel(module, node.value):
        yield Finding(node, "assigning kernel.src", _catalog.KERNEL_SOURCE)


def find(module: Module) -> Iterator[Finding]:
    for node in module.nodes:
        if isinstance(node, ast.Call):
            yield from _call(module, node)
        elif isinstance(node, ast.Attribute) and not module.is_guarded(node):
            yield from _attribute(module, node)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            if module.in_kernel(node):
                yield Finding(node, "assigning to a tuple item", _catalog.TUPLE_ITEM)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple):
            names = getattr(node.targets[0], "elts", node.value.elts)
            if len(names) < len(node.value.elts) and module.in_kernel(node):
                yield Finding(node, "unpacking more values than names", _catalog.EXTRA_VALUES)
        elif isinstance(node, ast.FunctionDef) and module.decorators(node) & _BUILTIN:
            parameters = {it.arg: it for it in (*node.args.args, *node.args.kwonlyargs)}
            if "_builder" in parameters and "_semantic" not in parameters:
                yield Finding(parameters["_builder"], "a builtin taking _builder", _catalog.BUILDER)
