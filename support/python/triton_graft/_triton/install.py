"""Makes core's own patches of Triton and PyTorch. By themselves they change no kernel."""

import importlib.util

from .._errors import GraftError
from .._patch import lock

OLDEST_RELEASE = (3, 3)

_is_installed = False


def require_triton() -> None:
    """The wheels depend on no Triton, since pip would put PyPI's over a vendor's."""
    if importlib.util.find_spec("triton") is None:
        raise GraftError(
            "Triton is not installed. PyTorch brings one; without PyTorch, run `pip install triton`"
        )
    import triton

    if tuple(map(int, triton.__version__.split(".")[:2])) < OLDEST_RELEASE:
        raise GraftError(f"Graft needs Triton 3.3 or later, and this is {triton.__version__}")


def install() -> None:
    global _is_installed
    require_triton()
    from . import builtin_keys, compile, kernel_caches
    from .frontend import generators
    from .torch import dynamo, examples, inductor, options, sources

    with lock:
        if not _is_installed:
            _is_installed = True
            for part in (compile, kernel_caches, builtin_keys, generators):
                part.install()
            inductor.install(in_each_worker=install)
            for part in (dynamo, examples, options, sources):
                part.install()
