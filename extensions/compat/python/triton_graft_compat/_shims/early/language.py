"""Old spellings in kernels."""

import ast
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator

from ... import _early_catalog, _report
from ..._calls import evaluate, wrap_jitted
from ..._frontend import unwrap
from ..._meanings import restores

# What followed the two operands in Triton 2.0 and 2.1, and in 2.2 and 2.3.
_DOT_ORDERS = (
    ("allow_tf32", "out_dtype"),
    ("acc", "allow_tf32", "max_num_imprecise_acc", "out_dtype"),
)


def _is_flag(args: tuple[Any, ...], position: int) -> bool:
    return len(args) > position and isinstance(unwrap(args[position]), bool)


def _dot(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    for order in _DOT_ORDERS:
        if _is_flag(args, 2 + order.index("allow_tf32")):
            _report.warn("tl.dot's old order of arguments", _early_catalog.DOT_ORDER)
            return original(*args[:2], **dict(zip(order, map(unwrap, args[2:]))), **kwargs)
    return original(*args, **kwargs)


def _to(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 3 and _is_flag(args, 2):
        _report.warn("bitcast as the second argument of .to", _early_catalog.CAST_ORDER)
        return original(*args[:2], bitcast=args[2], **kwargs)
    return original(*args, **kwargs)


def _sum(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(("input", "axis", "keep_dims", "dtype"), args)) | kwargs
    is_bf16 = getattr(given.get("input"), "dtype", None) == tl.bfloat16
    if is_bf16 and unwrap(given.get("dtype")) is None:
        if restores(_early_catalog.BFLOAT16_SUM, "tl.sum of bf16"):
            return call(**given | {"dtype": tl.float32})
    return call(*args, **kwargs)


def _philox(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Every random function passes its seed here."""
    seed = unwrap(args[0]) if args else None
    if not isinstance(seed, float) and not (
        isinstance(seed, tl.tensor) and seed.dtype.is_floating()
    ):
        return call(*args, **kwargs)
    _report.warn("A seed that is a float", _early_catalog.FLOAT_SEED)
    return call(evaluate(tl.cast, seed, tl.uint64), *args[1:], **kwargs)


def _with_tuples(target: ast.expr) -> ast.expr:
    if not isinstance(target, ast.List | ast.Tuple):
        return target
    if isinstance(target, ast.List):
        _report.warn("Assigning to a list of names", _early_catalog.LIST_TARGET)
    return ast.copy_location(ast.Tuple(list(map(_with_tuples, target.elts)), target.ctx), target)


def _assign(original: Callable[..., Any], generator: Any, node: ast.stmt) -> Any:
    if isinstance(node, ast.Assign):
        node.targets = list(map(_with_tuples, node.targets))
    return original(generator, node)


def install(patch: Any) -> None:
    patch.wrap(CodeGenerator, "visit_Assign", _assign)
    wrap_jitted(patch, tl.sum, _sum)
    wrap_jitted(patch, tl.philox, _philox)
    patch.wrap(tl, "dot", _dot)
    patch.wrap(tl.tensor, "to", _to)
