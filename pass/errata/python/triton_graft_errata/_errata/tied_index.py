"""A reduction within a warp leaves each lane its own result. They agree only if the combiner
commutes, and the quick one does not on a tie.
"""

import functools
from typing import Any

from triton.language import standard

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_function

from .. import _frontend
from .._erratum import Erratum


def _break_left(name: str, call: Any, *args: Any, **kwargs: Any) -> Any:
    if (builder := current_builder()) and _frontend.hit(ERRATUM.id):
        return builder.call(getattr(standard, f"{name}_left"), *args, **kwargs)
    return call(*args, **kwargs)


def _patch(patch: Patch) -> None:
    for name in "_argmax_combine_tie_break", "_argmin_combine_tie_break":
        wrap_function(
            patch, getattr(standard, f"{name}_fast"), functools.partial(_break_left, name)
        )


ERRATUM = Erratum(
    id="tied-index",
    effect="wrong",
    fault="With `tie_break_left=False`, threads disagree on the index that "
    "`argmax` or `argmin` gives.",
    cure="A hook in the front end breaks ties to the left.",
    reports=("https://github.com/triton-lang/triton/issues/11614",),
    patch=_patch,
)
