"""Puts native functions behind `kernel[grid]` and the three `run` methods.

The body of each `run` is replaced, and not the method, so whatever has wrapped one still runs.
"""

import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from triton.runtime import jit
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction, KernelInterface

from ..._import_hooks import when_imported
from ..._keys.imports import codes
from ..._patch import Patch, wrappers_over
from ..bodies import copy_of, replace_body
from ..wrappers import MARK
from . import guards
from .guards import Guard


class Layer(enum.IntEnum):
    FUNCTION = 0
    AUTOTUNER = 1
    HEURISTICS = 2


_shown: set[Any] = set()

_CLASSES = JITFunction, Autotuner, Heuristics
#: Every name that each `run` uses on any release from 3.3 to 3.9. With another, it may do more.
_KNOWN_NAMES = (
    """ASTSource CompiledKernel KeyError RuntimeError __dict__ _call_hook _do_compile _pack_args
    active add_stages_inspection_hook append callable compilation compile compute_cache_key debug
    device_caches driver environ find_paths_if fpsan_homomorphic_casts function get
    get_current_device get_current_stream get_iterable_path hasattr instrumentation_mode isinstance
    items jit_cache_hook jit_post_compile_hook knobs launch_enter_hook launch_exit_hook
    launch_metadata len list name object os packed_metadata params parse_attr parse_options
    pre_run_hooks result run runtime str used_global_vals values zip""",
    """JITFunction __name__ _bench all_kwargs append arg_names autotuning base_fn bench_time
    best_config builtins cache cache_results check_disk_cache configs configs_timings dict dtype fn
    get getattr getenv hasattr isinstance items keys knobs len listener min nargs os pre_hook print
    prune_configs run str time tuple zip""",
    "arg_names dict fn items run values zip",
)


def unknown_names(function: Any, known: str) -> list[str]:
    used = {name for code in codes(function.__code__) for name in code.co_names}
    return sorted(used.difference(known.split()))


def _find_original(owner: type) -> Any:
    """Triton's own function, also under wrappers that keep it in a closure or a global."""
    scope = vars(sys.modules[owner.__module__])
    found, seen = [vars(owner).get("run")], set()
    for each in found:
        if isinstance(each, types.FunctionType) and id(each) not in seen:
            seen.add(id(each))
            if each.__globals__ is scope:
                return each
            closure = inspect.getclosurevars(each)
            found += [getattr(each, "__wrapped__", None), *closure.nonlocals.values()]
            found += [it for it in closure.globals.values() if getattr(it, "__name__", "") == "run"]
    return None


@functools.cache
def _originals() -> tuple[Any, ...]:
    return tuple(map(_find_original, _CLASSES))


@functools.cache
def stock_runs() -> tuple[Any, ...]:
    """Triton's own `run` of each layer, as it is before `take_over`."""
    return tuple(each and copy_of(each) for each in _originals())


def plain_runs() -> tuple[dict[Any, Layer], list[Guard]]:
    """The `run` methods that do only what Triton's do, and what that relies on."""
    runs: dict[Any, Layer] = {}
    relied_on: list[Guard] = []
    for layer, owner, original in zip(Layer, _CLASSES, _originals()):
        runs[original] = layer
        wrappers, bottom = wrappers_over(top := vars(owner).get("run"))
        if bottom is original and all(hasattr(each, MARK) for each in wrappers):
            members = [it for each in wrappers for it in getattr(each, MARK)()]
            # Only a function's launch tests the guards.
            if layer is Layer.FUNCTION or not members:
                runs[top] = layer
                relied_on += [guards.member(*each) for each in members]
    return runs, relied_on


def traced_call(bound: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What a call of `kernel[grid]` does, given an object with those two as attributes."""
    return bound.kernel.run(*args, grid=bound.grid, warmup=False, **kwargs)


def _show_dynamo(native: Any, python: Any) -> None:
    """torch.compile cannot trace native code, so it is given Python that does the same."""

    def substitute() -> None:
        decorate = sys.modules["torch._dynamo"].substitute_in_graph
        decorate(native, skip_signature_check=True)(lambda *args, **kwargs: python(*args, **kwargs))

    if native not in _shown:
        _shown.add(native)
        when_imported("torch._dynamo", substitute)


def _hasten_host_calls(patch: Patch) -> None:
    """From 3.5, `triton.cdiv` and its kin spend most of a call on being ready for a kernel."""
    if (owner := getattr(jit, "ConstexprFunction", None)) is None:
        return
    stock = owner.__call__

    @functools.wraps(stock)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        for each in args:
            if type(each) is not int:
                return stock(self, *args, **kwargs)
        return stock(self, *args, **kwargs) if kwargs else self.fn(*args)

    if stock.__globals__ is vars(jit):
        patch.attribute(owner, "__call__", call)


def take_over(
    patch: Patch, bind: Any, runs: Sequence[Any], make_subscript: Callable[[type, type], Any]
) -> str:
    """Has `kernel[grid]` call `bind(kernel, grid)`, and each `run` one of `runs`.

    `make_subscript(cls, base)` gives a native `__getitem__`. It and `bind` must call the base's
    once that is replaced. If this Triton's launch path is not one that is known, nothing is
    changed, and the result says why.
    """
    for owner, stock, known in zip(_CLASSES, stock_runs(), _KNOWN_NAMES):
        if not stock:
            return f"something has replaced {owner.__name__}.run"
        if names := unknown_names(stock, known):
            return f"this Triton's {owner.__name__}.run uses {', '.join(names)}"
    for original, stock, run in zip(_originals(), stock_runs(), runs):
        replace_body(patch, original, run, stock)
        _show_dynamo(run, stock)
    subscript = KernelInterface.__getitem__
    _show_dynamo(bind, subscript)
    for owner in _CLASSES:
        if owner.__getitem__ is subscript and subscript.__globals__ is vars(jit):
            # torch.compile knows the other two by their class, and traces this one's Python.
            traced = lambda self, grid: bind(self, grid)  # noqa: E731
            native = make_subscript(owner, KernelInterface)
            patch.attribute(owner, "__getitem__", traced if owner is Heuristics else native)
    _hasten_host_calls(patch)
    return ""
