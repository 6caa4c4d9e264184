"""Base classes for a back end that works on every supported Triton release.

Subclass `Compiler` and `Driver`, give both the same `name`, and call `register`::

    extension = triton_graft.register("toy", __name__)
    toy = triton_graft.backend.register(extension, ToyCompiler, ToyDriver)

The driver is Triton's active one while the extension is on, and inside `with toy.active():`.
"""

from .._extension import Extension, entry_of
from .._model.parameters import Parameter
from .._patch import Patch
from .._triton.backend import selection
from .._triton.backend.compiler import Compiler, Options
from .._triton.backend.driver import Driver
from .._triton.backend.selection import Backend
from .._triton.torch import cpu
from .._triton.torch.cpu.back_end import InductorTarget, StoredKernel

__all__ = [
    "Backend",
    "Compiler",
    "Driver",
    "InductorTarget",
    "Options",
    "Parameter",
    "StoredKernel",
    "fit_inductor",
    "register",
]


def register(extension: Extension, compiler: type[Compiler], driver: type[Driver]) -> Backend:
    """Adds a back end to Triton. Its driver is the active one while `extension` is on."""
    return selection.add(entry_of(extension), compiler, driver)


def fit_inductor(patch: Patch, target: InductorTarget) -> None:
    """Has torch.compile write kernels that suit a CPU, and hand them to `target` for its C++.

    It is for the patcher of the back end named "cpu", which is the one that Inductor uses for
    PyTorch's CPU tensors.
    """
    cpu.install(patch, target)
