"""Names Triton's own passes as a stage adds them, so that they can be skipped or anchored to."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from triton._C import libtriton

from .._model.pass_log import PassLog
from .._model.snapshot import setting
from .._patch import lock
from . import crash_guard
from .permanent import patch

#: One of Triton's passes: its anchor, and a function that adds it to a pass manager.
Queued = tuple[str, Callable[[Any], object]]
RunDeferred = Callable[[Any, list[Queued]], None]

_watching: contextvars.ContextVar[tuple[PassLog, RunDeferred | None] | None] = (
    contextvars.ContextVar("watching", default=None)
)
#: The functions that add passes and have been wrapped.
_watched: set[str] = set()


class ModuleProxy:
    """Lets a stage keep hold of a module that is replaced under it."""

    def __init__(self, module: Any) -> None:
        self.current = module

    def __getattr__(self, name: str) -> Any:
        return getattr(self.current, name)

    def __str__(self) -> str:
        return str(self.current)


class _DeferredManager:
    """Stands in for a pass manager, and hands over all its passes when it is run."""

    def __init__(self, run: RunDeferred) -> None:
        self.queue: list[Queued] = []
        self._run = run

    def enable_debug(self) -> bool:
        return False

    def run(self, module: Any, *name: str) -> None:
        with setting(_watching, None):
            self._run(module, self.queue)


@contextlib.contextmanager
def watch(log: PassLog, run_deferred: RunDeferred | None = None) -> Iterator[None]:
    """Given `run_deferred`, the stage's pass managers leave running their passes to it."""
    with lock:
        _patch_adders()
        _patch_manager()
    with setting(_watching, (log, run_deferred)):
        yield


def _add_nothing(manager: Any) -> None:
    pass


def run_now(module: Any, adders: Sequence[Callable[[Any], object]]) -> None:
    if not adders:
        return
    with setting(_watching, None):
        manager = libtriton.ir.pass_manager(module.context)
        manager.enable_debug()
        for add in adders:
            add(manager)
        takes_name = "str" in (manager.run.__doc__ or "")
        manager.run(module, *["graft"] * takes_name)


def plugin_passes() -> dict[str, Callable[..., object]]:
    """The functions that add the passes of native plugins, by name."""
    return {
        name.removeprefix("add_"): function
        for name, function in vars(libtriton.passes.plugin).items()
        if callable(function) and name != "extend_with"
    }


def _add(
    name: str, stock: Callable[..., object], manager: Any, *args: Any, **kwargs: Any
) -> object:
    watching = _watching.get()
    if watching is None:
        return stock(manager, *args, **kwargs)
    anchor, should_run = watching[0].add(name)
    add = (lambda real: stock(real, *args, **kwargs)) if should_run else _add_nothing
    if isinstance(manager, _DeferredManager):
        manager.queue.append((anchor, add))
    else:
        with setting(_watching, None):
            add(manager)
    return None


def _patch_adders() -> None:
    """Looks each time, since native plugins add functions as they load."""
    pending = [("", libtriton.passes)]
    pending += [
        (f"{name}.", getattr(libtriton, name).passes)
        for name in ("nvidia", "amd")
        if hasattr(libtriton, name)
    ]
    for prefix, module in pending:
        for name, value in list(vars(module).items()):
            adds_pass = name.startswith("add_") or (prefix == "plugin." and name != "extend_with")
            if isinstance(value, ModuleType):
                pending.append((f"{prefix}{name}.", value))
            elif adds_pass and callable(value) and prefix + name not in _watched:
                _watched.add(prefix + name)
                patch().wrap(
                    module, name, functools.partial(_add, prefix + name.removeprefix("add_"))
                )


@functools.cache
def _patch_manager() -> None:
    stock = libtriton.ir.pass_manager
    crash_guard.install(stock)

    class Factory:
        def __call__(self, context: Any) -> Any:
            _, run_deferred = _watching.get() or (None, None)
            return _DeferredManager(run_deferred) if run_deferred else stock(context)

        def __getattr__(self, name: str) -> Any:
            return getattr(stock, name)

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(stock, name, value)

    patch().attribute(libtriton.ir, "pass_manager", Factory())
