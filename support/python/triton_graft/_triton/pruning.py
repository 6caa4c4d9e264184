"""Knows which configurations an autotuner's pruners have left, without running them again."""

import threading
from typing import Any

from triton.runtime.autotuner import Autotuner


class _Latest(threading.local):
    pruned: tuple[int, list[Any]] = (0, [])


_latest = _Latest()


def note_pruned(tuner: Any, configs: Any) -> list[Any]:
    """Each of core's wrappers of `prune_configs` calls this, so the outermost has the last word."""
    _latest.pruned = id(tuner), list(configs)
    return list(_latest.pruned[1])


def pruned(tuner: Any, args: Any, kwargs: Any, first: Any = None) -> list[Any]:
    """The configurations that Triton is about to time, of which it has asked for the first."""
    (owner, configs), _latest.pruned = _latest.pruned, (0, [])
    is_stock = getattr(tuner.prune_configs, "__func__", None) is Autotuner.prune_configs
    if not (is_stock and owner == id(tuner) and configs and configs[0] is first):
        tuner.nargs = dict(zip(tuner.arg_names, args))
        configs = list(tuner.prune_configs(kwargs))
        tuner.nargs, _latest.pruned = None, (0, [])
    if first is None:
        return configs
    # A subclass's pruner may make new objects each time.
    return configs if any(each is first for each in configs) else [first, *configs]
