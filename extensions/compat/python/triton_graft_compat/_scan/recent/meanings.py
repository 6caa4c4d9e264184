"""Expressions that compile on both sides of a release, and compute something else."""

import ast
from collections.abc import Iterable, Iterator

import triton.language as tl

from ... import _recent_catalog as recent
from ..._break import Meaning
from ..._numbers import fits
from ..module import Finding, Module
from .values import Value, Values, argument, called

_EXTREMA = {"minimum": 2, "maximum": 2, "clamp": 3, "fma": 3, "umulhi": 2}
_RANDOM = ("rand", "rand4x", "randint", "randint4x", "randn", "randn4x")


def _finding(node: ast.expr, what: str, meaning: Meaning, value: Value) -> Finding:
    """A change that gains precision is what newer code expects, so it is never certain."""
    is_certain = value.dtype is not None and meaning.by_default
    of = value.dtype or "data that may be narrow"
    return Finding(node, f"{what} of {of}", meaning, is_certain=is_certain)


def _is_cut(number: float | None, value: Value) -> bool:
    """Whether a number is rounded or refused, now that it takes the value's type."""
    if number is None:
        return False
    if value.dtype is None:
        return value.is_loaded and isinstance(number, float) and not fits(number, tl.bfloat16)
    if value.is_wide:
        return value.dtype == tl.float32 and float("inf") > abs(number) > 3.5e38
    return (value.dtype.is_floating() or isinstance(number, int)) and not fits(number, value.dtype)


def _extremum(
    node: ast.Call, name: str, operands: list[Value], may_guess: bool
) -> Iterator[Finding]:
    tensors = [it for it in operands if not it.is_constant]
    numbers = [it.number for it in operands if it.number is not None]
    types = [it.dtype for it in tensors]
    for value in tensors:
        is_alone = len(tensors) == 1
        is_narrow = value.dtype is not None and 1 < value.dtype.primitive_bitwidth < 32
        if any(it.is_wide for it in tensors) and not (
            is_alone and any(_is_cut(it, value) for it in numbers)
        ):
            return
        if value.dtype == tl.bfloat16 and None not in types and (name != "fma" or numbers):
            yield _finding(node, name, recent.BFLOAT16 if name != "fma" else recent.SCALARS, value)
        elif (
            value.dtype is not None
            and is_alone
            and any(
                _is_cut(it, value)
                or (is_narrow and isinstance(it, float) == value.dtype.is_floating())
                for it in numbers
            )
        ):
            yield _finding(node, name, recent.SCALARS, value)
        elif may_guess and value.rank != 0 and all(it.is_loaded for it in tensors):
            if name != "fma" or numbers:
                yield _finding(node, name, recent.BFLOAT16, value)
        else:
            continue
        return


def _call(values: Values, call: ast.Call) -> Iterator[Finding]:
    name, args = called(values.module, call)
    operands = [values.of(it) for it in args]
    first = operands[0] if operands else Value()
    if (dotted := values.module.dotted(call.func)) in ("builtins.min", "builtins.max"):
        yield from _extremum(call, dotted.rpartition(".")[2], operands, may_guess=False)
    elif name in _EXTREMA and dotted:
        yield from _extremum(call, name, operands[: _EXTREMA[name]], may_guess=name != "umulhi")
    elif name in ("cumsum", "cumprod") and argument(call, args, 3, "dtype") is None:
        if first.dtype == tl.bfloat16 or first.is_loaded:
            yield _finding(call, f"tl.{name}", recent.BFLOAT16, first)
        elif first.dtype is not None and first.dtype.is_int() and first.dtype.int_bitwidth < 32:
            meaning = recent.NARROW_SUM if name == "cumsum" else recent.NARROW_PRODUCT
            yield _finding(call, f"tl.{name}", meaning, first)
    elif name in ("max", "min") and (first.dtype == tl.bfloat16 or first.is_loaded):
        if getattr(argument(call, args, 2, "return_indices"), "value", False):
            yield _finding(call, f"tl.{name} with indices", recent.BFLOAT16, first)
    elif name == "fdiv" and first.dtype is not None and first.dtype.primitive_bitwidth < 32:
        yield _finding(call, "tl.fdiv", recent.NARROW_DIVISION, first)
    elif (
        name in _RANDOM
        and (offset := values.of(argument(call, args, 1, "offset"))).dtype == tl.int64
    ):
        yield _finding(call, f"tl.{name} with offsets", recent.RANDOM, offset)
    elif name == "unsqueeze" and (values.of(argument(call, args, 1, "dim")).number or 0) < 0:
        yield Finding(call, "tl.unsqueeze with a negative dim", recent.UNSQUEEZE, is_certain=False)


def _is_address(values: Values, node: ast.expr) -> bool:
    outer = values.module.parent[node]
    if isinstance(outer, ast.Call) and outer.args[:1] == [node]:
        name = called(values.module, outer)[0] or ""
        return name in ("load", "store") or name.startswith("atomic_")
    is_base = isinstance(outer, ast.BinOp) and outer.left is node
    return is_base and _is_address(values, outer)  # type: ignore[arg-type]


def _arithmetic(values: Values, node: ast.BinOp) -> Iterator[Finding]:
    left, right = values.of(node.left), values.of(node.right)
    if isinstance(node.op, ast.Sub) and right.dtype in (tl.uint8, tl.uint16, tl.uint32):
        if left.points_to or _is_address(values, node):
            yield _finding(
                node, "subtracting from a pointer an offset", recent.POINTER_MINUS, right
            )
    elif isinstance(node.op, ast.Div | ast.Mod) and left.dtype is not None and left.dtype.is_fp8():
        yield _finding(node, "a division", recent.NARROW_DIVISION, left)


def _copies(statements: Iterable[ast.AST]) -> dict[tuple[str, str], ast.Assign]:
    """The assignments of one variable to another, by their names."""
    return {
        (it.targets[0].id, it.value.id): it
        for it in statements
        if isinstance(it, ast.Assign) and isinstance(it.targets[0], ast.Name)
        if isinstance(it.value, ast.Name)
    }


def in_loop(module: Module, loop: ast.For | ast.While) -> Iterator[Finding]:
    """A variable that is another's twin before the loop, and takes its value before it changes."""
    earlier = (it for it in ast.walk(module.scope[loop]) if getattr(it, "lineno", 0) < loop.lineno)
    twins = _copies(earlier)
    for (name, other), copy in _copies(ast.walk(loop)).items():
        if start := twins.get((name, other)) or twins.get((other, name)):
            lines = [it.lineno for it in module.bound(other, copy) if isinstance(it, ast.Name)]
            is_same = not any(start.lineno < it <= copy.lineno for it in lines)
            if is_same and any(copy.lineno < it <= (loop.end_lineno or 0) for it in lines):
                yield Finding(copy, f"carrying {name} through the loop", recent.LOST_VARIABLE)


def in_kernel(values: Values, node: ast.expr) -> Iterator[Finding]:
    if isinstance(node, ast.Call):
        yield from _call(values, node)
    elif isinstance(node, ast.BinOp):
        yield from _arithmetic(values, node)
    elif isinstance(node, ast.Compare):
        a, b = values.of(node.left), values.of(node.comparators[0])
        for number, value in ((a.number, b), (b.number, a)):
            if _is_cut(number, value):
                yield _finding(node, f"a comparison with {number}", recent.SCALARS, value)
