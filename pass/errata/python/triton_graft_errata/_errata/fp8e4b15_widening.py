import sys
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder

from .. import _frontend
from .._erratum import Erratum

_MODULE = "triton.language.extra.cuda.utils"


def _convert(stock: Any, value: Any, kind: Any, *args: Any, **kwargs: Any) -> Any:
    result, builder = stock(value, kind, *args, **kwargs), current_builder()
    if builder and result.dtype not in (kind.scalar, tl.float8e4b15) and _frontend.hit(ERRATUM.id):
        return builder.call(result.to, kind.scalar)
    return result


def _patch(patch: Patch) -> None:
    patch.when_imported(
        _MODULE, lambda: patch.wrap(sys.modules[_MODULE], "convert_custom_float8", _convert)
    )


ERRATUM = Erratum(
    id="fp8e4b15-widening",
    effect="wrong",
    fault="A float8e4b15 becomes a float16, whatever type but float32 it is cast to.",
    cure="A hook in the front end casts it again.",
    reports=(),
    targets=("cuda",),
    patch=_patch,
)
