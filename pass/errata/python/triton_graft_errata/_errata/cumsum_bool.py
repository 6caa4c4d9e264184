from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_function

from .. import _frontend
from .._erratum import Erratum


def _cumsum(call: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
    if input.dtype.is_bool() and (builder := current_builder()) and _frontend.hit(ERRATUM.id):
        input = builder.call(input.to, tl.uint32)
    return call(input, *args, **kwargs)


def _patch(patch: Patch) -> None:
    wrap_function(patch, tl.cumsum, _cumsum)


ERRATUM = Erratum(
    id="cumsum-bool",
    effect="wrong",
    fault="`tl.cumsum` of bools adds modulo 2.",
    cure="A hook in the front end widens them.",
    reports=("https://github.com/triton-lang/triton/issues/5897",),
    fixed_in=(3, 4),
    targets=None,
    patch=_patch,
)
