"""Base classes for a back end that works on every supported Triton release.

Subclass `Compiler` and `Driver`, give both the same `name`, and call `register`::

    extension = triton_graft.register("toy", __name__)
    toy = triton_graft.backend.register(extension, ToyCompiler, ToyDriver)

The driver is Triton's active one while the extension is on, and inside `with toy.active():`.
"""

from ._compiler import Compiler, Options
from ._driver import Driver
from ._registry import Backend, register
from ._signature import Parameter

__all__ = ["Backend", "Compiler", "Driver", "Options", "Parameter", "register"]
