"""What a rescuer gets when Triton has failed on a kernel."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._pipeline import observers
from .._pipeline.host import time_limit

# Importing Graft must not import Triton, so what needs it is imported on use.
if TYPE_CHECKING:
    from .._workers.task import Outcome
    from .orders import Order

_POLL_SECONDS = 0.005
#: A trial has hung once it has taken this long, and this many times as long as the failure did.
_LEAST_SECONDS, _SLOWDOWN = 20, 20


def _try_in_worker(order: "Order") -> bool:
    from .orders import compile_in_worker

    observers.on_step.clear()
    return compile_in_worker(order) is not None


class Failure:
    """How Triton has failed on a kernel, as a rescuer gets it."""

    def __init__(
        self,
        error: Exception,
        stage: str,
        is_plain: bool,
        order_for: Callable[[Any], "Order"],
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

    def _compiles(self, order: "Order", outcome: "Outcome") -> bool:
        if outcome.status == "unstarted" or (outcome.status == "done" and not outcome.value):
            with contextlib.suppress(Exception):
                return bool(order._compile())
        self._is_conclusive &= outcome.status != "killed"
        return bool(outcome.status == "done" and outcome.value)

    def first_that_compiles(self, remedies: Sequence[Any]) -> Any:
        """The first of the remedies with which the kernel compiles, or None.

        They are tried side by side in workers, so one that crashes or hangs only fails.
        """
        from .._workers.pool import Pool
        from .._workers.task import Task
        from .._workers.worker import note_waiting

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
