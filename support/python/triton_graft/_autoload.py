"""Imported at start-up when GRAFT_EXTENSIONS is set. It waits for `import triton`."""

import sys

from . import system
from ._errors import GraftError
from ._import_hooks import when_imported
from ._model.registry import enable


def _switch_on() -> None:
    try:
        enable(*system.listed("GRAFT_EXTENSIONS"))
    except ImportError as error:
        # Programs take an ImportError from `import triton` to mean that they can do without.
        raise GraftError(f"an extension in GRAFT_EXTENSIONS cannot be imported: {error}") from error


def _import_triton() -> None:
    import triton  # noqa: F401


try:
    when_imported("triton", _switch_on, also_wait_for="triton_graft")
    if system.is_on("GRAFT_REDIRECT_CUDA"):
        # A program asks PyTorch for a GPU long before it imports Triton.
        when_imported("torch", _import_triton)
except Exception as failure:
    # Start-up code has imported Triton already, and Python would print this error and go on.
    sys.exit(f"graft: error: {failure}")
