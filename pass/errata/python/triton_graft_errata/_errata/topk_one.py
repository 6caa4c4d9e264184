import functools
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_function

from .. import _frontend, _loops
from .._erratum import Erratum
from .sort_nan import by_keys


def _topk(call: Any, x: Any, k: Any, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(("dim", "descending"), args)) | kwargs
    is_one_row = _loops.plain(x.numel) == _loops.plain(x.shape[-1])
    is_last = _loops.plain(given.get("dim")) in (None, len(x.shape) - 1)
    builder = current_builder()
    if builder and _loops.plain(k) == 1 and is_one_row and is_last and _frontend.hit(ERRATUM.id):
        extreme = tl.max if given.get("descending", True) else tl.min
        reduce = functools.partial(builder.call, extreme)
        return by_keys(reduce, x, tl.constexpr(len(x.shape) - 1), keep_dims=True)
    return call(x, k, *args, **kwargs)


def _patch(patch: Patch) -> None:
    wrap_function(patch, tl.topk, _topk)


ERRATUM = Erratum(
    id="topk-one",
    effect="crash",
    fault="`tl.topk` fails for `k=1` on a single row.",
    cure="A hook in the front end takes the extreme.",
    reports=(),
    since=(3, 4),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
