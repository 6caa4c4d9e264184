"""Gives a kernel on which Triton has failed to the extensions that may know a way round."""

import contextlib
import functools
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from .._model.compilation import Compilation
from .._model.job import Job
from .._model.snapshot import pinned, setting
from . import disk_cache
from .failure import Failure
from .orders import Order

_HOPELESS = "hopeless.graft"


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
