"""The shims. Each module has `install(patch)`, which does nothing where Triton has the API."""

from typing import Any

from .. import _report
from . import (
    arguments,
    block_pointers,
    builder,
    constexprs,
    descriptors,
    early,
    global_values,
    hooks,
    host_descriptors,
    language,
    libdevice,
    moved,
)

_UNITS = (
    arguments,
    block_pointers,
    builder,
    constexprs,
    descriptors,
    early,
    global_values,
    hooks,
    host_descriptors,
    language,
    libdevice,
    moved,
)


def install(patch: Any) -> None:
    patch.on_undo(_report.forget)
    for unit in _UNITS:
        unit.install(patch)
