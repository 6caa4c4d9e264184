from typing import Any

import triton
import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_function

from .. import _frontend
from .._erratum import Erratum

_INTEGERS = {16: tl.int16, 32: tl.int32, 64: tl.int64}


@triton.jit
def _turn_negatives(bits, LARGEST: tl.constexpr):  # type: ignore[no-untyped-def]
    return tl.where(bits < 0, bits ^ tl.full([], LARGEST, bits.dtype), bits)


@triton.jit
def _to_key(x, INTEGER: tl.constexpr, LARGEST: tl.constexpr):  # type: ignore[no-untyped-def]
    key = _turn_negatives(x.to(INTEGER, bitcast=True), LARGEST)
    return tl.where(x != x, tl.full([], LARGEST, INTEGER), key)


def by_keys(call: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    """Gives `call` integers in place of floats, and turns those that it returns back."""
    builder, width = current_builder(), x.dtype.is_floating() and x.dtype.primitive_bitwidth
    if not (builder and width in _INTEGERS and _frontend.hit(ERRATUM.id)):
        return call(x, *args, **kwargs)
    largest = tl.constexpr(2 ** (width - 1) - 1)
    keys = call(builder.call(_to_key, x, tl.constexpr(_INTEGERS[width]), largest), *args, **kwargs)
    return builder.call(builder.call(_turn_negatives, keys, largest).to, x.dtype, bitcast=True)


def _patch(patch: Patch) -> None:
    for name in "sort", "topk", "bitonic_merge":
        if hasattr(tl, name):
            wrap_function(patch, getattr(tl, name), by_keys)


ERRATUM = Erratum(
    id="sort-nan",
    effect="wrong",
    fault="`tl.sort` and `tl.topk` lose elements if there is a NaN among them, and on 3.3 an "
    "infinity.",
    cure="Sort integers that have the same order, with NaN last.",
    reports=(),
    targets=None,
    patch=_patch,
)
