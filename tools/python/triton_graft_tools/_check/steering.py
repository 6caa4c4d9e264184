"""The extension through which a worker changes how one kernel is compiled."""

import contextlib
from collections.abc import Iterator
from typing import Any

import triton_graft

from .._plugin import PLUGIN

_DEFAULTS: dict[str, Any] = {"skip": "", "noise_settings": 0}

extension = triton_graft.register("tools", __name__, plugin=PLUGIN, options=_DEFAULTS)


def _perturbs(compilation: triton_graft.Compilation) -> bool:
    return bool(extension.options["noise_settings"])


extension.add_pass(
    "graft-perturb",
    at="ttir",
    targets="cpu",
    when=_perturbs,
    options=lambda compilation: {"address": extension.options["noise_settings"]},
)


@extension.hook("source")
def _skip(compilation: triton_graft.Compilation) -> None:
    if extension.options["skip"]:
        compilation.skip(extension.options["skip"], required=False)


@extension.hook("ttgir")
def _note_passes(compilation: triton_graft.Compilation) -> None:
    compilation.data["passes"] = compilation.passes_run


@contextlib.contextmanager
def steered(**options: Any) -> Iterator[None]:
    if options:
        extension.configure(**options)
    try:
        yield
    finally:
        if options:
            extension.configure(**_DEFAULTS)
