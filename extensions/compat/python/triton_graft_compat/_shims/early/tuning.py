"""The autotuner's old constructor, hooks and attributes, which libraries' subclasses rely on."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import triton
from triton.runtime import Autotuner

from ... import _early_catalog, _report, _restore

_FIRST = ("fn", "arg_names", "configs", "key", "reset_to_zero")
_LAST = ("prune_configs_by", "warmup", "rep")


def _old_order(rest: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[str, ...] | None:
    """The names of the positional arguments after `reset_to_zero`, if they are not today's.

    Their types tell: no hook is a dict or a number, and `restore_value` is no dict.
    """
    first, second, third = (*rest, None, None, None)[:3]
    if isinstance(first, dict) or isinstance(second, int | float):
        return _LAST  # Triton 2.0 and 2.1.
    if not rest and "restore_value" not in kwargs:
        return _LAST
    if isinstance(second, dict) or isinstance(third, int | float):
        return ("restore_value", *_LAST)  # Triton 2.2 and 2.3.
    return None


class _Arguments(dict[Any, Any]):
    """The arguments by name, which a hook may also ask for by position, as up to Triton 3.1."""

    names: list[str]

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, int):
            raise KeyError(key)
        _report.warn("A hook that takes the arguments by position", _early_catalog.TUNER_HOOK)
        return self[self.names[key]]


def _hook_of_user(hook: Callable[..., Any], names: list[str]) -> Callable[..., Any]:
    @functools.wraps(hook)
    def call(arguments: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(arguments, dict):
            arguments = _Arguments(arguments)
            arguments.names = names
        return hook(arguments, *args, **kwargs)

    return call


def _hook_for_subclass(hook: Callable[..., Any], names: list[str], **defaults: Any) -> Any:
    @functools.wraps(hook)
    def call(arguments: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(arguments, tuple | list):
            _report.warn("Calling a hook with a tuple", _early_catalog.TUNER_HOOK)
            arguments, kwargs = dict(zip(names, arguments)), kwargs if args else defaults | kwargs
        return hook(arguments, *args, **kwargs)

    return call


def _takes_only_two(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    # Every launch passes `grid` on.
    return not any(it.kind is it.VAR_KEYWORD or it.name == "grid" for it in parameters)


def _without_keywords(prune: Callable[..., Any]) -> Callable[..., Any]:
    def call(configs: Any, named_args: Any, **kwargs: Any) -> Any:
        _report.warn("A pruning function without **kwargs", _early_catalog.TUNER_PRUNING)
        return prune(configs, named_args)

    return call


def _autotuner(original: Callable[..., None], tuner: Any, /, *args: Any, **kwargs: Any) -> None:
    args, rest = args[: len(_FIRST)], args[len(_FIRST) :]
    if order := _old_order(rest, kwargs):
        _report.warn("The Autotuner's old arguments", _early_catalog.TUNER_ARGUMENTS)
        kwargs, rest = {"restore_value": None, **dict(zip(order, rest)), **kwargs}, ()
    original(tuner, *args, *rest, **kwargs)
    if tuner.early_config_prune and _takes_only_two(tuner.early_config_prune):
        tuner.early_config_prune = _without_keywords(tuner.early_config_prune)
    for name, defaults in (("pre_hook", {}), ("post_hook", {"exception": None})):
        hook = getattr(tuner, name)
        if getattr(tuner, f"user_defined_{name}"):
            setattr(tuner, name, _hook_of_user(hook, tuner.arg_names))
        elif type(tuner) is not Autotuner:
            setattr(tuner, name, _hook_for_subclass(hook, tuner.arg_names, **defaults))


def _positions(field: str) -> Callable[[Any], list[int]]:
    return lambda tuner: [tuner.arg_names.index(it) for it in getattr(tuner, field)]


def install(patch: Any) -> None:
    patch.wrap(Autotuner, "__init__", _autotuner)
    _restore.members(
        patch,
        Autotuner,
        _early_catalog.TUNER_MEMBERS,
        key_idx=_positions("keys"),
        reset_idx=_positions("reset_to_zero"),
        restore_idx=_positions("restore_value"),
        hook=lambda tuner: functools.partial(tuner.pre_hook, reset_only=True),
        rep=lambda tuner: tuner.num_reps or 100,
        get_best_config=lambda tuner: lambda *args, **kwargs: tuner.best_config,
    )
    options = dict.fromkeys(_early_catalog.CONFIG_OPTIONS, _early_catalog.CONFIG_OPTION)
    _restore.members(patch, triton.Config, options, **dict.fromkeys(options, lambda config: False))
