"""What stands in for each kernel's launcher while a watch is open."""

import functools
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._errors import GraftError
from . import tuning
from .dispatch import Dispatcher
from .launch_info import LaunchInfo

Callbacks = tuple[Callable[["Launch"], object], ...]

#: Innermost first. The tuple is replaced, never changed, so launches need no lock.
_callbacks: Callbacks = ()
_sites: "weakref.WeakSet[Site]" = weakref.WeakSet()


def callbacks() -> Callbacks:
    return _callbacks


def set_callbacks(new: Callbacks) -> None:
    global _callbacks
    _callbacks = new
    for site in list(_sites):
        site.unmute()


class Launch(LaunchInfo):
    """One launch, about to happen. The callback must call `run` once."""

    __slots__ = ("_has_run", "_rest", "_site")

    def __init__(self, site: "Site", values: tuple[Any, ...], rest: Sequence[Any]) -> None:
        self._site, self._values, self._rest, self._has_run = site, values, rest, False
        self._prefix = site.prefix

    @property
    def kernel(self) -> Any:
        """Triton's CompiledKernel: the version that runs, if launch facts give it several."""
        return self._site.version_for(self._values)

    def configurations(self) -> Iterator[dict[str, Any]]:
        """If `@triton.autotune` made the launch, the settings of each choice that it had.

        Each has launch options and constexprs, with those that `@triton.heuristics` adds.
        """
        return tuning.configurations(getattr(self.kernel.src, "fn", None))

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


class Site:
    """Stands in for the function that launches one compiled kernel."""

    def __init__(self, stock: Callable[..., Any], load: Callable[[], Any], prefix: int) -> None:
        self._stock, self._load, self.prefix = stock, load, prefix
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

    def version_for(self, values: tuple[Any, ...]) -> Any:
        kernel = self.kernel
        other = isinstance(self._stock, Dispatcher) and self._stock.other_version(values)
        return other or kernel

    def dispatch(self, values: tuple[Any, ...], callbacks: Sequence[Any]) -> None:
        if not callbacks:
            self._stock(*values)
            return
        launch = Launch(self, values, callbacks[1:])
        callbacks[0](launch)
        if not launch._has_run:
            raise GraftError(f"a watch did not run the launch of {self.kernel.name}")

    def mute(self, values: tuple[Any, ...], repeats_only: bool) -> None:
        if not repeats_only:
            self.unmute()
        elif self._key is len:
            self.unmute()
            own = range(self.prefix, len(values))
            integers = [index for index in own if type(values[index]) is int]
            self._key = operator.itemgetter(0, 1, 2, *integers)
        self._muted.add(self._key(values))

    def unmute(self) -> None:
        self._muted.clear()
        self._key = len
