"""Shows every kernel launch in the process to a callback.

Triton and PyTorch are patched only while a watch is open. Replays of a CUDA graph, and launches
from Inductor's C++ wrapper, do not pass through Python and are not seen.
"""

import contextlib
import functools
import operator
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ._errors import GraftError
from ._import_hooks import when_imported
from ._patch import Patch

__all__ = ["Launch", "watch"]

_HEURISTICS = "torch._inductor.runtime.triton_heuristics"
#: How many arguments come before the kernel's own, for Triton's launcher and for Inductor's.
_STOCK_PREFIX, _STATIC_PREFIX = 9, 4

_lock = threading.RLock()
#: Innermost first. The tuple is replaced, never changed, so launches need no lock.
_callbacks: tuple[Callable[["Launch"], object], ...] = ()
_patch = Patch()
_sites: "weakref.WeakSet[_Site]" = weakref.WeakSet()


class Launch:
    """One launch, about to happen. The callback must call `run` once."""

    __slots__ = ("_has_run", "_rest", "_site", "_values")

    def __init__(self, site: "_Site", values: tuple[Any, ...], rest: Sequence[Any]) -> None:
        self._site, self._values, self._rest, self._has_run = site, values, rest, False

    @property
    def kernel(self) -> Any:
        """Triton's CompiledKernel."""
        return self._site.kernel

    @property
    def grid(self) -> tuple[int, int, int]:
        x, y, z = self._values[:3]
        return int(x), int(y), int(z)

    @property
    def arguments(self) -> dict[str, Any]:
        """By parameter name, in order. Values that were compiled in are included."""
        return self._site.name_arguments(self._values)

    def run(self) -> None:
        """Launches the kernel, by way of the watches that were opened earlier."""
        if self._has_run:
            raise GraftError(f"a watch ran one launch of {self.kernel.name} twice")
        self._has_run = True
        self._site.dispatch(self._values, self._rest)

    def mute(self, *, repeats_only: bool = False) -> None:
        """Says that later launches of this kernel are of no interest, which makes them cheaper.

        With `repeats_only`, just those with the same grid and integer arguments. It is a hint:
        they are still shown while another watch is open.
        """
        if len(_callbacks) == 1:
            self._site.mute(self._values, repeats_only)


class _Site:
    """Stands in for the function that launches one compiled kernel."""

    def __init__(self, stock: Callable[..., Any], load: Callable[[], Any], prefix: int) -> None:
        self._stock, self._load, self._prefix = stock, load, prefix
        self._muted: set[Any] = set()
        self._key: Callable[[Any], Any] = len

        def runner(*values: Any) -> None:
            if self._key(values) in self._muted:
                stock(*values)
            else:
                self.dispatch(values, _callbacks)

        self.runner: Any = runner
        vars(runner)["stock"] = stock
        _sites.add(self)

    @functools.cached_property
    def kernel(self) -> Any:
        return self._load()

    def dispatch(self, values: tuple[Any, ...], callbacks: Sequence[Any]) -> None:
        if not callbacks:
            self._stock(*values)
            return
        launch = Launch(self, values, callbacks[1:])
        callbacks[0](launch)
        if not launch._has_run:
            raise GraftError(f"a watch did not run the launch of {self.kernel.name}")

    def name_arguments(self, values: tuple[Any, ...]) -> dict[str, Any]:
        source, given = self.kernel.src, values[self._prefix :]
        names = source.fn.arg_names if hasattr(source, "fn") else list(map(str, source.signature))
        if len(given) == len(names):
            return dict(zip(names, given, strict=True))
        rest, constants = iter(given), source.constants
        return {
            name: constants[(index,)] if (index,) in constants else next(rest, None)
            for index, name in enumerate(names)
        }

    def mute(self, values: tuple[Any, ...], repeats_only: bool) -> None:
        if not repeats_only:
            self.unmute()
        elif self._key is len:
            self.unmute()
            own = range(self._prefix, len(values))
            integers = [index for index in own if type(values[index]) is int]
            self._key = operator.itemgetter(0, 1, 2, *integers)
        self._muted.add(self._key(values))

    def unmute(self) -> None:
        self._muted.clear()
        self._key = len


