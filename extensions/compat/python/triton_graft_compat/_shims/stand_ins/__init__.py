"""Our own functions and classes in the place of removed ones, under the names that those had."""

import importlib
from typing import Any

_MODULES = ("attributes", "host", "kernels", "ops", "perf_model", "testing")


def find(name: str) -> Any:
    for module in (importlib.import_module(f"{__name__}.{it}") for it in _MODULES):
        if name in module.__all__:
            return getattr(module, name)
    raise LookupError(f"the catalog promises a stand-in for {name}")
