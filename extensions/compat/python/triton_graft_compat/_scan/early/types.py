"""Expressions whose types changed in Triton 3.2 or soon after."""

import ast
from collections.abc import Iterator

import triton.language as tl

from ... import _catalog
from ... import _early_catalog as early
from ..module import Finding
from ..recent.values import Values, argument, called

_HALVES = (tl.float16, tl.bfloat16)
_REFUSE_HALVES = _catalog.KEPT_MATH - {"abs", "fdiv", "fma", "umulhi"}
_RANDOM = ("philox", "rand", "rand4x", "randint", "randint4x", "randn", "randn4x")


def _has_float(values: Values, node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _has_float(values, node.left) or _has_float(values, node.right)
    return isinstance(values.of(node).number, float)


def in_call(values: Values, call: ast.Call) -> Iterator[Finding]:
    name, args = called(values.module, call)
    first, dotted = values.of(next(iter(args), None)), values.module.dotted(call.func) or ""
    is_old = getattr(_catalog.lookup(dotted), "rule", None) == _catalog.MATH.rule
    if dotted.endswith("libdevice.pow") and len(args) == 2 and first.is_wide:
        exponent = values.of(args[1])
        if exponent.dtype is None and not exponent.is_constant:
            yield Finding(call, "pow with one operand cast", _catalog.MIXED_TYPES, is_certain=False)
    elif name in _REFUSE_HALVES or is_old or dotted.startswith(_catalog.LIBDEVICE):
        # Of data whose type is not known, only code that is old on its face is suspected.
        is_half = first.dtype in _HALVES
        if (is_half or (is_old and first.is_loaded)) and _has_float(values, args[0]):
            what = "a Python float that made the argument fp32"
            yield Finding(call, what, early.NEEDS_PROMOTION, is_certain=is_half)
    elif name == "sum" and first.dtype == tl.bfloat16 and not argument(call, args, 3, "dtype"):
        yield Finding(call, "tl.sum of bf16", early.BFLOAT16_SUM, is_certain=False)
    elif name in _RANDOM and dotted:
        seed = values.of(argument(call, args, 0, "seed"))
        if isinstance(seed.number, float) or (seed.dtype is not None and seed.dtype.is_floating()):
            yield Finding(call, "a seed that is a float", early.FLOAT_SEED)
