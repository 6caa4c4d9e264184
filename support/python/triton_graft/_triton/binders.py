"""Puts the facts of a launch's arguments into the key of the in-memory cache."""

import inspect
import threading
from typing import Any

from .._model import facts
from .._model import job as jobs

_SCALARS = frozenset([int, float, bool, type(None)])

#: Nearly every launch under `widen` has nothing large. Like Triton's own, this binder is written
#: out for each function, since a loop and `*args` would double what it adds to a launch.
_SIZE_BINDER = """
def dynamic_func({names}, **options):
    _graft_bound = _graft_binder({names})
    if {tests}:
        _graft_latest.measured = {zeros}
    else:
        _graft_measure(_graft_bound[0], options)
    return _graft_bound[0], _graft_bound[1], options
"""
_IS_SMALL = (
    "({0}.untyped_storage().nbytes() < {1} if _graft_type({0}) in _graft_tensors"
    " else _graft_type({0}) in _graft_scalars)"
)


class Latest(threading.local):
    #: The codes of the thread's latest launch, one for each of the function's parameters.
    measured: tuple[Any, ...] | None = None


def _is_tritons(binder: Any, function: Any) -> bool:
    """Whether `binder` takes the function's parameters, and only hands the options back."""
    code = getattr(binder, "__code__", None)
    return (
        code is not None
        and code.co_name == "dynamic_func"
        and inspect.getfullargspec(binder).args == function.arg_names
    )


def _size_binder(binder: Any, function: Any, measure: Any, latest: Latest) -> Any:
    names = [parameter.name for parameter in function.params if not parameter.is_constexpr]
    source = _SIZE_BINDER.format(
        names=", ".join(function.arg_names),
        tests=" and ".join(_IS_SMALL.format(name, facts.LARGE_BYTES) for name in names),
        zeros=(0,) * len(function.params),
    )
    scope: dict[str, Any] = {
        "_graft_binder": binder,
        "_graft_latest": latest,
        "_graft_measure": measure,
        "_graft_scalars": _SCALARS,
        "_graft_tensors": facts.tensor_types,
        "_graft_type": type,
    }
    exec(source, scope)
    scope["dynamic_func"].__defaults__ = binder.__defaults__
    return scope["dynamic_func"]


def measuring(binder: Any, function: Any, bits: int, latest: Latest) -> Any:
    """A binder that also works out these bits of each argument's code."""
    masks = [jobs.specialized_bits(parameter, bits) for parameter in function.params]
    code_of, asks_only_size = facts.measure, bits == facts.LARGE

    def measure(arguments: dict[str, Any], options: dict[str, Any]) -> None:
        values = arguments.values()
        codes = tuple([mask and code_of(value, mask) for value, mask in zip(values, masks)])
        latest.measured = codes
        # The options that a binder returns serve only as a part of the key.
        if not asks_only_size or any(
            code and type(value) not in _SCALARS for value, code in zip(values, codes)
        ):
            options["facts"] = codes

    def bind(*args: Any, **kwargs: Any) -> Any:
        bound = binder(*args, **kwargs)
        measure(bound[0], bound[2])
        return bound

    if asks_only_size and any(masks) and _is_tritons(binder, function):
        return _size_binder(binder, function, measure, latest)
    return bind
