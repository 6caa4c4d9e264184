"""Removed modules, and the names that left the modules which remain."""

import functools
import importlib
from typing import Any

import triton

from ... import _catalog, _importer, _report, _restore
from ..._early_catalog import DRIVER, LOST, MODULES, MOVED, REWRITTEN
from ..._lost import lost
from .. import stand_ins
from ..stand_ins import host

# Each of these was a module, which its package replaced with the op of the same name.
_SHADOWED = ("matmul", "cross_entropy", "softmax")


@functools.cache
def _lost(name: str) -> Any:
    change = _catalog.lookup(name)
    assert change is not None
    return lost(name.rpartition(".")[2], _report.message(name, change))


def _provide(home: str, leaf: str) -> Any:
    name = f"{home}.{leaf}"
    if name in MOVED:
        module, _, member = MOVED[name].rpartition(".")
        return getattr(importlib.import_module(module), member)
    if name in REWRITTEN or (home == "triton.ops" and f"{name}.{leaf}" in REWRITTEN):
        return stand_ins.find(leaf)
    if name in MODULES and leaf not in _SHADOWED:
        return _importer.find(name)
    return _lost(name) if name in LOST or home in MODULES else None


def _ask_driver(name: str, config: Any) -> Any:
    if name == "get_current_target":
        target = config.active.get_current_target
        return lambda: (target().backend, target().arch)
    return getattr(host, name) if name in host.__all__ else getattr(config.active, name)


def install(patch: Any) -> None:
    names = [it.rpartition(".") for it in (*MOVED, *REWRITTEN, *LOST)]
    for module in MODULES:
        public = tuple(leaf for home, _, leaf in names if home == module)
        _restore.module(patch, module, functools.partial(_provide, module), public)
    for home in {home for home, _, _ in names} - MODULES.keys():
        _restore.provide(patch, home, functools.partial(_provide, home))
    for name, change in DRIVER.items():
        answer = _restore.Attribute(f"driver.{name}", change, functools.partial(_ask_driver, name))
        patch.attribute(type(triton.runtime.driver), name, answer)
