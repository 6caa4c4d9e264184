from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_function

from .. import _frontend, _loops
from .._erratum import Erratum


def _softmax(call: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(("dim", "keep_dims", "ieee_rounding"), args)) | kwargs
    dim, keeps = (_loops.plain(given.get(name)) for name in ("dim", "keep_dims"))
    is_later = type(dim) is int and dim not in (0, -len(x.shape))
    if is_later and not keeps and _frontend.hit(ERRATUM.id):
        return call(x, **given | {"keep_dims": tl.constexpr(True)})
    return call(x, *args, **kwargs)


def _patch(patch: Patch) -> None:
    wrap_function(patch, tl.softmax, _softmax)


ERRATUM = Erratum(
    id="softmax-axis",
    effect="wrong",
    fault="`tl.softmax` along any axis but the first mixes up the rows.",
    cure="A hook in the front end keeps the axis.",
    reports=("https://github.com/triton-lang/triton/issues/11406",),
    since=(3, 4),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
