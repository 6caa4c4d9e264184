"""What it takes to repeat one launch of a `@triton.jit` function."""

import dataclasses
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import triton.language as tl
from triton.compiler import CompiledKernel

from ..._model.parameters import LAUNCH_PREFIX
from .. import launchers
from ..dispatch import Dispatcher
from ..kernel_caches import Kernels
from . import cuda, guards
from .cuda import CudaLaunch
from .guards import ABSENT, Guard, Test

_IMMUTABLE = bool, int, float, str, bytes, type(None), tl.dtype


class Parameter(NamedTuple):
    name: str
    #: `ABSENT` if there is none.
    default: Any
    is_constexpr: bool
    is_specialized: bool
    is_positional: bool


class Launcher(NamedTuple):
    """`call(x, y, z, stream, function, metadata, None, None, None, *arguments)` launches."""

    call: Any
    function: Any
    metadata: Any


@dataclasses.dataclass(frozen=True)
class Shortcut:
    """It stands for launches whose arguments Triton cannot tell apart, while its guards hold."""

    guards: list[Guard]
    #: Why such launches must take Triton's path.
    obstacle: str = ""
    #: For any arguments.
    general: Launcher | None = None
    #: For arguments with the same launch facts, which include overlap if that matters.
    direct: Launcher | None = None
    depends_on_overlap: bool = False
    #: What `direct` gives NVIDIA's driver, or why that cannot be told. None on other back ends.
    cuda: CudaLaunch | str | None = None


def holder_of(function: Any, device: int) -> Any:
    """An object whose attribute `shortcuts` goes when the function's kernels for the device do.

    It is `function.device_caches[device][0]`, or None if the program has replaced that.
    """
    kernels = function.device_caches[device][0]
    return kernels if isinstance(kernels, Kernels) else None


def parameters_of(function: Any) -> list[Parameter] | None:
    """None if it has `*args` or `**kwargs`."""
    kinds = [each.kind for each in function.signature.parameters.values()]
    if {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}.intersection(kinds):
        return None
    return [
        Parameter(
            each.name,
            each.default if each.has_default else ABSENT,
            each.is_constexpr,
            not each.do_not_specialize,
            kind is not inspect.Parameter.KEYWORD_ONLY,
        )
        for each, kind in zip(function.params, kinds)
    ]


def _is_immutable(value: Any) -> bool:
    return type(value) in _IMMUTABLE or (type(value) is tuple and all(map(_is_immutable, value)))


def _globals_guards(function: Any) -> Iterator[Guard]:
    """Triton refuses a launch once a global differs from what the kernel was compiled with."""
    for (name, _), (compiled_with, scope) in function.used_global_vals.items():
        present = scope.get(name)
        inner = present.value if type(present) is tl.constexpr else present
        if _is_immutable(inner) and name in scope and not present != compiled_with:  # noqa: SIM202
            yield guards.item(scope, name)
            yield from [guards.attribute(present, "value")] if inner is not present else ()
        else:
            yield Guard(Test.EQUAL_ITEM, scope, name, compiled_with)


def _function_guards(function: Any) -> list[Guard]:
    names = "debug", "pre_run_hooks", "used_global_vals"
    found = [guards.member(function, name) for name in names]
    return [*found, guards.size(function.pre_run_hooks), *_globals_guards(function)]


def _launcher(kernel: Any, call: Any) -> Launcher:
    return Launcher(call, kernel.function, kernel.packed_metadata)


def shortcut(function: Any, device: int, values: Sequence[Any], kernel: Any) -> Shortcut | None:
    """After Triton has launched `kernel` with a value for each parameter, and has returned it.

    None if Triton has not kept that kernel, so that the next launch may get another.
    """
    kernels = holder_of(function, device) or {}
    key = next((key for key, each in list(kernels.items()) if each is kernel), None)
    if key is None or not isinstance(kernel, CompiledKernel):
        return None
    found = [guards.item(kernels, key), *_function_guards(function)]
    if function.pre_run_hooks:
        return Shortcut(found, "it has a pre-run hook")
    if type(kernel) is not CompiledKernel or {"_init_handles", "launch_metadata"} & {*vars(kernel)}:
        return Shortcut(found, "its compiled kernel is not Triton's own")
    found.append(guards.member(kernel, launchers.attribute_of(kernel)))
    general = launchers.launcher_of(kernel)
    version, direct, depends_on_overlap = kernel, general, False
    if isinstance(general, Dispatcher):
        other = general.other_version((None,) * LAUNCH_PREFIX + tuple(values))
        version, direct = (
            (other, launchers.launcher_of(other)) if other else (kernel, general._launcher)
        )
        depends_on_overlap = general.compares_any()
    native = None
    if kernel.metadata.target.backend == "cuda":
        native = cuda.describe(version, direct, values)
        found += getattr(native, "guards", ())
    launches = _launcher(kernel, general), _launcher(version, direct)
    return Shortcut(found, "", *launches, depends_on_overlap, native)
