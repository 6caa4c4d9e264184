"""Switches on GRAFT_EXTENSIONS where Python does not read Graft's .pth file.

`graft run` puts this folder on PYTHONPATH. Any Python that the program starts may read it, so it
needs nothing of Graft's.
"""

import os
import sys


class _Refusal:
    """Stops a Python that lacks Graft from running kernels without the extensions."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "triton":
            raise RuntimeError(
                "GRAFT_EXTENSIONS is %s, but Graft is not installed for %s"  # noqa: UP031
                % (os.environ["GRAFT_EXTENSIONS"], sys.executable)
            )


def _start() -> None:
    try:
        import triton_graft._autoload  # noqa: F401
    except (ImportError, SyntaxError):
        sys.meta_path.insert(0, _Refusal())


def _run_the_hidden_sitecustomize() -> None:
    here, this = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


try:
    _run_the_hidden_sitecustomize()
finally:
    if os.environ.get("GRAFT_EXTENSIONS"):
        _start()
