"""Picks an autotuned kernel's configuration by position instead of by timing."""

from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner

from triton_graft import Patch

from .._cards import TargetRefusal, trial_of


class UntimedTuning:
    """In round `n` of a test, each kernel uses its `n`th configuration, counting cyclically."""

    def __init__(self, patch: Patch) -> None:
        #: What was picked in this round, for the report of a failure.
        self.chosen: list[str] = []
        self._round = 0
        self._rounds = 1
        self._tuners: list[Any] = []
        patch.wrap(
            Autotuner,
            "prune_configs",
            lambda prune, tuner, kwargs: [self._pick(tuner, prune(tuner, kwargs), kwargs)],
        )
        patch.wrap(Autotuner, "_bench", lambda *args, **kwargs: [0.0, 0.0, 0.0])
        # An untimed choice must neither come from the disk nor be left there.
        if hasattr(Autotuner, "check_disk_cache"):
            patch.wrap(Autotuner, "check_disk_cache", lambda _, tuner, key, configs, run: run())

    def start_test(self) -> None:
        self._round, self._rounds = 0, 1
        self._forget_choices()

    def advance(self) -> bool:
        """Starts another round, if a kernel has a configuration that is still untried."""
        self._round += 1
        self._forget_choices()
        return self._round < self._rounds

    def _forget_choices(self) -> None:
        self.chosen.clear()
        while self._tuners:
            self._tuners.pop().cache.clear()

    def _pick(self, tuner: Any, configs: list[Any], kwargs: dict[str, Any]) -> Any:
        self._tuners.append(tuner)
        self._rounds = max(self._rounds, len(configs))
        start = self._round % len(configs)
        *candidates, last = configs[start:] + configs[:start]
        config = next((each for each in candidates if _compiles(tuner, each, kwargs)), last)
        self.chosen.append(f"{tuner.base_fn.__name__}: {config}")
        return config


def _compiles(tuner: Any, config: Any, kwargs: dict[str, Any]) -> bool:
    """Triton passes over a configuration that fails a `tl.static_assert`, or is too large."""
    named = {**kwargs, **config.all_kwargs(), "warmup": True}
    if config.pre_hook:
        config.pre_hook({**tuner.nargs, **named})
    try:
        kernel = tuner.fn.run(*tuner.nargs.values(), **named)
        if trial := kernel and trial_of(kernel, {**tuner.nargs, **named}):
            trial.require_loadable()
    except (CompileTimeAssertionFailure, TargetRefusal):
        return False
    return True
