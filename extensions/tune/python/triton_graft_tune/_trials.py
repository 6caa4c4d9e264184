"""Launches configurations on the program's own arguments, to find the fastest."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from triton_graft.tuning import REFUSALS, Choice, Tuning

from ._backup import Backup, Replace
from ._field import Field
from ._race import Race
from ._stopwatch import Stopwatch

_QUANTILES = (0.5, 0.2, 0.8)


class NotAWrapper(Exception):
    """The author's `do_bench` does more than hand the work to the driver's."""


def needs_lockstep(tuning: Tuning) -> bool:
    """Whether the author's `do_bench` may talk to other ranks, so that all must call it alike.

    One who lets Triton keep results has accepted that a rank may skip it.
    """
    distributed = sys.modules.get("torch.distributed")
    is_ranked = distributed and distributed.is_available() and distributed.is_initialized()
    return bool(is_ranked and tuning.do_bench and not tuning.caches_results)


def can_race(tuning: Tuning) -> bool:
    """Some libraries wrap the driver's timing in care of their own. Racing fits inside that."""
    if tuning.do_bench is None:
        return True
    code = getattr(inspect.unwrap(tuning.do_bench), "__code__", None)
    return bool(code and "get_benchmarker" in code.co_names) and not needs_lockstep(tuning)


class _Trials:
    def __init__(self, tuning: Tuning, field: Field, backup: Backup, watch: Stopwatch) -> None:
        self._tuning, self._field, self._backup, self._watch = tuning, field, backup, watch

    def _prepare(self, config: int) -> Callable[[], Any]:
        self._backup.cover(self._tuning.arguments(config), self._field.accesses(config))
        return self._tuning.trial(config)

    @contextlib.contextmanager
    def _looking_beside(self, config: int) -> Iterator[None]:
        def launch(replace: Replace) -> None:
            self._tuning.trial(config, replace)()
            self._watch.synchronize()

        self._backup.expect(launch)
        yield
        self._backup.look_beside()

    def show_refusals(self) -> None:
        """Triton tells the author's `post_hook` of each configuration that cannot run."""
        for config, failure in self._field.failures.items():
            if failure.status == "refused" and self._tuning.has_post_hook:
                with contextlib.suppress(*REFUSALS):
                    self._tuning.trial(config)()


class Racing(_Trials):
    """Takes configurations in any order."""

    def __init__(self, tuning: Tuning, field: Field, backup: Backup, watch: Stopwatch) -> None:
        super().__init__(tuning, field, backup, watch)
        calls: dict[int, Callable[[], Any]] = {}
        self._calls = calls
        # No method, since a cycle would hold the launch's tensors until the collector comes.
        self._race = Race(lambda configs: watch.time([calls[it] for it in configs], backup.reset))
        #: Kept, so that their ids stay their own.
        self._arguments: dict[int, dict[str, Any]] = {}
        #: For each launch that there is, the configurations that make it. The first is timed.
        self._alike: dict[object, list[int]] = {}

    def _inside_wrapper(self, call: Callable[[], Any], work: Callable[[], object]) -> None:
        if not (do_bench := self._tuning.do_bench):
            work()
            return
        answers: list[list[float]] = []

        def benchmarker(given: object, *args: object, **options: object) -> list[float]:
            if given is not call or answers or args or set(options) != {"quantiles"}:
                raise NotAWrapper
            work()
            answers.append([1.0] * len(_QUANTILES))
            return answers[0]

        with self._tuning.timing_with(benchmarker):
            result = do_bench(call, quantiles=_QUANTILES)
        if not answers or result is not answers[0] or result != [1.0] * len(_QUANTILES):
            raise NotAWrapper

    def _launch_of(self, config: int) -> object:
        if (kernel := self._field.kernels[config]) is None:
            return config
        # The grid may depend on any argument.
        arguments = self._arguments[config] = self._tuning.arguments(config)
        values = [it if type(it) in (int, float, str) else (id(it),) for it in arguments.values()]
        hook = self._tuning.configs[config].pre_hook
        return kernel.kernel, repr((kernel.packed_metadata, values)), id(hook)

    def enter(self, config: int) -> None:
        if (launch := self._launch_of(config)) not in self._alike:
            call = self._calls[config] = self._prepare(config)
            try:
                self._inside_wrapper(call, functools.partial(self._first_launches, config))
            except REFUSALS as refusal:  # From a hook, the grid or the launcher.
                del self._calls[config]
                self._field.refuse(config, refusal)
                return
        self._alike.setdefault(launch, []).append(config)

    def _first_launches(self, config: int) -> None:
        try:
            with self._looking_beside(config), self._watch.alone():
                self._backup.reset()
                self._calls[config]()
            self._race.enter(config)
        finally:
            self._backup.restore()

    def finish(self) -> tuple[Choice, str]:
        """The choice, and how it was made."""
        winners: list[int] = []
        call = next(iter(self._calls.values()))
        self._inside_wrapper(call, lambda: winners.append(self._race.finish()))
        found, groups = self._race.quantiles(), {it[0]: it for it in self._alike.values()}
        timings = {each: found[first] for first, alike in groups.items() for each in alike}
        method = f"{self._race.launches} launches of {len(groups)} distinct kernels"
        return Choice(min(groups[winners[0]]), timings), method


class AuthorsWay(_Trials):
    """Calls the author's `do_bench` once for each configuration, in their order, as Triton does."""

    def __init__(self, tuning: Tuning, field: Field, backup: Backup, watch: Stopwatch) -> None:
        super().__init__(tuning, field, backup, watch)
        self._entrants: list[int] = []

    def enter(self, config: int) -> None:
        self._entrants.append(config)

    def _time(self, config: int) -> list[float]:
        trial, do_bench = self._prepare(config), self._tuning.do_bench
        assert do_bench

        def call() -> None:
            self._backup.reset()
            trial()

        with self._looking_beside(config):
            try:
                result = do_bench(call, quantiles=_QUANTILES)
            except REFUSALS:
                result = float("inf")
        try:
            return [float(each) for each in result]
        except TypeError:
            return [float(result)]

    def finish(self) -> tuple[Choice, str]:
        timings = {config: self._time(config) for config in sorted(self._entrants)}
        return Choice(min(timings, key=timings.__getitem__), timings), "its own do_bench"
