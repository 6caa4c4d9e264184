"""What it takes to repeat one launch of a `@triton.jit` function."""

import dataclasses
import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import triton.language as tl
from triton.compiler import CompiledKernel
from triton.runtime import jit

from ..._model.parameters import LAUNCH_PREFIX
from ..dispatch import Dispatcher
from ..kernel_caches import Kernels
from ..launch_info import attribute_of, launcher_of
from . import cuda, guards
from .cuda import CudaLaunch
from .guards import ABSENT, Guard, Test
from .values import Kind, kind_of

_IMMUTABLE = bool, int, float, str, bytes, type(None), tl.dtype
#: Triton's `run` gives these keywords values of its own.
_OVERWRITTEN = "debug", "instrumentation_mode", "fpsan_homomorphic_casts"
_KEY_MAKERS = "create_function_from_signature", "native_specialize_impl", "compute_cache_key"
_SPECIALIZERS = "get_arg_specialization", "get_int_specialization", "get_tensor_specialization"
_BY_VALUE = Kind.INTEGER, Kind.REAL, Kind.SINGLETON, Kind.FUNCTION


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


def parameters_of(function: Any) -> list[Parameter] | str:
    """Or why only Triton can bind them."""
    kinds = [each.kind for each in function.signature.parameters.values()]
    if {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}.intersection(kinds):
        return "it has * or ** parameters"
    if names := [name for name in _OVERWRITTEN if name in function.arg_names]:
        return f"its parameter {names[0]} has the name of an option that Triton sets"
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


def _texts(value: Any, is_constant: bool) -> Iterator[str]:
    """Of the constants in an argument that are known only by their `repr`."""
    kind = kind_of(type(value))
    if kind is Kind.TUPLE:
        for item in value:
            yield from _texts(item, is_constant)
    elif kind is Kind.WRAPPED:
        yield from [repr(value)] if any(_texts(value.value, True)) else ()
    elif is_constant and kind not in _BY_VALUE and not _is_immutable(value):
        yield repr(value)


def _is_foreign(scope: dict[str, Any]) -> bool:
    if "__file__" not in scope or scope["__name__"].startswith(("triton.", "triton_graft")):
        return False
    # Triton 3.3 imports its back ends under names of their own.
    return not Path(scope["__file__"]).is_relative_to(Path(jit.__file__).parents[1])


def _has_own_rules(function: Any, holder: Any) -> bool:
    """Whether the program has a part in making the key, which may then tell more apart."""
    makers = [function.create_binder, *(vars(jit).get(name) for name in _KEY_MAKERS)]
    for kernels, *_, backend, binder in list(function.device_caches.values()):
        if kernels is holder:
            makers += [binder, *(getattr(backend, name, None) for name in _SPECIALIZERS)]
    return any(_is_foreign(getattr(each, "__globals__", {})) for each in makers)


def _obstacle(function: Any, values: Sequence[Any], kernel: Any, key: Any) -> str:
    if function.pre_run_hooks:
        return "it has a pre-run hook"
    if type(kernel) is not CompiledKernel or {"_init_handles", "launch_metadata"} & {*vars(kernel)}:
        return "its compiled kernel is not Triton's own"
    # From 3.5, Triton finds a key by equality first. Another value may yet come with this text.
    for parameter, value in zip(function.params, values):
        if any(text not in str(key) for text in _texts(value, parameter.is_constexpr)):
            return f"Triton has taken {parameter.name} for an earlier value with another repr"
    return ""


def shortcut(function: Any, holder: Any, values: Sequence[Any], kernel: Any) -> Shortcut | None:
    """After Triton has launched `kernel` with a value for each parameter, and has returned it.

    `holder` is from `holder_of`. None if the kernel is not kept there, so that the next launch may
    get another.
    """
    keys = [key for key, each in list(holder.items()) if each is kernel]
    if not keys or not isinstance(kernel, CompiledKernel):
        return None
    found = [*(Guard(Test.ITEM, holder, key, kernel) for key in keys), *_function_guards(function)]
    if _has_own_rules(function, holder):
        return Shortcut(found, "the program has changed how its arguments are specialised")
    if obstacle := _obstacle(function, values, kernel, keys[0]):
        return Shortcut(found, obstacle)
    names = attribute_of(kernel), "module", "function", "packed_metadata"
    found += [guards.member(kernel, name) for name in names]
    general = launcher_of(kernel)
    version, direct, depends_on_overlap = kernel, general, False
    if isinstance(general, Dispatcher):
        other = general.other_version((None,) * LAUNCH_PREFIX + tuple(values))
        version, direct = (other, launcher_of(other)) if other else (kernel, general._launcher)
        # A gate gives up its place once it is settled.
        found.append(
            guards.member(*(other, attribute_of(other)) if other else (general, "_launcher"))
        )
        depends_on_overlap = general.compares_any()
    native = None
    if kernel.metadata.target.backend == "cuda":
        native = cuda.describe(version, direct, values)
        found += getattr(native, "guards", ())
    launches = _launcher(kernel, general), _launcher(version, direct)
    return Shortcut(found, "", *launches, depends_on_overlap, native)
