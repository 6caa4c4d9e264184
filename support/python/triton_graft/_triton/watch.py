"""Sends Triton's and Inductor's launches through launch sites, while a watch is open."""

import functools
import operator
import sys
import weakref
from typing import Any

from triton.compiler import CompiledKernel

from .._import_hooks import when_imported
from .._model.parameters import LAUNCH_PREFIX
from .._patch import Patch
from . import launch_sites, tuning
from .launch_sites import Callbacks, Site
from .torch import kernels, static
from .torch.kernels import HEURISTICS

_patch = Patch()


def _patch_triton() -> None:
    # Before Triton 3.5 `run` is an attribute of each kernel.
    stock = vars(CompiledKernel).get("run")
    seen: weakref.WeakSet[Any] = weakref.WeakSet()

    def make_runner(kernel: Any) -> Any:
        launcher = stock.fget(kernel) if stock else kernel.__dict__["run"]
        seen.add(kernel)
        return Site(launcher, lambda: kernel, LAUNCH_PREFIX).runner

    def put(kernel: Any, launcher: Any) -> None:
        kernel.__dict__["run"] = launcher
        kernel.__dict__.pop("_graft_runner", None)

    # Once a kernel has its runner, reading `run` runs no Python.
    runner = functools.cached_property(make_runner)
    runner.__set_name__(CompiledKernel, "_graft_runner")
    _patch.attribute(CompiledKernel, "_graft_runner", runner)
    _patch.attribute(CompiledKernel, "run", property(operator.attrgetter("_graft_runner"), put))
    _patch.on_undo(lambda: [kernel.__dict__.pop("_graft_runner", None) for kernel in list(seen)])


def _patch_inductor() -> None:
    """Each of Inductor's launchers is a generated function that calls its global `runner`."""
    autotuner = sys.modules[HEURISTICS].CachingAutotuner
    launchers: weakref.WeakSet[Any] = weakref.WeakSet()
    tuners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
    known = tuners.data  # type: ignore[attr-defined]

    def adopt(tuner: Any, launcher: Any) -> None:
        scope = getattr(launcher, "__globals__", {})
        if "runner" in scope and launcher not in launchers:
            launchers.add(launcher)
            kernel = scope.get("bin")
            load = functools.partial(kernels.whole_kernel, tuner, launcher.config, kernel)
            stock = getattr(scope["runner"], "stock", scope["runner"])
            prefix = static.PREFIX if kernel is None else LAUNCH_PREFIX
            scope["runner"] = Site(stock, load, prefix).runner

    def run(stock: Any, tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if id(tuner) not in known and not getattr(tuner, "triton_interpret", False):
            if not tuner.launchers:
                tuner.precompile()
            for launcher in [*tuner.launchers, getattr(tuner, "_cached_launcher", None)]:
                adopt(tuner, launcher)
            tuners[id(tuner)] = tuner
        return stock(tuner, *args, **kwargs)

    def bench(stock: Any, tuner: Any, launcher: Any, /, *args: Any, **kwargs: Any) -> Any:
        adopt(tuner, launcher)
        return stock(tuner, launcher, *args, **kwargs)

    def release() -> None:
        for launcher in list(launchers):
            launcher.__globals__["runner"] = launcher.__globals__["runner"].stock
        for tuner in list(tuners.values()):
            if getattr(tuner, "_cached_launcher", None):
                tuner._cached_launcher = None  # Inductor makes its fastest launcher anew.

    _patch.wrap(autotuner, "run", run)
    _patch.wrap(autotuner, "bench", bench)
    _patch.on_undo(release)


@functools.cache
def _wait_for_inductor() -> None:
    when_imported(HEURISTICS, lambda: _patch_inductor() if launch_sites.callbacks() else None)


def set_callbacks(callbacks: Callbacks) -> None:
    if not launch_sites.callbacks():
        _patch_triton()
        tuning.follow(_patch)
        if HEURISTICS in sys.modules:
            _patch_inductor()
        else:
            _wait_for_inductor()
    launch_sites.set_callbacks(callbacks)
    if not callbacks:
        _patch.undo()
