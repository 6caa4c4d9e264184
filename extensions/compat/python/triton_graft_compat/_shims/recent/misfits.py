"""Notices a kernel that an old meaning does not suit, where the front end would let it pass.

The error makes `_meanings` try the kernel again with other meanings.
"""

import os
import tempfile
import threading
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton._C.libtriton import ir

from ..._calls import wrap_builtin
from ..._frontend import unwrap
from ..._meanings import has_restored

_STDERR = 2
_redirecting = threading.Lock()


def _verify(original: Callable[..., bool], code: Any) -> bool:
    """The verifier prints its complaint, and Triton the module, though a retry may succeed."""
    if not has_restored():
        return original(code)
    with _redirecting, tempfile.TemporaryFile() as held:
        stderr = os.dup(_STDERR)
        try:
            os.dup2(held.fileno(), _STDERR)
            is_valid = original(code)
        finally:
            os.dup2(stderr, _STDERR)
            os.close(stderr)
        held.seek(0)
        text = held.read()
    if not is_valid:
        raise RuntimeError(f"error encountered during parsing\n{text.decode(errors='replace')}")
    if text:
        os.write(_STDERR, text)
    return True


def _inline_asm(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Nothing else compares the operands' widths with the registers that are to hold them."""
    result = original(*args, **kwargs)
    names = "asm", "constraints", "args", "dtype", "is_pure", "pack"
    given = {key: unwrap(it) for key, it in (dict(zip(names, args, strict=False)) | kwargs).items()}
    if has_restored():
        pack, is_wide = given["pack"], []
        for operand in given["args"]:
            is_number = isinstance(operand, tl.tensor) and not operand.dtype.is_ptr()
            bits = max(operand.dtype.primitive_bitwidth, 8) if is_number else 32
            # Narrow elements share a register of 32 bits.
            is_wide += [bits >= 32] * -(-pack * min(bits, 32) // 32)
        letters = [it.strip() for it in given["constraints"].split(",")]
        inputs = [it for it in letters if not it.startswith(("=", "~"))]
        pairs = zip(inputs, is_wide, strict=False)
        if len(is_wide) > len(inputs) or any(it in ("c", "h") and wide for it, wide in pairs):
            raise TypeError(f"the operands do not fit the constraints {given['constraints']!r}")
    return result


def install(patch: Any) -> None:
    for owner in (ir.module, ir.OpState):
        if "verify" in vars(owner):
            patch.wrap(owner, "verify", _verify)
    wrap_builtin(patch, tl.inline_asm_elementwise, _inline_asm)
