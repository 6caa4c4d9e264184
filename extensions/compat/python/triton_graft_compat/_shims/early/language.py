"""Arguments of the kernel language that have changed places."""

from collections.abc import Callable
from typing import Any

import triton.language as tl

from ... import _early_catalog, _report
from ..._frontend import unwrap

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


def install(patch: Any) -> None:
    patch.wrap(tl, "dot", _dot)
    patch.wrap(tl.tensor, "to", _to)
