"""A kernel's decorators and parameters."""

import ast
from collections.abc import Iterator

from ... import _recent_catalog as recent
from ..._break import TL
from ..early.kinds import definition, triton_name
from ..module import Finding, Module
from ..source import Edit
from .values import Values, argument, called, is_constexpr

_TUNED_NAMES = {"key": 1, "reset_to_zero": 3, "restore_value": 4}
_NUMBERS = (
    "builtins.int",
    "builtins.float",
    *(f"{TL}.{it}" for it in ("float16", "bfloat16", "float32", "float64")),
)


def _entries(module: Module, node: ast.expr | None) -> list[ast.Constant]:
    found = definition(module, node) if node else None
    return [it for it in getattr(found, "elts", ()) if isinstance(it, ast.Constant)]


def _without(module: Module, given: ast.expr | None, entry: ast.Constant) -> list[Edit]:
    """Takes an entry out of a list that is written in the decorator, and has no comments."""
    source = module.source
    if not isinstance(given, ast.List) or "#" in source.text(given) or "(" in source.text(given):
        return []
    position = given.elts.index(entry)
    if position + 1 < len(given.elts):
        return [Edit(source.start(entry), source.start(given.elts[position + 1]), "")]
    if position:
        return [Edit(source.end(given.elts[position - 1]), source.end(entry), "")]
    return [source.replace(given, "[]")]


def _jit(module: Module, call: ast.Call, parameters: list[ast.arg]) -> Iterator[Finding]:
    for keyword in (it for it in call.keywords if (it.arg or "").startswith("do_not_specialize")):
        for entry in _entries(module, keyword.value):
            for position, it in enumerate(parameters):
                is_constant = (
                    is_constexpr(it) or triton_name(module, it.annotation or it) == "constexpr"
                )
                if entry.value in (position, it.arg) and is_constant:
                    edits = _without(module, keyword.value, entry)
                    what = f"the constexpr {it.arg} in {keyword.arg}"
                    yield Finding(keyword, what, recent.NOT_SPECIALIZED, edits)


def _autotune(module: Module, call: ast.Call, function: ast.FunctionDef) -> Iterator[Finding]:
    known = [it.arg for it in ast.walk(function.args) if isinstance(it, ast.arg)]
    below = function.decorator_list[function.decorator_list.index(call) + 1 :]
    # Another library's decorator may add parameters.
    is_certain = all(triton_name(module, getattr(it, "func", it)) for it in below)
    for name, position in _TUNED_NAMES.items():
        given = argument(call, call.args, position, name)
        for entry in _entries(module, given):
            if given and entry.value not in known:
                # In the other two lists it may be a misspelling that a person has to put right.
                edits = _without(module, given, entry) if name == "key" and is_certain else []
                what = f"{entry.value!r} in {name}, which is no parameter,"
                yield Finding(given, what, recent.UNKNOWN_KEY, edits, is_certain=is_certain)


def _contradicts(values: Values, parameter: ast.arg, function: ast.FunctionDef) -> bool:
    """Whether the kernel uses a parameter as a pointer, or expects None for it."""
    module = values.module
    may_be_offset = module.dotted(parameter.annotation) == "builtins.int"
    for use in module.reads(parameter.arg, function.body[0]):
        inner: ast.AST = use
        while isinstance(outer := module.parent[inner], ast.BinOp) and outer.left is inner:
            other = values.of(outer.right)
            if not isinstance(outer.op, ast.Add | ast.Sub) or (
                may_be_offset and other.dtype is None and not other.is_constant
            ):
                break  # The pointer may be the other operand.
            inner = outer
        if isinstance(outer, ast.Compare) and isinstance(outer.ops[0], ast.Is | ast.IsNot):
            return True
        if isinstance(outer, ast.Call) and outer.args[:1] == [inner] and module.dotted(outer.func):
            if called(module, outer)[0] in ("load", "store"):
                return True
    return False


def _annotations(values: Values, function: ast.FunctionDef) -> Iterator[Finding]:
    """They count only where the host passes the arguments."""
    module = values.module
    uses = [module.parent[it] for it in module.reads(function.name, function)]
    if not any(isinstance(it, ast.Subscript) for it in uses):
        return
    integers = []
    for it in function.args.args:
        if (name := module.dotted(it.annotation)) in _NUMBERS:
            if _contradicts(values, it, function):
                yield Finding(it, f"a number's annotation on {it.arg}", recent.ANNOTATION)
            elif name == "builtins.int":
                integers.append(it)
    if integers:
        what = f"`int` on {', '.join(it.arg for it in integers)}, for a float or 2**31 or more,"
        yield Finding(integers[0], what, recent.ANNOTATION, is_certain=False)


def in_kernel_head(values: Values, function: ast.FunctionDef) -> Iterator[Finding]:
    module = values.module
    parameters = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    if function.args.kwarg:
        yield Finding(function.args.kwarg, "a jitted function with **kwargs", recent.ANY_KEYWORDS)
    for call in (it for it in function.decorator_list if isinstance(it, ast.Call)):
        if (name := triton_name(module, call.func)) == "jit":
            yield from _jit(module, call, parameters)
        elif name == "autotune":
            yield from _autotune(module, call, function)
    yield from _annotations(values, function)
