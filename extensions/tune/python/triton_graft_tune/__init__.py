"""Makes `@triton.autotune` compile in parallel, leave data as it was, and remember its choices."""

import triton_graft
import triton_graft.cache
import triton_graft.tuning

from . import _background, _choosing, _history
from ._extension import extension

__all__ = ["extension", "wait"]


@extension.patcher
def _take_over(patch: triton_graft.Patch) -> None:
    triton_graft.cache.share(patch, _history.explain_compilation)
    triton_graft.tuning.take_over(patch, _choosing.choose, _choosing.warm_up)


def wait() -> None:
    """Returns when all background compilation is done. Each kernel's next launch then tunes it."""
    _background.wait()
