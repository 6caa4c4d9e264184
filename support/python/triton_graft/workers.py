"""Compiles kernels side by side, in copies of this process, so that an abort costs one kernel."""

import builtins
import dataclasses
import functools
import sys
import warnings
from collections.abc import Sequence
from typing import Any, Literal

from ._errors import GraftWarning
from ._pipeline.host import time_limit
from ._triton import disk_cache
from ._triton.accesses import Accesses
from ._triton.copies import Copy, CopyFailed
from ._triton.install import install
from ._triton.orders import Order, fulfil, order_of
from ._triton.tuning_call import REFUSALS
from ._workers.pool import Pool
from ._workers.task import Outcome, Task

__all__ = ["Batch", "Copy", "CopyFailed", "Order", "Result", "order_of", "time_limit"]

install()

#: So that a warning which every worker gives is shown as often as the filters say.
_warned: dict[Any, Any] = {}


@dataclasses.dataclass(frozen=True)
class Result:
    """How one compilation ended. If it is "compiled", Triton's cache now has the kernel."""

    #: "refused" is a `static_assert` or ptxas, "killed" is for want of memory, and "unstarted"
    #: means that no worker could do it, though the program may.
    status: Literal["compiled", "refused", "raised", "crashed", "hung", "killed", "unstarted"]
    reason: str = ""
    seconds: float = 0.0
    #: False if the cache already had the kernel.
    is_new: bool = False
    accesses: Accesses | None = None


def _repeat_messages(outcome: Outcome) -> None:
    for stream, text in (sys.stdout, outcome.output), (sys.stderr, outcome.errors):
        if text and stream is not None:
            stream.write(text)
    for kind, message, file, line in outcome.warnings:
        # Those of extensions are stored with the kernel, and shown when it is loaded.
        if kind != GraftWarning.__name__:
            category = getattr(builtins, kind, UserWarning)
            warnings.warn_explicit(message, category, file, line, registry=_warned)


def _result(outcome: Outcome) -> Result:
    if outcome.status == "done" and outcome.value is None:
        return Result("unstarted", "the kernel's Python asks the GPU something")
    if outcome.status == "done":
        _repeat_messages(outcome)
        found, place = outcome.value, outcome.value["written_elsewhere"]
        names = frozenset(found["read"]), frozenset(found["written"])
        accesses = Accesses(*names, (place[0], place[1]) if place else None, found["is_guess"])
        return Result("compiled", "", outcome.seconds, found["is_new"], accesses)
    if outcome.status == "raised" and any(it.__name__ in outcome.value for it in REFUSALS):
        return Result("refused", outcome.reason, outcome.seconds)
    assert outcome.status != "stalled"
    # A failed assertion or pass gives its reason first, and then the whole module.
    first_words = outcome.errors.strip().partition("\n")[0][:500]
    return Result(outcome.status, f"{outcome.reason}\n{first_words}".strip(), outcome.seconds)


class Batch:
    """Begins to compile at once, in the order given. Close it when no more results are wanted.

    Without `at_once`, the batches of all of a user's processes share the processors. There are
    never more workers than free memory allows.
    """

    def __init__(self, orders: Sequence[Order], at_once: int | None = None) -> None:
        tasks = [Task(functools.partial(fulfil, it), disk_cache.lock(it.key)) for it in orders]
        self._pool = Pool(tasks, at_once, time_limit())

    @property
    def began(self) -> dict[int, float]:
        """When each order that a worker has taken up began, by `time.monotonic`."""
        return self._pool.began

    def poll(self) -> dict[int, Result]:
        """The results that are new, by the order's place. It does not wait."""
        return {index: _result(outcome) for index, outcome in self._pool.poll().items()}

    def yield_processors(self) -> None:
        """From now on the workers use only processors that would be idle."""
        self._pool.yield_processors()

    def close(self) -> None:
        """Ends the compilations that still run."""
        self._pool.close()
