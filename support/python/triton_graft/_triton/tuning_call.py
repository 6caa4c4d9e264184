"""One launch of an autotuned kernel that has no choice yet."""

import contextlib
import copy
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import triton
from triton.compiler.compiler import make_backend
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import errors
from triton.runtime.jit import JITFunction

from .._keys.digest import digest_text
from .._model import registry
from .._patch import Patch
from . import gates, identity, orders
from .backend import driver as our_drivers
from .drivers import made_driver
from .orders import Order

#: Triton's autotuner passes over a configuration that raises one of these.
REFUSALS = (errors.OutOfResources, errors.PTXASError, CompileTimeAssertionFailure)


def _device_name(driver: Any) -> str:
    interface, number = driver.get_device_interface(), driver.get_current_device()
    name = interface.get_device_name(number) if hasattr(interface, "get_device_name") else "CPU"
    units = driver.utils.get_device_properties(number)["multiprocessor_count"]
    return f"{name} with {units} processors"


def _types_in(value: Any) -> Any:
    """Leaves out the numbers, which may differ between launches that have one choice."""
    if isinstance(value, tuple):
        return tuple(map(_types_in, value))
    return value if identity.is_tensor(value) or identity.is_descriptor(value) else None


def _name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__qualname__", type(function).__name__))


