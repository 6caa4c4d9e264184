"""Gives a kernel on which Triton has failed to the extensions that may know a way round."""

import contextlib
import functools
import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._model.compilation import Compilation
from .._model.job import Job
from .._model.snapshot import pinned, setting
from .._pipeline import observers
from .._pipeline.host import time_limit
from .._workers.pool import Pool
from .._workers.task import Outcome, Task
from .._workers.worker import note_waiting
from . import disk_cache
from .orders import Order, compile_in_worker

_HOPELESS = "hopeless.graft"
_POLL_SECONDS = 0.005
#: A trial has hung once it has taken this long, and this many times as long as the failure did.
_LEAST_SECONDS, _SLOWDOWN = 20, 20


def _try_in_worker(order: Order) -> bool:
    observers.on_step.clear()
    return compile_in_worker(order) is not None


class Failure:
    """How Triton has failed on a kernel, as a rescuer gets it."""

    def __init__(
        self,
        error: Exception,
        stage: str,
        is_plain: bool,
        order_for: Callable[[Any], Order],
        seconds: float,
    ) -> None:
        #: What Triton raised.
        self.error = error
        #: The stage that raised it, such as "ttgir" or "cubin".
        self.stage = stage
        #: False for Gluon, and for a kernel with an extension's ops. Those may count on their
        #: numbers of warps and CTAs, and on their layouts.
        self.is_plain = is_plain
        self._order_for = order_for
        self._limit = min(time_limit() or math.inf, max(_LEAST_SECONDS, _SLOWDOWN * seconds))
        #: False once a trial has been cut short, and might succeed another time.
        self._is_conclusive = True

    def _compiles(self, order: Order, outcome: Outcome) -> bool:
        if outcome.status == "unstarted" or (outcome.status == "done" and not outcome.value):
            with contextlib.suppress(Exception):
                return bool(order._compile())
        self._is_conclusive &= outcome.status != "killed"
        return bool(outcome.status == "done" and outcome.value)

    def first_that_compiles(self, remedies: Sequence[Any]) -> Any:
        """The first of the remedies with which the kernel compiles, or None.

        They are tried side by side in workers, so one that crashes or hangs only fails.
        """
        orders = list(map(self._order_for, remedies))
        tasks = [Task(functools.partial(_try_in_worker, each)) for each in orders]
        outcomes: dict[int, Outcome] = {}
        with contextlib.closing(Pool(tasks, None, self._limit)) as pool:
            try:
                note_waiting(True)
                for index, remedy in enumerate(remedies):
                    while index not in outcomes:
                        time.sleep(_POLL_SECONDS)
                        outcomes |= pool.poll()
                    if self._compiles(orders[index], outcomes[index]):
                        return remedy
            finally:
                note_waiting(False)
        return None


def _find_remedy(
    job: Job,
    error: Exception,
    seconds: float,
    options: Mapping[str, Any] | None,
    attempt: Callable[[], Any],
) -> dict[str, Any]:
    assert job.failure
    stage, progress = job.failure
    order = functools.partial(Order, job.source, progress.target, options, job.request)

    def try_remedy(name: str, remedy: Any) -> Any:
        job.remedies, job.is_trial = {name: remedy}, True
        try:
            # The program may have made warnings errors, and will get them with the real kernel.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return attempt()
        finally:
            job.remedies, job.is_trial = {}, False

    def order_for(name: str, remedy: Any) -> Order:
        return order(functools.partial(try_remedy, name, remedy))

    verdict = disk_cache.Entry(repr((_HOPELESS, order(attempt).key)))
    if verdict.read(_HOPELESS) == stage:
        return {}
    is_conclusive, is_plain = True, not progress.is_gluon and not progress.flagged
    for step in job.rescuers:
        assert step.function
        failure = Failure(
            error, stage, is_plain, functools.partial(order_for, step.extension), seconds
        )
        if (remedy := step.function(failure, Compilation(progress, step.extension))) is not None:
            return {step.extension: remedy}
        is_conclusive &= failure._is_conclusive
    if is_conclusive:
        with contextlib.suppress(OSError):
            verdict.write(_HOPELESS, stage)
    return {}


def compile(job: Job, options: Mapping[str, Any] | None, attempt: Callable[[], Any]) -> Any:
    """Calls `attempt`, and again with a remedy if Triton fails. With none, the error stands."""
    began = time.monotonic()
    try:
        return attempt()
    except Exception as error:
        # An OSError is the machine's, and not the compiler's.
        if not (job.failure and job.source and job.rescuers) or isinstance(error, OSError):
            raise
        with setting(pinned, job.snapshot):
            job.remedies = _find_remedy(job, error, time.monotonic() - began, options, attempt)
        if not job.remedies:
            raise
    return attempt()
