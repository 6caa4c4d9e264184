"""What kernels and builtins called."""

from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.language import core, semantic

from ..._frontend import HAS_SEMANTIC

__all__ = ["_to_tensor", "builtin", "extern", "printf"]

printf = tl.device_print


def builtin(function: Callable[..., Any]) -> Any:
    return core.builtin(function)  # Looked up late, for the shim of `_builder`.


extern = builtin


def _to_tensor(x: Any, builder: Any) -> Any:
    if HAS_SEMANTIC:
        return semantic.TritonSemantic(builder).to_tensor(x)
    return semantic.to_tensor(x, builder)
