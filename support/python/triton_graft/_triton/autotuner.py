"""Hands the choice among an autotuner's configurations to an extension.

Triton still prunes, keeps the choice and launches. A launch that finds its choice does no more than
in stock Triton.
"""

import dataclasses
import functools
import math
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from triton.runtime.autotuner import Autotuner

from .._patch import Patch
from . import pruning
from .backend.driver import choices_for_device
from .tuning_call import Tuning


@dataclasses.dataclass(frozen=True)
class Choice:
    """`config` is a place in `Tuning.configs`, as are the keys of `timings`."""

    config: int
    #: The median, and then other quantiles, in milliseconds. A missing one counts as infinite.
    timings: Mapping[int, Sequence[float]] = dataclasses.field(default_factory=dict)
    #: If set, the choice is for now only. Each later launch with this key first calls
    #: `revisit(make)`, which returns another choice or None. `make()` gives that launch's `Tuning`.
    revisit: "Callable[[Callable[[], Tuning]], Choice | None] | None" = None
    #: Whether it is from an earlier run, which Triton reports if the kernel has `cache_results`.
    is_cached: bool = False

    def as_timings(self, count: int) -> list[list[float]]:
        """For Triton, which takes the least."""
        found = [list(self.timings.get(index, [math.inf] * 3)) for index in range(count)]
        if math.isinf(found[self.config][0]):
            found[self.config] = [0.0] * 3
        behind = math.nextafter(found[self.config][0], math.inf)
        for index, timing in enumerate(found):
            timing[0] = timing[0] if index == self.config else max(timing[0], behind)
        return found


class _Answers(threading.local):
    """Triton asks for the timing of one configuration at a time. The first question gets all."""

    def __init__(self) -> None:
        #: By the tuner's id: the launch that they are for, and each configuration's.
        self.timings: dict[int, tuple[object, dict[Any, list[float]]]] = {}
        self.were_cached = False


def _launch_of(args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
    """Tells launches apart without holding their tensors. A subclass may never prune."""
    return [
        repr(it)
        if isinstance(it, int | float | str)
        else (id(it), str(getattr(it, "dtype", "")), str(getattr(it, "shape", "")))
        for it in (*args, *kwargs.values())
    ]


_answers = _Answers()
#: The tuners that have a choice which is for now only.
_undecided: "weakref.WeakSet[Any]" = weakref.WeakSet()
_turns: "weakref.WeakKeyDictionary[Any, Any]" = weakref.WeakKeyDictionary()
# A thread that was tuning is not copied, and would never give its turn back.
os.register_at_fork(after_in_child=_turns.clear)


def _turn(tuner: Any) -> Any:
    """A thread that comes second finds the first one's result, and need not time again."""
    return _turns.setdefault(tuner, threading.RLock())


@dataclasses.dataclass
class _Open:
    choice: Choice
    tuning: Callable[..., Tuning]


def _key(tuner: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
    """As in `Autotuner.run`."""
    named = {**dict(zip(tuner.arg_names, args)), **kwargs}
    own = {name: value for name, value in named.items() if name in tuner.arg_names}
    types = [str(value.dtype) for value in own.values() if hasattr(value, "dtype")]
    return (*(own[name] for name in tuner.keys if name in own), *types)


class _Revisiting:
    """Stands in for the `run` of one tuner, while it has choices that are for now only."""

    def __init__(self, tuner: Any) -> None:
        self._tuner = tuner
        self.open: dict[tuple[int, Any], _Open] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tuner = self._tuner
        key, choices = _key(tuner, args, kwargs), choices_for_device(tuner)
        with _turn(tuner):
            if found := self.open.get((id(choices), key)):
                self._revisit(found, choices, key, functools.partial(found.tuning, args, kwargs))
        return type(tuner).run(tuner, *args, **kwargs)

    def _revisit(self, found: _Open, choices: Any, key: Any, make: Callable[[], Tuning]) -> None:
        assert found.choice.revisit
        # The program may have cleared the choices.
        choice = found.choice.revisit(make) if key in choices else Choice(-1)
        if choice and key in choices:
            found.choice, configs = choice, make().configs
            choices[key] = configs[choice.config]
            self._tuner.configs_timings = dict(zip(configs, choice.as_timings(len(configs))))
        if choice and not choice.revisit:
            del self.open[id(choices), key]
        if not self.open:
            _settle(self._tuner)


def _settle(tuner: Any) -> None:
    _undecided.discard(tuner)
    if isinstance(vars(tuner).get("run"), _Revisiting):
        del tuner.run


def _keep_open(tuner: Any, key: Any, entry: _Open) -> None:
    run = vars(tuner).setdefault("run", _Revisiting(tuner))
    if isinstance(run, _Revisiting):
        run.open[id(tuner.cache), key] = entry
        _undecided.add(tuner)


def take_over(
    patch: Patch, choose: Callable[[Tuning], Choice], warm_up: Callable[[Tuning], object]
) -> None:
    def prune_configs(stock: Any, tuner: Any, kwargs: Any) -> Any:
        _answers.timings.pop(id(tuner), None)
        return pruning.note_pruned(tuner, stock(tuner, kwargs))

    def bench(stock: Any, tuner: Any, /, *args: Any, config: Any, **kwargs: Any) -> list[float]:
        launch = _launch_of(args, kwargs)
        answered, timings = _answers.timings.get(id(tuner), (None, {}))
        if answered != launch or config not in timings:
            # Triton keeps one timing for configurations that are equal.
            configs = list(dict.fromkeys(pruning.pruned(tuner, args, kwargs, config)))
            make = functools.partial(Tuning, tuner, stock, configs)
            with _turn(tuner):
                choice = choose(make(args, kwargs)) if len(configs) > 1 else Choice(0)
                if choice.revisit:
                    _keep_open(tuner, _key(tuner, args, kwargs), _Open(choice, make))
            timings = dict(zip(configs, choice.as_timings(len(configs))))
            _answers.timings[id(tuner)] = launch, timings
            _answers.were_cached = choice.is_cached
        # Another thread may have finished meanwhile, and cleared these.
        tuner.nargs = dict(zip(tuner.arg_names, args))
        return timings[config]

    def check_disk_cache(stock: Any, tuner: Any, key: Any, configs: Any, run: Any) -> bool:
        """Triton's own record has no device in its key, and would keep a choice that is for now."""
        _answers.were_cached = False
        run()
        return _answers.were_cached

    def warmup(stock: Any, tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        configs = pruning.pruned(tuner, args, kwargs)
        warm_up(Tuning(tuner, None, configs, args, kwargs))
        return [tuner.fn.warmup(*args, **kwargs, **each.all_kwargs()) for each in configs]

    patch.wrap(Autotuner, "prune_configs", prune_configs)
    patch.wrap(Autotuner, "_bench", bench)
    patch.wrap(Autotuner, "warmup", warmup)
    if hasattr(Autotuner, "check_disk_cache"):
        patch.wrap(Autotuner, "check_disk_cache", check_disk_cache)
    patch.on_undo(lambda: list(map(_settle, list(_undecided))))
