"""Old ways to launch, and the attributes that kernels and autotuners have lost."""

import ast
from collections.abc import Iterator

from ... import _catalog
from ... import _early_catalog as early
from ..module import Finding, Module
from .kinds import Kind, definition, jitted, kind_of, launched, removed_member


def _appends(block: list[ast.stmt], name: str) -> bool:
    members = (it for line in block for it in ast.walk(line) if isinstance(it, ast.Attribute))
    return any(it.attr == "append" and getattr(it.value, "id", None) == name for it in members)


def _leaves_out_constexprs(module: Module, values: ast.expr) -> bool:
    """Whether a list of arguments is made by passing over the parameters that are constexpr."""
    found = definition(module, values)
    if isinstance(found, ast.ListComp | ast.GeneratorExp):
        tests = [it for loop in found.generators for it in loop.ifs]
        negated = [it.operand for it in tests if isinstance(it, ast.UnaryOp)]
        return any(getattr(it, "attr", None) == "is_constexpr" for it in negated)
    if not isinstance(values, ast.Name):
        return False
    return any(
        getattr(it.test, "attr", None) == "is_constexpr"
        and _appends(it.orelse, values.id)
        and not _appends(it.body, values.id)
        for it in ast.walk(module.scope[values])
        if isinstance(it, ast.If)
    )


def _omits_constexprs(module: Module, call: ast.Call, compiled: ast.expr) -> bool:
    if any(isinstance(it, ast.Starred) for it in call.args):
        values = getattr(call.args[0], "value", call)
        return len(call.args) == 1 and _leaves_out_constexprs(module, values)
    kernel = launched(definition(module, compiled))
    function = jitted(module, kernel) if kernel else None
    parameters = function.args.args if function else []
    varying = [it for it in parameters if "constexpr" not in ast.unparse(it.annotation or it)]
    return len(call.args) == len(varying) < len(parameters)


def in_call(module: Module, call: ast.Call) -> Iterator[Finding]:
    if (kernel := launched(call)) is None:
        return
    method, function = getattr(call.func, "attr", None), jitted(module, kernel)
    if method is None and function is None and _omits_constexprs(module, call, kernel):
        yield Finding(call, "a launch without the constexprs", early.LAUNCH_CONSTEXPRS)
    parameters = {it.arg for it in ast.walk(function or call) if isinstance(it, ast.arg)}
    # Another's decorator, such as Inductor's, has a `run` of its own.
    is_tritons = function and all(
        (it or "").startswith("triton.") for it in module.decorators(function)
    )
    for keyword in (it for it in call.keywords if it.arg not in parameters):
        if keyword.arg in early.LAUNCH_OPTIONS:
            yield Finding(keyword, f"{keyword.arg}=", early.CONFIG_OPTION)
        elif keyword.arg in early.LAUNCH_PLACES and is_tritons:
            yield Finding(keyword, f"a launch with {keyword.arg}=", early.LAUNCH_PLACE)
    needed = {"run": "warmup", "warmup": "grid"}.get(method or "")
    if is_tritons and needed and not {it.arg for it in call.keywords} & {None, needed}:
        yield Finding(call, f"kernel.{method} without {needed}=", early.LAUNCH_WARMUP)


def in_member(module: Module, node: ast.Attribute | ast.Subscript) -> Iterator[Finding]:
    owner = node.value
    if isinstance(node, ast.Subscript):
        if isinstance(owner, ast.Attribute) and owner.attr == "metadata":
            is_named = isinstance(getattr(node.slice, "value", None), str)
            if is_named and kind_of(module, owner.value) is Kind.COMPILED:
                yield Finding(node, "metadata[name]", early.METADATA_ITEM)
    elif not isinstance(node.ctx, ast.Load):
        # `calls` finds those that a decorator made.
        if node.attr == "src" and kind_of(module, owner) is Kind.KERNEL:
            if not module.is_kernel(owner):
                yield Finding(node, "assigning kernel.src", _catalog.KERNEL_SOURCE)
    elif change := removed_member(module, owner, node.attr):
        yield Finding(node, f".{node.attr}", change)
