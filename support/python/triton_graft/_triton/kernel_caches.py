"""Gives each snapshot its own in-memory cache in each `@triton.jit` function.

A switch redirects `device_caches`, since checking a key would add to every launch.
"""

import collections
import copy
import functools
import operator
from typing import Any

from triton.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from .._model import registry
from .._model import snapshot as snapshots
from .._model.compilation import lacks_a_step
from .._model.snapshot import Snapshot
from .._patch import Patch
from . import requests
from .permanent import patch

_PREFIX = "_graft_caches_"
#: How many launches compile a kernel anew while an extension keeps failing on it.
_TRIES = 3

_redirects: list[Patch] = []


class Kernels(dict[Any, Any]):
    """Keeps no kernel that lacks a step, until it is plain that another try would not help."""

    #: What an extension has learnt from launches of these kernels.
    shortcuts: Any = None

    def __init__(self) -> None:
        self._failures: collections.Counter[Any] = collections.Counter()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "shortcuts": None}  # They are no copy's.

    def clear(self) -> None:
        super().clear()
        self.shortcuts = None

    def __setitem__(self, key: Any, kernel: Any) -> None:
        super().__setitem__(key, kernel)
        # `AsyncCompileMode` hands out a finished future again, which is no new try.
        is_compiled = isinstance(kernel, CompiledKernel)
        compiled = kernel if is_compiled else getattr(kernel, "__dict__", {}).get("kernel")
        if isinstance(compiled, CompiledKernel) and lacks_a_step(compiled):
            self._failures[key] += is_compiled
            if self._failures[key] < _TRIES:
                del self[key]


def _make_entry(function: Any, snapshot: Snapshot) -> tuple[Any, ...]:
    """Its target goes to `triton.compile`, so what is stored here has this snapshot."""
    _, *rest, target, backend, binder = function.create_binder()
    kernels, target = Kernels(), copy.copy(target)
    binder = requests.follow_launches(function, snapshot, kernels, target, backend, binder)
    return kernels, *rest, target, backend, binder


def _replace_caches(function: Any, caches: Any) -> None:
    for name in [name for name in vars(function) if name.startswith(_PREFIX)]:
        del vars(function)[name]
    if caches:
        function.device_caches.update(caches)


def name_for(snapshot: Snapshot) -> str:
    """The member of a function that holds its caches for a snapshot."""
    return f"{_PREFIX}{id(snapshot)}"


def _follow_switch() -> None:
    snapshot = snapshots.latest
    name = name_for(snapshot)
    if name not in vars(JITFunction):
        caches: functools.cached_property[Any] = functools.cached_property(
            lambda function: collections.defaultdict(lambda: _make_entry(function, snapshot))
        )
        caches.__set_name__(JITFunction, name)
        patch().attribute(JITFunction, name, caches)
    # Once a function has its caches, reading them runs no Python.
    redirect = property(operator.attrgetter(name), _replace_caches)
    # The new one goes on first, since another thread may be launching.
    _redirects.append(Patch())
    _redirects[-1].attribute(JITFunction, "device_caches", redirect)
    while len(_redirects) > 1:
        _redirects.pop(0).undo()


def install() -> None:
    registry.listeners.append(_follow_switch)
