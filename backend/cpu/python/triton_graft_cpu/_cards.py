"""Holds kernels that run on the CPU against real cards, by compiling them for those."""

import contextlib
import contextvars
import functools
import math
import os
import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import _allocation
from triton.runtime.errors import OutOfResources

from triton_graft import GraftError, Patch, cards, launches, tuning, workers

from ._errors import TargetError
from ._pretend import _card
from ._targets import (
    MAX_PROGRAMS,
    VARIABLE,
    aligned_arrays,
    compile_for,
    posing_as,
    requested,
    with_alignment,
)

_MAX_THREADS = 1024
_MAX_GRID = 2**31 - 1, MAX_PROGRAMS, MAX_PROGRAMS
_MAX_HIP_THREADS_ALONG_X = 2**32 - 1
_POLL_SECONDS = 0.005
_INDUCTOR = "torch._inductor.runtime.triton_heuristics"

_for_good = Patch()


class TargetRefusal(TargetError, OutOfResources):
    """The kind of `TargetError` for which an autotuner passes over a configuration."""

    def __str__(self) -> str:
        return str(self.args[0])

    __init__ = Exception.__init__
    __reduce__ = Exception.__reduce__


def _given_options(kernel: Any) -> dict[str, Any]:
    """Those that the program chose, without the back end's own."""
    launch = launches.LaunchInfo(kernel, ())
    options = launch.options
    if options.get("cpu_forced_debug"):
        options.update(debug=False, sanitize_overflow=None)
    return {
        name: value
        for name, value in options.items()
        if name in launch.chosen_options and value is not None and not name.startswith("cpu_")
    }


def _compile_apart(compilations: Sequence[Any]) -> list[workers.Result | None]:
    """Fills Triton's cache from other processes, so that a compiler's crash fails one test."""
    orders = {}
    for place, compilation in enumerate(compilations):
        with posing_as(compilation.args[-1]):
            if order := workers.order_of(compilation):
                orders[place] = order
    results: dict[int, workers.Result] = {}
    with contextlib.closing(workers.Batch(list(orders.values()))) as batch:
        while len(results) < len(orders):
            time.sleep(_POLL_SECONDS)
            results.update(batch.poll())
    by_place = {place: results[index] for index, place in enumerate(orders)}
    return [by_place.get(place) for place in range(len(compilations))]


def _excess(built: Any, target: GPUTarget) -> str:
    needs = {
        "bytes of shared memory": (built.shared, cards.shared_memory(target.arch) or 0),
        "columns of tensor memory": (
            getattr(built, "tmem_size", None) or 0,
            cards.tensor_memory_columns(target.arch),
        ),
        "threads": (built.num_warps * target.warp_size, _MAX_THREADS),
    }
    return " and ".join(
        f"needs {need} {what}, but the limit is {limit}"
        for what, (need, limit) in needs.items()
        if need > limit
    )


def _foreign_options(options: dict[str, Any], target: GPUTarget) -> list[str]:
    """A program that was told of another vendor's card may rightly have given that one's."""
    if triton.runtime.driver.active.get_current_target().backend != target.backend:
        return []
    known = {*vars(triton.compiler.make_backend(target).parse_options({}))}
    return sorted(options.keys() - known - launches.added_options().keys())


def _has_allocator() -> bool:
    held = _allocation._allocator
    allocator = held.get() if isinstance(held, contextvars.ContextVar) else held
    return not isinstance(allocator, _allocation.NullAllocator)


