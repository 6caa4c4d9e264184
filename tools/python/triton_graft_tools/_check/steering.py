"""How a worker changes the way in which one kernel is compiled."""

import contextlib
import functools
import importlib
import math
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import triton_graft
from triton_graft.language import wrap_operation

from .. import _installed
from .._plugin import PLUGIN
from .._portable.trace import Record

_DEFAULTS: dict[str, Any] = {"skip": "", "noise_settings": 0, "backwards": False, "sample": None}
#: Steps of this share of a circle leave the most even gaps at every count.
_GOLDEN_SECTION = 0.6180339887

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


def sample_settings(grid: Sequence[int]) -> dict[str, int]:
    """The options of `graft-sample`."""
    others = max(math.prod(grid) - 1, 1)
    step = int(others * _GOLDEN_SECTION) or 1
    while math.gcd(step, others) != 1:
        step += 1
    return {**dict(zip("xyz", grid, strict=True)), "step": step}


def _sample_options(compilation: triton_graft.Compilation) -> dict[str, Any]:
    """The option `sample` is a grid, or True for the one that is in `sampled` at each launch."""
    grid, backwards = extension.options["sample"], extension.options["backwards"]
    return {**({} if grid is True else sample_settings(grid)), "backwards": backwards}


sampled = sample_settings((1, 1, 1))
for _name in sampled:
    extension.add_argument(_name, "i64", functools.partial(lambda name, _: sampled[name], _name))
extension.add_pass(
    "graft-sample",
    at="ttir",
    when=lambda compilation: extension.options["sample"],
    options=_sample_options,
)


@extension.hook("source")
def _skip(compilation: triton_graft.Compilation) -> None:
    for name in extension.options["skip"].split():
        compilation.skip(name, required=False)


@extension.hook("ttgir")
def _note_passes(compilation: triton_graft.Compilation) -> None:
    compilation.data["passes"] = compilation.passes_run


def _program_id_from_the_end(operations: Any, stock: Any, axis: int) -> Any:
    last = operations.sub(operations.num_programs(axis), operations.to_tensor(1), False)
    return operations.sub(last, stock(axis=axis), False)


@extension.patcher
def _number_programs_backwards(patch: triton_graft.Patch) -> None:
    if extension.options["backwards"] and not extension.options["sample"]:
        wrap_operation(patch, "program_id", _program_id_from_the_end)


@contextlib.contextmanager
def steered(**options: Any) -> Iterator[None]:
    before = dict(extension.options)
    if options:
        extension.configure(**options)
    try:
        yield
    finally:
        if options:
            extension.configure(**before)


@contextlib.contextmanager
def only_with(names: Sequence[str]) -> Iterator[None]:
    """Switches on those of these extensions that are installed, and afterwards off."""
    switched = []
    for name in names:
        if home := _installed.extensions().get(name):
            is_new = home not in sys.modules
            module = importlib.import_module(home)
            if extension := getattr(module, "extension", None):
                if is_new or not extension.enabled:
                    switched.append(extension)
                extension.enable()
    try:
        yield
    finally:
        for extension in switched:
            extension.disable()


@contextlib.contextmanager
def variable(name: str, value: str | None) -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.update({name: value} if value else {})
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update(saved)


def without(names: Sequence[str]) -> contextlib.AbstractContextManager[None]:
    """Switches off those of these extensions that are imported."""
    present = [name for name in names if _installed.extensions().get(name) in sys.modules]
    return triton_graft.disabled(*present) if present else contextlib.nullcontext()


@contextlib.contextmanager
def as_variant(variant: Record, extensions: Sequence[str] = ()) -> Iterator[None]:
    """All of a variant but its `options`, on top of these extensions."""
    with (
        only_with([*extensions, *variant.get("extensions", ())]),
        without(variant.get("without", ())),
        steered(skip=variant.get("skip", ""), sample=variant.get("sample")),
        variable("DISABLE_PTXAS_OPT", "1" if variant.get("ptxas_off") else None),
    ):
        yield
