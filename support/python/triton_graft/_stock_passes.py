"""Names Triton's own passes as a stage adds them, so that they can be skipped or anchored to."""

import collections
import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from triton._C import libtriton

#: One of Triton's passes: its anchor, and a function that adds it to a pass manager.
Queued = tuple[str, Callable[[Any], object]]

_watching: contextvars.ContextVar["StockPasses | None"] = contextvars.ContextVar(
    "watching", default=None
)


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

    def __init__(self, run: Callable[[Any, list[Queued]], None]) -> None:
        self.queue: list[Queued] = []
        self._run = run

    def enable_debug(self) -> bool:
        return False

    def run(self, module: Any, *name: str) -> None:
        with _watched_by(None):
            self._run(module, self.queue)


@contextlib.contextmanager
def _watched_by(watcher: "StockPasses | None") -> Iterator[None]:
    token = _watching.set(watcher)
    try:
        yield
    finally:
        _watching.reset(token)


class StockPasses:
    """Triton's passes in one compilation."""

    def __init__(self) -> None:
        self.seen: list[str] = []
        self.run: list[str] = []
        self.unmatched_skips: list[tuple[tuple[str, ...], str]] = []
        self._skipped: set[str] = set()
        self._counts: collections.Counter[str] = collections.Counter()
        self._run_deferred: Callable[[Any, list[Queued]], None] | None = None

    def skip(self, anchors: tuple[str, ...], required_by: str | None) -> None:
        self._skipped.update(anchors)
        if required_by:
            self.unmatched_skips.append((anchors, required_by))

    @contextlib.contextmanager
    def watch(self, run_deferred: Callable[[Any, list[Queued]], None] | None) -> Iterator[None]:
        """Given `run_deferred`, the stage's pass managers leave running their passes to it."""
        _patch_adders()
        _patch_manager()
        self._run_deferred = run_deferred
        with _watched_by(self):
            yield

    def _add(self, name: str, manager: Any, add: Callable[[Any], object]) -> None:
        self._counts[name] += 1
        anchor = f"{name}#{self._counts[name]}"
        self.seen.append(anchor)
        self.unmatched_skips = [
            each for each in self.unmatched_skips if not {name, anchor} & set(each[0])
        ]
        if {name, anchor} & self._skipped:
            add = _add_nothing
        else:
            self.run.append(anchor)
        if isinstance(manager, _DeferredManager):
            manager.queue.append((anchor, add))
        else:
            with _watched_by(None):
                add(manager)


def _add_nothing(manager: Any) -> None:
    pass


def run_now(module: Any, adders: Sequence[Callable[[Any], object]]) -> None:
    if not adders:
        return
    with _watched_by(None):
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


def _watched_adder(name: str, stock: Callable[..., object]) -> Callable[..., object]:
    def add(manager: Any, *args: Any, **kwargs: Any) -> object:
        watcher = _watching.get()
        if watcher is None:
            return stock(manager, *args, **kwargs)
        watcher._add(name, manager, lambda real: stock(real, *args, **kwargs))
        return None

    return add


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
            elif adds_pass and callable(value) and getattr(value, "__module__", "") != __name__:
                setattr(module, name, _watched_adder(prefix + name.removeprefix("add_"), value))


@functools.cache
def _patch_manager() -> None:
    stock = libtriton.ir.pass_manager

    class Factory:
        def __call__(self, context: Any) -> Any:
            watcher = _watching.get()
            if watcher and watcher._run_deferred:
                return _DeferredManager(watcher._run_deferred)
            return stock(context)

        def __getattr__(self, name: str) -> Any:
            return getattr(stock, name)

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(stock, name, value)

    libtriton.ir.pass_manager = Factory()