def _patch_triton() -> None:
    from triton.compiler import CompiledKernel

    # Before Triton 3.5 `run` is an attribute of each kernel.
    stock = vars(CompiledKernel).get("run")
    seen: weakref.WeakSet[Any] = weakref.WeakSet()

    def make_runner(kernel: Any) -> Any:
        launcher = stock.fget(kernel) if stock else kernel.__dict__["run"]
        seen.add(kernel)
        return _Site(launcher, lambda: kernel, _STOCK_PREFIX).runner

    def put(kernel: Any, launcher: Any) -> None:
        kernel.__dict__["run"] = launcher
        kernel.__dict__.pop("_graft_runner", None)

    # Once a kernel has its runner, reading `run` runs no Python.
    runner = functools.cached_property(make_runner)
    runner.__set_name__(CompiledKernel, "_graft_runner")
    _patch.attribute(CompiledKernel, "_graft_runner", runner)
    _patch.attribute(CompiledKernel, "run", property(operator.attrgetter("_graft_runner"), put))
    _patch.on_undo(lambda: [kernel.__dict__.pop("_graft_runner", None) for kernel in list(seen)])


def _kernel_of(tuner: Any, config: Any, kernel: Any) -> Any:
    """Inductor drops a kernel's function to pickle it, and its static launcher drops the rest."""
    if tuner.fn.fn is None:
        tuner.fn = tuner._reload_kernel().fn
    if kernel is not None:
        kernel.src.fn = tuner.fn
        return kernel
    patch = Patch()
    static = sys.modules[_HEURISTICS].StaticTritonCompileResult
    with _lock:
        patch.attribute(static, "can_statically_launch", staticmethod(lambda *_, **__: None))
        try:
            return tuner._precompile_config(config).kernel
        finally:
            patch._revert()


def _patch_inductor() -> None:
    """Each of Inductor's launchers is a generated function that calls its global `runner`."""
    autotuner = sys.modules[_HEURISTICS].CachingAutotuner
    stock_run, stock_bench = autotuner.run, autotuner.bench
    launchers: weakref.WeakSet[Any] = weakref.WeakSet()
    tuners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
    known = tuners.data  # type: ignore[attr-defined]

    def adopt(tuner: Any, launcher: Any) -> None:
        scope = getattr(launcher, "__globals__", {})
        if "runner" in scope and launcher not in launchers:
            launchers.add(launcher)
            kernel = scope.get("bin")
            load = functools.partial(_kernel_of, tuner, launcher.config, kernel)
            stock = getattr(scope["runner"], "stock", scope["runner"])
            prefix = _STATIC_PREFIX if kernel is None else _STOCK_PREFIX
            scope["runner"] = _Site(stock, load, prefix).runner

    def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if id(tuner) not in known and not getattr(tuner, "triton_interpret", False):
            if not tuner.launchers:
                tuner.precompile()
            for launcher in [*tuner.launchers, getattr(tuner, "_cached_launcher", None)]:
                adopt(tuner, launcher)
            tuners[id(tuner)] = tuner
        return stock_run(tuner, *args, **kwargs)

    def bench(tuner: Any, launcher: Any, /, *args: Any, **kwargs: Any) -> Any:
        adopt(tuner, launcher)
        return stock_bench(tuner, launcher, *args, **kwargs)

    def release() -> None:
        for launcher in list(launchers):
            launcher.__globals__["runner"] = launcher.__globals__["runner"].stock
        for tuner in list(tuners.values()):
            if getattr(tuner, "_cached_launcher", None):
                tuner._cached_launcher = None  # Inductor makes its fastest launcher anew.

    _patch.attribute(autotuner, "run", run)
    _patch.attribute(autotuner, "bench", bench)
    _patch.on_undo(release)


@functools.cache
def _wait_for_inductor() -> None:
    when_imported(_HEURISTICS, lambda: _patch_inductor() if _callbacks else None)


def _set_callbacks(callbacks: tuple[Callable[[Launch], object], ...]) -> None:
    global _callbacks
    if not _callbacks:
        _patch_triton()
        if _HEURISTICS in sys.modules:
            _patch_inductor()
        else:
            _wait_for_inductor()
    _callbacks = callbacks
    for site in list(_sites):
        site.unmute()
    if not callbacks:
        _patch._revert()


@contextlib.contextmanager
def watch(callback: Callable[[Launch], object]) -> Iterator[None]:
    """Calls `callback(launch)` in place of each launch, in any thread, until the block ends.

    Watches nest: the innermost is called first, and its `launch.run()` calls the next.
    """
    entry = functools.partial(callback)  # Tells two watches with one callback apart.
    with _lock:
        _set_callbacks((entry, *_callbacks))
    try:
        yield
    finally:
        with _lock:
            _set_callbacks(tuple(each for each in _callbacks if each is not entry))
