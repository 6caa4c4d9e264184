"""The process that starts workers within the program's allowance, and ends those that hang."""

import collections
import contextlib
import dataclasses
import json
import math
import os
import signal
import time
from collections.abc import Mapping
from typing import Any, Literal

from .. import system
from .._locks import PATIENCE, Lock
from .task import Outcome, Task
from .worker import Worker

#: What the program tells the foreman. They stay blocked, and the foreman asks for them.
CANCEL, YIELD = signal.SIGTERM, signal.SIGUSR1

#: What one compilation is taken to need. Most take a third of it.
WORKER_BYTES = 600 << 20
_TICK_SECONDS = 0.004
#: How often a worker that is old enough to have hung is looked at.
_INSPECTION_SECONDS = 0.25
#: How long a worker may sleep before it is taken to wait for a thread that was not copied.
_STALL_SECONDS = 3.0
#: The program's own thread times kernels meanwhile, and should not wait for a processor.
_NICENESS, _BACKGROUND_NICENESS = 3, 19


@dataclasses.dataclass
class _Running:
    worker: Worker
    #: When it was last looked at, how much processor time it had used, and since when no more.
    inspected: float = 0.0
    used: float = 0.0
    idle_since: float = 0.0
    #: Why the foreman has ended it.
    verdict: Literal["hung", "stalled", None] = None


class _Processors:
    """Shares the machine's processors between the foremen of all ranks."""

    def __init__(self, purpose: str) -> None:
        numbers = sorted(os.sched_getaffinity(0))[: system.usable_cpus()]
        self._all = [Lock.of_machine(f"{purpose} {number}") for number in numbers]
        self._held: list[Lock] = []

    def take(self, count: int) -> bool:
        """Holds this many if it can."""
        while len(self._held) > count:
            self._held.pop().release()
        for lock in self._all:
            if len(self._held) < count and lock not in self._held and lock.try_acquire():
                self._held.append(lock)
        return len(self._held) == count


class Foreman:
    def __init__(
        self,
        tasks: Mapping[int, Task],
        log: int,
        at_once: int | None,
        limit: float | None,
        may_stall: bool,
    ) -> None:
        self._tasks, self._log, self._may_stall = tasks, log, may_stall
        self._limit = limit or math.inf
        self._at_once = at_once or system.usable_cpus()
        self._processors = None if at_once else _Processors("compiling")
        self._queue = collections.deque(tasks)
        self._running: dict[int, _Running] = {}
        self._blocked_since: dict[int, float] = {}
        self._retried: set[int] = set()

    def serve(self, program: int) -> None:
        os.nice(_NICENESS)
        try:
            while (self._queue or self._running) and os.getppid() == program:
                self._collect()
                pause = 0 if self._start_one() else _TICK_SECONDS
                # A child's end wakes it too.
                news = signal.sigtimedwait({CANCEL, YIELD, signal.SIGCHLD}, pause)
                if news and news.si_signo == CANCEL:
                    break
                if news and news.si_signo == YIELD:
                    self._yield_processors()
        finally:
            for each in self._running.values():
                each.worker.kill()
            with contextlib.suppress(ChildProcessError):
                while os.wait():
                    pass

    def _report(self, index: int, **record: Any) -> None:
        with open(self._log, "a", closefd=False) as log:
            print(json.dumps({"index": index, **record}), file=log)

    def _yield_processors(self) -> None:
        os.nice(_BACKGROUND_NICENESS)
        for each in self._running.values():
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PGRP, each.worker.pid, _BACKGROUND_NICENESS)
        if self._processors:
            self._processors.take(0)
            self._processors = _Processors("compiling in the background")

    def _may_start(self, busy: int) -> bool:
        if not self._running:
            return True  # Whatever other programs do.
        if busy >= self._at_once or len(self._running) >= 3 * self._at_once:
            return False
        # Those that run may not have taken their share yet.
        if system.free_memory() < (len(self._running) + 1) * WORKER_BYTES:
            return False
        return not self._processors or self._processors.take(busy + 1)

    def _take_turn(self, index: int) -> bool:
        lock, now = self._tasks[index].lock, time.monotonic()
        if not lock or lock.try_acquire():
            return True
        return now > self._blocked_since.setdefault(index, now) + PATIENCE

    def _start_one(self) -> bool:
        busy, index = sum(not each.worker.is_waiting for each in self._running.values()), None
        if self._queue and self._may_start(busy):
            index = next(filter(self._take_turn, self._queue), None)
        if self._processors:
            self._processors.take(busy + (index is not None))
        if index is None:
            return False
        self._queue.remove(index)
        try:
            self._running[index] = _Running(Worker(self._tasks[index]))
            self._report(index, began=time.monotonic())
        except OSError as error:
            self._finish(index, Outcome("unstarted", reason=f"no process could start: {error}"))
        return True

    def _inspect(self, running: _Running) -> Literal["hung", "stalled", None]:
        """Goes by processor time, so that a busy machine makes no difference."""
        now = time.monotonic()
        age = now - running.worker.since
        is_due = age > self._limit or (self._may_stall and age > _STALL_SECONDS)
        if not is_due or now < running.inspected + _INSPECTION_SECONDS:
            return None
        used, is_runnable = running.worker.activity()
        if is_runnable or used != running.used or not running.inspected:
            running.idle_since = now
        running.inspected, running.used, idle = now, used, now - running.idle_since
        if self._may_stall and idle > min(_STALL_SECONDS, self._limit):
            return "stalled"
        is_asleep = not self._may_stall and idle > 2 * _INSPECTION_SECONDS
        return "hung" if used > self._limit or is_asleep else None

    def _collect(self) -> None:
        for index, running in list(self._running.items()):
            if outcome := running.worker.outcome():
                del self._running[index]
                if running.verdict and outcome.status == "killed":
                    reason = f"it ran past the limit of {self._limit:g} s (GRAFT_TIMEOUT)"
                    outcome = dataclasses.replace(outcome, status=running.verdict, reason=reason)
                self._finish(index, outcome)
            elif verdict := self._inspect(running):
                running.verdict = verdict
                running.worker.kill()

    def _finish(self, index: int, outcome: Outcome) -> None:
        if lock := self._tasks[index].lock:
            lock.release()
        if outcome.status in ("killed", "unstarted") and index not in self._retried:
            self._at_once = max(1, min(self._at_once, len(self._running) + 1) // 2)
            self._retried.add(index)
            self._queue.append(index)
        else:
            self._report(index, outcome=dataclasses.asdict(outcome))
