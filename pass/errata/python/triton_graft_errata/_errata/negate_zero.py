from typing import Any

from triton._C.libtriton import ir

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum


def _minus(semantic: Any, stock: Any, input: Any) -> Any:
    result = stock(input=input)
    # The interpreter has a builder of its own, and no IR to mark.
    if result.dtype.is_floating() and isinstance(result.handle, ir.value):
        result.handle.set_attr("errata.negation", semantic.builder.get_bool_attr(True))
    return result


def _patch(patch: Patch) -> None:
    _frontend.wrap_operation(patch, "minus", _minus)


ERRATUM = Erratum(
    id="negate-zero",
    effect="wrong",
    fault="`-x` is compiled as `0 - x`, which is +0.0 for +0.0.",
    cure="Subtract from -0.0, where the sign can be seen.",
    reports=("https://github.com/triton-lang/triton/pull/10270",),
    fixed_in=(3, 8),
    targets=None,
    in_gluon=True,
    at="source",
    patch=_patch,
)
