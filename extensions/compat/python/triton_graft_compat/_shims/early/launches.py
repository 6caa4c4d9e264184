"""Old ways to launch a kernel, and the attributes that a compiled kernel had."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import triton
from triton.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from ... import _early_catalog, _report, _restore


def run(original: Callable[..., Any], kernel: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Triton 2.1's `run`, which took a stream and a device, and did not ask about warming up."""
    if "warmup" not in kwargs:
        _report.warn("kernel.run without warmup=", _early_catalog.LAUNCH_WARMUP)
        kwargs["warmup"] = False
    place = {}
    for name in _early_catalog.LAUNCH_PLACES:
        if name in kwargs and name not in kernel.arg_names:
            _report.warn(f"A launch with {name}=", _early_catalog.LAUNCH_PLACE)
            place[name] = kwargs.pop(name)
    device, stream = place.get("device"), place.get("stream")
    if device is not None and device != (now := triton.runtime.driver.active.get_current_device()):
        what = f"A launch on device {device} while device {now} is current"
        raise ValueError(_report.message(what, _early_catalog.LAUNCH_PLACE))
    if stream is None or kwargs["warmup"]:
        return original(kernel, *args, **kwargs)
    compiled = original(kernel, *args, **{**kwargs, "warmup": True})
    bound = kernel.signature.bind(
        *args, **{it: kwargs[it] for it in kwargs.keys() & kernel.arg_names}
    )
    bound.apply_defaults()
    grid = kwargs["grid"](bound.arguments) if callable(kwargs["grid"]) else kwargs["grid"]
    compiled[(*grid, 1, 1)[:3]](*bound.arguments.values(), stream=stream)
    return compiled


def _warmup(original: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    if "grid" not in kwargs:
        _report.warn("kernel.warmup without grid=", _early_catalog.LAUNCH_WARMUP)
        kwargs["grid"] = (1,)
    return original(kernel, *args, **kwargs)


def _with_constexprs(source: Any, args: tuple[Any, ...]) -> Any:
    """Puts the compiled-in values among arguments that leave out every constexpr parameter."""
    params = [it for it in source.fn.params if it.name in source.signature]
    if len(args) != sum(not it.is_constexpr for it in params):
        return args
    _report.warn("A launch without the constexprs", _early_catalog.LAUNCH_CONSTEXPRS)
    given = iter(args)
    return [source.constants.get((it.num,)) if it.is_constexpr else next(given) for it in params]


def _launcher(original: Callable[..., Any], kernel: Any, grid: Any) -> Any:
    launch, source = original(kernel, grid), kernel.src
    if not getattr(getattr(source, "fn", None), "constexprs", None):
        return launch

    def runner(*args: Any, **kwargs: Any) -> Any:
        is_whole = len(args) >= len(source.signature)
        return launch(*(args if is_whole else _with_constexprs(source, args)), **kwargs)

    return runner


def _c_wrapper(kernel: Any, *values: Any) -> None:
    """It took the grid, ..., the stream, a handle, two hooks, the kernel and its arguments."""
    at = next((index for index, it in enumerate(values) if it is kernel), None)
    if at is None:
        raise TypeError("c_wrapper takes the compiled kernel just before the kernel's arguments")
    kernel[values[:3]](*values[at + 1 :], stream=values[at - 4])


def _handle(name: str, kernel: Any) -> Any:
    kernel._init_handles()
    return getattr(kernel, name)


def _metadata_item(metadata: Any, key: Any) -> Any:
    if not isinstance(key, str):
        return tuple.__getitem__(metadata, key)
    _report.warn("metadata[name]", _early_catalog.METADATA_ITEM)
    return metadata._asdict()[key]


def _compiled_kernel(original: Callable[..., None], kernel: Any, *args: Any, **kwargs: Any) -> None:
    original(kernel, *args, **kwargs)
    type(kernel.metadata).__getitem__ = _metadata_item  # Each kernel has a class of its own.


def install(patch: Any) -> None:
    patch.wrap(JITFunction, "warmup", _warmup)
    patch.wrap(CompiledKernel, "__getitem__", _launcher)
    patch.wrap(CompiledKernel, "__init__", _compiled_kernel)
    _restore.members(
        patch,
        CompiledKernel,
        _early_catalog.COMPILED_MEMBERS,
        **{
            it: operator.attrgetter(f"metadata.{it}")
            for it in ("shared", "num_warps", "num_stages", "num_ctas")
        },
        cu_function=functools.partial(_handle, "function"),
        cu_module=functools.partial(_handle, "module"),
        c_wrapper=lambda kernel: functools.partial(_c_wrapper, kernel),
    )
