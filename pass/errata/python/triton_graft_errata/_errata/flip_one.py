from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_function

from .. import _frontend, _loops
from .._erratum import Erratum


def _flip(call: Any, x: Any, dim: Any = None) -> Any:
    is_one = _loops.plain(x.numel) == 1 and _loops.plain(dim) in (None, -1, *range(len(x.shape)))
    return x if is_one and _frontend.hit(ERRATUM.id) else call(x, dim)


def _patch(patch: Patch) -> None:
    wrap_function(patch, tl.flip, _flip)


ERRATUM = Erratum(
    id="flip-one",
    effect="crash",
    fault="`tl.flip` fails on a block of one element.",
    cure="A hook in the front end returns it.",
    reports=(),
    targets=None,
    patch=_patch,
)
