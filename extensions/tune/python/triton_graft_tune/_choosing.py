"""Chooses a configuration for one launch: from the records, by timing, or for now."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator

from triton_graft.tuning import REFUSALS, Choice, Tuning
from triton_graft.workers import Result

from . import _background, _history, _trials
from ._backup import Backup, CannotSave
from ._extension import extension, short_name
from ._field import Compiling, Field
from ._memory import unobserved
from ._progress import Progress
from ._records import Records
from ._stopwatch import Stopwatch

#: How often a rank that waits for compilations looks whether another has chosen.
_RECALL_SECONDS = 0.2


class _Recalled(Exception):
    """Another rank has chosen meanwhile. The argument is its choice."""


class _Chooser:
    def __init__(self, tuning: Tuning, progress: Progress, lost: dict[int, Result]) -> None:
        self._tuning, self._progress, self._lost = tuning, progress, lost
        self._name, self._began = short_name(tuning.name), time.monotonic()
        self._watch, options = Stopwatch(), extension.options
        is_alone = not _trials.needs_lockstep(tuning)
        self._records = Records(tuning) if tuning.is_compiled and is_alone else None
        self._recalls = bool(options["remember"])
        self._is_capturing = not tuning.is_warmup and self._watch.is_capturing()
        self._is_hurried = self._is_capturing or bool(options["background"] and is_alone)
        #: The configurations that a record names, and that cannot run here.
        self._unusable: set[int] = set()

    def _remark(self, message: str) -> None:
        self._progress.clear()
        extension.remark(message, *self._tuning.line)

    def _warn(self, message: str) -> None:
        self._progress.clear()
        extension.warn(f"{self._name} {message}", *self._tuning.line)

    def _can_run(self, choice: Choice) -> bool:
        try:
            self._tuning.load(choice.config)
        except REFUSALS:
            self._unusable.add(choice.config)
        return choice.config not in self._unusable

    def _recall(self) -> Choice | None:
        while self._records and self._recalls and (found := self._records.recall(self._unusable)):
            if self._can_run(found):
                self._remark(f"{self._name} uses {self._tuning.describe(found.config)}, as cached")
                return found
        return None

    def _arrivals(self, field: Field, *, all_at_once: bool) -> Iterator[int]:
        """Each configuration that can run, as it becomes ready."""
        count, looked = len(self._tuning.configs), time.monotonic()
        while not field.is_empty:
            self._progress.show(f"compiled {field.count_compiled} of {count} configurations")
            if not (all_at_once and field.is_compiling):
                if (config := field.next_ready()) is not None:
                    yield config
                    continue
            if time.monotonic() > looked + _RECALL_SECONDS:
                looked = time.monotonic()
                if recalled := self._recall():
                    raise _Recalled(recalled)
            if not self._tuning.is_warmup and _trials.can_race(self._tuning):
                for config in field.drop_hopeless():
                    self._remark(
                        f"{self._name} does not wait for {self._tuning.describe(config)}, "
                        "since it runs out of registers even with more warps"
                    )
            if not field.is_empty:
                time.sleep(_background.POLL_SECONDS)
        if not field.kernels and any(it.status == "raised" for it in field.failures.values()):
            field.take_back_errors()
            yield from self._arrivals(field, all_at_once=False)

    def _without_any(self, field: Field) -> Choice:
        field.raise_if_any_lost()
        return Choice(0)  # Its launch raises Triton's own error.

    def _time(self, field: Field, backup: Backup) -> Choice:
        parts = self._tuning, field, backup, self._watch
        trials: _trials.Racing | _trials.AuthorsWay
        trials = (_trials.Racing if _trials.can_race(self._tuning) else _trials.AuthorsWay)(*parts)
        # On the CPU, a compilation would disturb the timing.
        arrivals = self._arrivals(field, all_at_once=self._watch.is_host)
        try:
            for config in arrivals:
                trials.enter(config)
            if not field.kernels:
                return self._without_any(field)
            self._progress.show(f"timing {len(field.kernels)} configurations")
            choice, method = trials.finish()
        except _trials.NotAWrapper:
            trials = _trials.AuthorsWay(*parts)
            for config in {*field.kernels, *arrivals}:
                trials.enter(config)
            choice, method = trials.finish()
        trials.show_refusals()
        self._progress.clear()
        field.warn_of_lost()
        return self._publish(field, choice, method)

    def _publish(self, field: Field, choice: Choice, method: str) -> Choice:
        describe = self._tuning.describe
        for config, failure in sorted(field.failures.items()):
            if failure.status == "refused":
                cause = failure.reason.partition("\n")[0]
                self._remark(f"{self._name} cannot use {describe(config)}: {cause}")
        if records := self._records:
            statuses = {each.status for each in field.failures.values()}
            unusable = {*self._unusable, *field.failures} if self._recalls else None
            agreed = records.publish(choice, statuses, unusable)
            if agreed is not choice and self._can_run(agreed):
                self._remark(f"{self._name} uses {describe(agreed.config)}, as another rank chose")
                return agreed
            self._remark(_history.note("tuned", self._tuning.name, records.parts))
        self._remark(
            f"{self._name} uses {describe(choice.config)}, which takes "
            f"{choice.timings[choice.config][0] * 1000:.1f} µs: the best of "
            f"{len(self._tuning.configs)} configurations, by {method}, "
            f"after {time.monotonic() - self._began:.1f} s"
        )
        return choice

    def _for_now(self, field: Field) -> Choice:
        """The first that is ready. Compilation goes on, and a later launch does the timing."""
        config = next(self._arrivals(field, all_at_once=self._tuning.is_warmup), None)
        if config is None:
            return self._without_any(field)
        compiling, field.compiling = field.compiling, None
        if compiling:
            _background.leave(compiling)
        if self._is_capturing:
            self._warn("cannot be tuned while a graph is captured; launch it once before that")
        self._remark(f"{self._name} uses {self._tuning.describe(config)} until it is tuned")
        return Choice(config, revisit=functools.partial(_revisit, compiling))

    def _untimed(self, field: Field, reason: CannotSave) -> Choice:
        config = min({*field.kernels, *self._arrivals(field, all_at_once=False)})
        self._warn(
            f"is not tuned, because trials could corrupt data: {reason}. "
            f"It uses {self._tuning.describe(config)}"
        )
        return Choice(config)

    def _choose(self, backup: Backup | None, stack: contextlib.ExitStack) -> Choice:
        if backup and any(each.pre_hook for each in self._tuning.configs):
            backup.cover_what_fits(self._tuning.arguments())
        if recalled := self._recall():
            return recalled
        field = Field(self._tuning, quickest_first=self._is_hurried, lost=self._lost)
        stack.callback(field.close)
        if not backup or (self._is_hurried and field.is_compiling):
            return self._for_now(field)
        try:
            return self._time(field, backup)
        except CannotSave as reason:
            return self._untimed(field, reason)

    def choose(self) -> Choice:
        with contextlib.ExitStack() as stack:
            backup = None
            if not self._tuning.is_warmup and not self._is_capturing:
                backup = stack.enter_context(Backup(self._watch.synchronize, self._watch.device))
            try:
                return self._choose(backup, stack)
            except _Recalled as recalled:
                choice: Choice = recalled.args[0]
                return choice


def choose(tuning: Tuning, lost: dict[int, Result] | None = None) -> Choice:
    with Progress(short_name(tuning.name)) as progress, unobserved():
        return _Chooser(tuning, progress, lost or {}).choose()


def _revisit(compiling: Compiling | None, make: Callable[[], Tuning]) -> Choice | None:
    in_background = compiling and _background.count_unfinished(compiling)
    if in_background and extension.options["background"]:
        return None
    tuning = make()
    if tuning.is_warmup or Stopwatch().is_capturing():
        return None
    if compiling:
        _background.wait(compiling)
    results = compiling.results.items() if compiling else ()
    return choose(tuning, {config: it for config, it in results if it.status == "killed"})


def warm_up(tuning: Tuning) -> None:
    """Triton then finds each configuration in its cache."""
    field = Field(tuning, quickest_first=False, lost={})
    with contextlib.closing(field), Progress(short_name(tuning.name)) as progress:
        while field.is_compiling:
            progress.show(
                f"compiled {field.count_compiled} of {len(tuning.configs)} configurations"
            )
            time.sleep(_background.POLL_SECONDS)
        field.raise_if_any_fatal()
