"""One pretended GPU, for PyTorch and for Triton. See docs/pretended-gpu.md."""

import contextlib
import functools
import os

from triton_graft import GraftError, Patch, program
from triton_graft.backend import Backend

from ._card import capability, total_memory
from ._driver import KEEP_TARGET, pose

__all__ = ["KEEP_TARGET", "start"]

#: PyTorch cannot give its CUDA back end up again, so this is never undone.
_patch = Patch()


def _install_in_torch() -> None:
    from . import _cuda, _inductor, _operators

    _cuda.install(_patch)
    _operators.install(_patch)
    _inductor.install(_patch)


@functools.cache
def start(backend: Backend) -> None:
    # A bad setting is reported before anything has changed.
    capability()
    total_memory()
    _patch.when_imported("torch", _install_in_torch)
    pose(backend)
    # A child cannot find the back end if it is only on the path, as `graft compare` lends it.
    with contextlib.suppress(GraftError):
        os.environ.update(program.environment(redirect_cuda=True))
