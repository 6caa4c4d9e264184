"""What a compilation depends on, in parts that have names, so that two can be compared."""

import numbers
from collections.abc import Mapping
from typing import Any

import triton
from triton.compiler import compiler
from triton.runtime import cache

from .._keys import description
from .._keys.digest import digest_text
from .._model import snapshot as snapshots
from .._model.snapshot import Snapshot, setting

#: How much of a digest a part holds.
_SHORT = 16
#: Triton's and PyTorch's types, and NumPy's truth values.
_NAMED_BY_TEXT = ("dtype", "bool", "bool_")


def is_tensor(value: Any) -> bool:
    return hasattr(value, "dtype") and (hasattr(value, "data_ptr") or hasattr(value, "ctypes"))


def is_descriptor(value: Any) -> bool:
    """A constexpr may be any object, such as a class of settings that has a `block_shape`."""
    return hasattr(value, "block_shape") and is_tensor(getattr(value, "base", None))


def describe(value: Any) -> str:
    """A text that is the same in every process. Of a tensor it gives only the type."""
    if value is None or isinstance(value, str | bytes | bool):
        return repr(value)
    if isinstance(value, numbers.Number) or type(value).__name__ in _NAMED_BY_TEXT:
        return str(value)
    if isinstance(value, tuple | list):
        return f"({', '.join(map(describe, value))})"
    if is_descriptor(value):
        return f"a descriptor of {value.base.dtype}"
    if is_tensor(value):
        return str(value.dtype) if getattr(value, "shape", None) != () else f"one {value.dtype}"
    name = getattr(value, "__name__", type(value).__name__)
    key = value.cache_key if hasattr(type(value), "cache_key") else None
    return f"{name} {(key if isinstance(key, str) else description.digest(value))[:_SHORT]}"


def triton_build() -> str:
    """The first call reads all of Triton, which takes half a second."""
    key = (cache if hasattr(cache, "triton_key") else compiler).triton_key()
    return f"{triton.__version__} {digest_text(key)[:_SHORT]}"


def of_setting(function: Any, target: Any, snapshot: Snapshot) -> dict[str, str]:
    """The parts that do not depend on a launch."""
    with setting(snapshots.pinned, snapshots.EMPTY):
        backend = digest_text(compiler.make_backend(target).hash())
    names = ", ".join(each.name for each in snapshot.extensions if each.in_cache_key)
    variables = compiler.get_cache_invalidating_env_vars()
    return {
        "the source": function.cache_key[:_SHORT],
        "Triton": triton_build(),
        "the target": f"{target.backend} {target.arch} {backend[:_SHORT]}",
        "the set of extensions": f"{names} {snapshot.key[:_SHORT]}" if names else "none",
        **{f"the variable {name}": value for name, value in variables.items()},
    }


def of_options(options: Mapping[str, Any]) -> dict[str, str]:
    # The libraries' paths are those of this installation.
    named = {name: value for name, value in options.items() if name != "extern_libs"}
    return {f"the option {name}": describe(value) for name, value in named.items()}


def of_compilation(
    source: Any, target: Any, options: Mapping[str, Any], snapshot: Snapshot
) -> dict[str, str]:
    parts = {**of_setting(source.fn, target, snapshot), **of_options(options)}
    for index, name in enumerate(source.fn.arg_names):
        values = [describe(it) for path, it in source.constants.items() if path[0] == index]
        hints = [it for path, found in source.attrs.items() if path[0] == index for it in found]
        kind = str(source.signature.get(name, "constexpr"))
        words = [kind] * (kind != "constexpr") + values
        words += [f"with {hint.removeprefix('tt.')} {amount}" for hint, amount in hints]
        parts[f"the argument {name}"] = " ".join(words)
    return parts
