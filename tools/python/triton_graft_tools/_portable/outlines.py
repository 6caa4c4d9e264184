"""Tells which operations each use of Triton's language in a kernel becomes.

While this watches, the IR's locations name those uses in place of source files.
"""

from __future__ import annotations

import ast
import functools
import re
import threading
from typing import Any, Callable  # noqa: UP035

from .exceptions import full_name

_MARK = "graft-use:"
_OPERATION = re.compile(r'^\s*(?:%[^=]*= )?"?([a-z_]+\.[\w.]+)"?(.*)')
#: These only move a value about, or are how one release or another spells a call.
_PLUMBING = re.compile(
    r"tt\.(func|call|return|splat|broadcast|expand_dims|reshape|\w+\.return)$|ub\.|scf\.|cf\."
)
CAST = re.compile(r"arith\.(ext|trunc|\w+to|bitcast)|tt\.(fp_to_fp|bitcast)")
_NUMBER = r"-?[\d.]+([eE][-+]?\d+)?"
_OPERATORS = {
    "Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**",
    "LShift": "<<", "RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "And": "and",
    "Or": "or", "Not": "not", "Invert": "~", "USub": "-", "Eq": "==", "NotEq": "!=", "Lt": "<",
    "LtE": "<=", "Gt": ">", "GtE": ">=",
}  # fmt: skip

_thread = threading.local()
_listeners: list[Callable[[Any, dict[str, Any]], object]] = []


def _use_of(node: Any, callee: Any) -> str:
    """What a kernel's author would call this piece of syntax, if it is Triton's to translate."""
    if isinstance(node, ast.Call):
        callee = getattr(callee, "value", callee)
        name = full_name(callee)
        is_method = hasattr(callee, "__self__") and isinstance(node.func, ast.Attribute)
        if name.startswith("builtins."):
            return name.partition(".")[2] + "()"
        if name.startswith("triton.") and getattr(node.func, "id", "") in ("min", "max", "print"):
            return f"{getattr(node.func, 'id', '')}()"
        if name.startswith("triton.") and is_method:
            return f"triton.language.{getattr(node.func, 'attr', '')}"
        return name if name.startswith("triton.") else ""
    operator = getattr(node, "op", None) or next(iter(getattr(node, "ops", ())), None)
    symbol = _OPERATORS.get(type(operator).__name__)
    return f"the operator {symbol}" if symbol else ""


def _visit(stock: Any, generator: Any, node: Any) -> Any:
    """Triton leaves the location at the last operand. This puts it back on the whole use."""
    stack = vars(_thread).setdefault("stack", [])
    is_inside_triton = full_name(generator.jit_fn).startswith("triton.")
    if not is_inside_triton:
        stack.append([node, None])
    try:
        result = stock(generator, node)
    finally:
        if not is_inside_triton:
            stack.pop()
    if stack:
        if getattr(stack[-1][0], "func", None) is node:
            stack[-1][1] = result
        generator.builder.set_loc(_MARK + _use_of(*stack[-1]), 1, 1)
    return result


def _spelling(name: str, rest: str) -> str:
    """An operation without its operands and shapes."""
    rest = rest.partition(" loc(")[0]
    if name == "arith.constant":
        value = re.sub(r"dense<|>| :.*", "", rest).strip()
        # One release writes 9.0, where another converts 9.
        return f"{name} {float(value) if re.fullmatch(_NUMBER, value) else value}"
    if CAST.match(name):
        return " ".join([name, *re.findall(r"(?<![a-wyz])(?:i|b?f)\d\w*", rest.partition(":")[2])])
    if name in ("tt.load", "tt.store"):  # Their settings are hints for the caches.
        return f"{name} {rest.count('%')}"
    rest = re.sub(r"%[\w.#$-]+| : i\d+\b", "", rest)
    return " ".join([name, *re.findall(r"[\w.+-]+", re.split(r" : [^}]*$", rest)[0])])


def outline(text: str) -> dict[str, list[str]]:
    """The distinct operations of each use, in the order in which the uses first come."""
    places = dict(re.findall(r"^(#loc\d*) = loc\((.*)\)$", text, re.MULTILINE))

    def use_at(place: str) -> str:
        if found := re.search(f'"{_MARK}([^"]*)"', place):
            return found[1]
        return next(
            filter(None, (use_at(places.get(x, "")) for x in re.findall(r"#loc\d*", place))), ""
        )

    uses: dict[str, set[str]] = {}
    constants: set[str] = set()
    # An operation with a region has its location after the region's end.
    open_operations: list[Any] = []
    for line in text.splitlines():
        found = _OPERATION.match(line)
        if line.lstrip().startswith("}") and open_operations:
            found = open_operations.pop()
        if line.endswith("{"):
            constants = set() if found and found[1] == "tt.func" else constants
            open_operations.append(found)
        elif found:
            result, *operands = re.findall(r"%[\w.$-]+", found[0]) or [""]
            is_constant = bool(operands) and constants.issuperset(operands)
            if found[1] == "arith.constant" or is_constant:
                constants.add(result)
            if _PLUMBING.match(found[1]) or (is_constant and CAST.match(found[1])):
                continue
            if use := use_at(line.rpartition(" loc(")[2]):
                uses.setdefault(use, set()).add(_spelling(found[1], found[2]))
    return {use: sorted(operations) for use, operations in uses.items()}


def watch(listener: Callable[[Any, dict[str, Any]], object]) -> None:
    """Calls `listener(function, outline)` as each kernel is compiled. A later call replaces this.

    An outline has the kernel's `variant`, a `stage` (source or ttir), and the `uses` at that stage.
    """
    from triton.compiler import ASTSource, CompiledKernel
    from triton.compiler.code_generator import CodeGenerator

    stock_visit, stock_make_ir = CodeGenerator.visit, ASTSource.make_ir
    stock_init = CompiledKernel.__init__

    def report(source: Any, stage: str, text: str) -> None:
        variant = f"{source.signature} {sorted(map(str, source.constants.items()))}"
        _listeners[0](source.fn, {"variant": variant, "stage": stage, "uses": outline(text)})

    @functools.wraps(stock_make_ir)  # PyTorch counts its parameters.
    def make_ir(source: Any, *args: Any, **kwargs: Any) -> Any:
        module = stock_make_ir(source, *args, **kwargs)
        report(source, "source", str(module))
        return module

    def init(kernel: Any, source: Any, *args: Any, **kwargs: Any) -> None:
        stock_init(kernel, source, *args, **kwargs)
        if isinstance(source, ASTSource) and "ttir" in kernel.asm:
            report(source, "ttir", kernel.asm["ttir"])

    if not _listeners:
        ASTSource.make_ir, CompiledKernel.__init__ = make_ir, init
        CodeGenerator.visit = lambda generator, node: _visit(stock_visit, generator, node)
    _listeners[:] = [listener]