class Trial:
    """One kernel, compiled for each requested card."""

    def __init__(self, source: Any, options: dict[str, Any]) -> None:
        code = source.fn.fn.__code__
        self._place = f"{code.co_filename}:{code.co_firstlineno}: {code.co_name}"
        self._built: dict[GPUTarget, Any] = {}
        self._errors: list[str] = []
        self._refusals: list[str] = []
        compilations = [functools.partial(compile_for, source, options, it) for it in requested]
        results = _compile_apart(compilations)
        for target, compilation, result in zip(requested, compilations, results, strict=True):
            if foreign := _foreign_options(options, target):
                self._errors.append(self._say(target, f"there is no option {', '.join(foreign)}"))
            elif result and result.status not in ("compiled", "unstarted"):
                self._note_failure(target, result.reason, result.status == "refused")
            else:
                self._load(target, compilation)

    def _say(self, target: GPUTarget, problem: str) -> str:
        return f"{self._place} would fail on {cards.name(target)}: {problem}"

    def _note_failure(self, target: GPUTarget, reason: str, is_refusal: bool) -> None:
        problem = self._say(target, f"it does not compile: {reason}")
        (self._refusals if is_refusal else self._errors).append(problem)

    def _load(self, target: GPUTarget, compilation: Any) -> None:
        try:
            built = self._built[target] = compilation().metadata
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            self._note_failure(target, reason, isinstance(error, tuning.REFUSALS))
            return
        if excess := _excess(built, target):
            self._refusals.append(self._say(target, f"it {excess}"))

    def require_loadable(self) -> None:
        if problems := "\n".join(self._errors + self._refusals):
            raise TargetError(problems) if self._errors else TargetRefusal(problems)

    def require_allocator(self) -> None:
        """A program that was told of another card may rightly have set none."""
        target = triton.runtime.driver.active.get_current_target()
        if getattr(self._built.get(target), "global_scratch_size", 0) and not _has_allocator():
            problem = "it needs scratch memory, but `triton.set_allocator` has not been called"
            raise TargetError(self._say(target, problem))

    def require_grid(self, grid: tuple[int, int, int]) -> None:
        for target, built in self._built.items() if all(grid) else ():
            most_x = _MAX_GRID[0]
            if target.backend == "hip":
                most_x = _MAX_HIP_THREADS_ALONG_X // (built.num_warps * target.warp_size)
            limits = most_x // built.num_ctas, *_MAX_GRID[1:]
            for axis, (size, limit) in enumerate(zip(grid, limits, strict=True)):
                if size > limit:
                    problem = f"the grid {grid} is too large; axis {axis} takes at most {limit}"
                    raise TargetError(self._say(target, problem))


_trials: "weakref.WeakKeyDictionary[Any, dict[object, Trial]]" = weakref.WeakKeyDictionary()


def trial_of(kernel: Any, arguments: Mapping[str, Any]) -> Trial | None:
    """None if no card is requested, or the kernel is not the CPU's or has no Python source."""
    function = getattr(kernel.src, "fn", None)
    if not requested or kernel.metadata.target.backend != "cpu" or not hasattr(function, "params"):
        return None
    trials, aligned = _trials.setdefault(kernel, {}), aligned_arrays(function, arguments)
    if aligned not in trials:
        source = with_alignment(kernel.src, aligned)
        trials[aligned] = Trial(source, _given_options(kernel))
    return trials[aligned]


def _run_if_cards_would(launch: launches.Launch) -> None:
    if trial := trial_of(launch.kernel, launch.arguments):
        trial.require_loadable()
        trial.require_grid(launch.grid)
        if all(launch.grid):
            trial.require_allocator()
    launch.run()


def _forget() -> None:
    requested.clear()
    _trials.clear()


def _bench(stock: Any, *args: Any, **kwargs: Any) -> Any:
    """On a card, Inductor would have dropped such a configuration before timing it."""
    try:
        return stock(*args, **kwargs)
    except TargetRefusal:
        return math.inf


def hold_launches_against(patch: Patch, targets: Sequence[GPUTarget]) -> None:
    """In this process and in those that it starts."""
    requested[:] = dict.fromkeys(targets)
    patch.on_undo(_forget)
    patch.item(os.environ, VARIABLE, ",".join(map(cards.name, requested)))
    watch = launches.watch(_run_if_cards_would)
    watch.__enter__()
    patch.on_undo(lambda: watch.__exit__(None, None, None))
    patch.when_imported(
        _INDUCTOR, lambda: patch.wrap(sys.modules[_INDUCTOR].CachingAutotuner, "bench", _bench)
    )
    # A library sizes its blocks for the card that it is told of, so that is the least of these.
    capabilities = [each.arch for each in targets if each.arch in _card.CAPABILITIES]
    if capabilities and not os.environ.get(_card.VARIABLE):
        patch.item(os.environ, _card.VARIABLE, str(min(capabilities)))


def follow_variable() -> None:
    try:
        targets = cards.parse(os.environ[VARIABLE])
    except ValueError as error:
        raise GraftError(f"{VARIABLE}: {error}") from None
    hold_launches_against(_for_good, targets)
