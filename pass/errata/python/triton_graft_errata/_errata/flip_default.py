from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_function

from .. import _frontend, _loops
from .._erratum import Erratum


def _flip(call: Any, x: Any, dim: Any = None) -> Any:
    is_missing = _loops.plain(dim) is None and _frontend.hit(ERRATUM.id)
    return call(x, tl.constexpr(len(x.shape) - 1) if is_missing else dim)


def _patch(patch: Patch) -> None:
    wrap_function(patch, tl.flip, _flip)


ERRATUM = Erratum(
    id="flip-default",
    effect="crash",
    fault="`tl.flip` fails unless it is given an axis.",
    cure="A hook in the front end gives it the last.",
    reports=(),
    since=(3, 4),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