class Tuning:
    """A launch that needs a choice. A configuration is named by its place in `configs`."""

    def __init__(
        self,
        tuner: Any,
        bench: Any,
        configs: Sequence[Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> None:
        self._tuner, self._bench, self._args, self._kwargs = tuner, bench, args, kwargs
        #: Those that the kernel's pruners have left, as `triton.Config`.
        self.configs = configs
        self._function = tuner.fn
        while not isinstance(self._function, JITFunction) and hasattr(self._function, "fn"):
            self._function = self._function.fn
        #: False under Triton's interpreter.
        self.is_compiled = isinstance(self._function, JITFunction)
        code = tuner.base_fn.__code__
        #: The function's name with its module's, and the file and line where it starts.
        self.name = f"{tuner.base_fn.__module__}.{tuner.base_fn.__qualname__}"
        self.line = code.co_filename, code.co_firstlineno
        #: Whether the program wants the kernel compiled and not launched.
        self.is_warmup = bool(kwargs.get("warmup")) or bench is None
        #: Whether the kernel's author has asked Triton to keep results.
        self.caches_results = bool(getattr(tuner, "cache_results", False))
        self.has_post_hook = bool(tuner.user_defined_post_hook)
        self._named = {**dict(zip(tuner.arg_names, args)), **kwargs}

    def arguments(self, config: int | None = None) -> dict[str, Any]:
        """The kernel's arguments by name, with those that a configuration and heuristics add."""
        named = dict(self._named)
        if config is not None:
            named.update(self.configs[config].all_kwargs())
            wrapper = self._tuner.fn
            while wrapper is not self._function:
                for name, rule in getattr(wrapper, "values", {}).items():
                    named[name] = rule(dict(named))
                wrapper = wrapper.fn
        defaults = {it.name: it.default for it in self._parameters if it.has_default}
        return {**defaults, **{it: named[it] for it in self._tuner.arg_names if it in named}}

    @property
    def _parameters(self) -> list[Any]:
        return list(getattr(self._function, "params", ()))

    def describe(self, config: int) -> str:
        """A configuration's settings, the same in every process."""
        chosen = self.configs[config]
        settings = [f"{name}={identity.describe(it)}" for name, it in chosen.all_kwargs().items()]
        hook = [f"pre_hook={_name_of(chosen.pre_hook)}"] if chosen.pre_hook else []
        return ", ".join(settings + hook)

    def parts(self) -> dict[str, str]:
        """What the best choice depends on, such as "the device", each with a description."""
        driver, named = triton.runtime.driver.active, self._named
        target, own = driver.get_current_target(), self._tuner.arg_names
        given = {name: it for name, it in named.items() if name not in (*own, "grid", "warmup")}
        options = vars(make_backend(target).parse_options(dict(given)))
        listed = sorted(map(self.describe, range(len(self.configs))))
        parts = {
            **identity.of_setting(self._function, target, registry.current()),
            **identity.of_options(options),
            "the device": _device_name(driver),
            "the list of configurations": f"{len(listed)} long {digest_text(repr(listed))[:16]}",
            "do_bench": _name_of(self.do_bench) if self.do_bench else "Triton's",
        }
        keys = {*self._tuner.keys, *(it.name for it in self._parameters if it.is_constexpr)}
        for name, value in self.arguments().items():
            part = f"the argument {name}"
            if name in keys and identity.is_tensor(value):
                parts[part] = f"{value.dtype} {tuple(getattr(value, 'shape', ()))}"
            elif name in keys or value is None:
                parts[part] = identity.describe(value)
            elif (types := _types_in(value)) is not None:
                parts[part] = identity.describe(types)
        return parts

    def _prepare_warm_up(self, config: int) -> Callable[[], Any]:
        settings = self.configs[config].all_kwargs()
        if conflicts := self._kwargs.keys() & self.configs[config].kwargs.keys():
            names = ", ".join(sorted(conflicts))
            raise ValueError(f"Conflicting meta-parameters: {names} are given, and also tuned")
        inner, args, kwargs = self._tuner.fn, self._args, {**self._kwargs, **settings}
        if self._bench is None:
            return lambda: inner.warmup(*args, **kwargs)
        if hook := self.configs[config].pre_hook:
            hook({**self._named, **settings})  # It may set the block shape of a descriptor.
        return lambda: inner.run(*args, **{**kwargs, "warmup": True})

    def order(self, config: int) -> Order | None:
        """The compilation that a configuration needs, if any. This calls its `pre_hook`."""
        try:
            return orders.order_of(self._prepare_warm_up(config), self._function)
        except REFUSALS:  # From a hook or a heuristic. `load` raises it again.
            return None

    def load(self, config: int) -> Any:
        """Compiles a configuration here or reads it from the cache, and gives it to the device.

        This calls its `pre_hook`, and may raise one of `REFUSALS`. The result is the compiled
        kernel, or None if there is none.
        """
        with orders.synchronously():
            kernel = self._prepare_warm_up(config)()
        if hasattr(kernel, "result"):
            kernel = kernel.result()
        if not isinstance(kernel, triton.compiler.CompiledKernel):
            return None
        if not self.is_warmup:
            kernel._init_handles()
            # Triton tests this only the first time, and early releases not at all.
            threads = kernel.metadata.num_warps * kernel.metadata.target.warp_size
            if threads > (most := getattr(kernel, "n_max_threads", threads)):
                raise errors.OutOfResources(threads, most, "threads")
        return kernel

    def trial(self, config: int, replace: Callable[[Any], Any] | None = None) -> Callable[[], Any]:
        """The function that Triton would time: a launch between the autotuner's hooks.

        With `replace`, they and the kernel get `replace(argument)` for each argument.
        """
        args = tuple(map(replace, self._args)) if replace else self._args
        kwargs = {name: replace(it) if replace else it for name, it in self._kwargs.items()}
        stand_in = copy.copy(self._tuner)
        stand_in.nargs = dict(zip(self._tuner.arg_names, args))
        stand_in.do_bench = lambda call, **_: call
        call: Callable[[], Any] = self._bench(
            stand_in, *args, config=self.configs[config], **kwargs
        )
        return functools.partial(gates.run_unexamined, call) if gates.examiners else call

    @property
    def do_bench(self) -> Callable[..., Any] | None:
        """The author's function for timing, if there is one."""
        function = self._tuner.do_bench
        stock = getattr(sys.modules.get("triton.testing"), "do_bench", None), our_drivers.benchmark
        return None if function in stock else function

    @contextlib.contextmanager
    def timing_with(self, benchmarker: Callable[..., Any]) -> Iterator[None]:
        """Inside the block, this thread gets `benchmarker` when it asks the driver for one."""
        patch, thread = Patch(), threading.get_ident()

        def get_benchmarker(stock: Any, self: Any) -> Any:
            return benchmarker if threading.get_ident() == thread else stock(self)

        patch.wrap(type(made_driver()), "get_benchmarker", get_benchmarker)
        try:
            yield
        finally:
            patch.undo()
