"""One call of `triton.compile`: what was asked for, and how it is going."""

from __future__ import annotations

import contextvars
import dataclasses
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _snapshot
from ._digest import digest_text
from ._errors import GraftError
from ._snapshot import Snapshot

if TYPE_CHECKING:
    from ._steps import Step

#: For each back end of our own, a function that makes its compiler, and its `variant`.
backends: dict[str, tuple[Callable[[], Any], Callable[[], object]]] = {}


@dataclasses.dataclass(frozen=True)
class Request:
    """All that Graft adds to a compilation, fixed when the compilation is asked for."""

    snapshot: Snapshot
    #: Stand in for the `default_options` of our back ends, which may read variables.
    backend_options: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    arguments_may_overlap: bool = True
    #: Whether each launch is to test the last, and take the kernel that fits.
    tests_overlap: bool = True


class Job:
    """It takes several attempts if a step fails and is left out, or if a switch disturbs one."""

    def __init__(self, request: Request, source: Any = None) -> None:
        self.request = request
        self.snapshot = request.snapshot
        self.source = source
        #: Extensions that failed and would rather warn, and their steps that are not to run.
        self.failed: list[str] = []
        self.left_out: set[Step] = set()
        self.has_its_patches: Callable[[], bool] = lambda: True

    @property
    def steps(self) -> list[Step]:
        return [step for each in self.snapshot.extensions for step in each.steps]

    @property
    def key(self) -> str:
        """Joins Triton's key. A kernel that lacks a step does not get that of one that has it."""
        asks = any(each.asks_of_overlap for each in self.snapshot.extensions)
        is_apart = asks and not self.request.arguments_may_overlap
        if not is_apart and not self.failed:
            return self.snapshot.key
        left_out = [index for index, step in enumerate(self.steps) if step in self.left_out]
        return digest_text(repr((self.snapshot.key, is_apart, sorted(set(self.failed)), left_out)))

    def is_undisturbed(self) -> bool:
        return self.has_its_patches() and self.snapshot.with_present_libraries() is self.snapshot

    def confirm(self) -> None:
        """Stops an attempt whose output may not be what its key stands for."""
        if not self.is_undisturbed():
            raise GraftError("the extensions changed during the compilation")


#: For the next `triton.compile` in this thread.
requested: contextvars.ContextVar[Request | None] = contextvars.ContextVar("request", default=None)
running: contextvars.ContextVar[Job | None] = contextvars.ContextVar("job", default=None)

_bound: dict[int, Request] = {}


def bind(carrier: object, request: Request) -> None:
    """Has a target or a back end carry a request to whichever thread compiles with it."""
    _bound[id(carrier)] = request
    weakref.finalize(carrier, _bound.pop, id(carrier)).atexit = False


def bound_to(carrier: object) -> Request | None:
    return _bound.get(id(carrier))


def cache_key(backend: object) -> str:
    """What the extensions add to a back end's hash."""
    if job := running.get():
        return job.key
    request = bound_to(backend)
    return (request.snapshot if request else _snapshot.pinned.get() or _snapshot.latest).key
