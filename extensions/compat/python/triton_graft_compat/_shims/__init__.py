"""The shims. Each module has `install(patch)`, which does nothing where Triton has the API."""

from typing import Any

from .. import _meanings, _report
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
    recent,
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
    recent,
)


def install(patch: Any, written_for: str | None) -> None:
    _meanings.install(patch, written_for)
    patch.on_undo(_report.forget)
    for unit in _UNITS:
        unit.install(patch)
