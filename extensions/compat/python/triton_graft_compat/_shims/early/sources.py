"""Old ways to define a kernel, to edit its source and to compile it by hand."""

import collections
import gc
import hashlib
import types
from collections.abc import Callable
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime import cache, jit
from triton.runtime.jit import JITFunction

from ... import _catalog, _early_catalog, _report, _restore
from ..stand_ins.attributes import AttrsDescriptor

_Jitted = getattr(jit, "JITCallable", JITFunction)


def _jit(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if "interpret" in kwargs:
        _report.warn("triton.jit(interpret=)", _early_catalog.INTERPRET)
        del kwargs["interpret"]
    return original(*args, **kwargs)


def _set_source(kernel: Any, text: str) -> None:
    _report.warn("Assigning kernel.src", _catalog.KERNEL_SOURCE)
    if kernel.hash is not None:
        # Its text is part of its callers' keys, and nothing records who they are.
        for function in (it for it in gc.get_objects() if issubclass(type(it), _Jitted)):
            if function.hash is not None and isinstance(function, JITFunction):
                function.device_caches = collections.defaultdict(function.create_binder)
            function.hash = None
    kernel._unsafe_update_src(text)


def _set_attribute(original: Callable[..., None], kernel: Any, name: str, value: Any) -> None:
    if name == "src":
        return _set_source(kernel, value)
    return original(kernel, name, value)


def _compile(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Triton 2.1's took the function itself, and everything else as keywords."""
    if "signature" not in kwargs:
        return original(*args, **kwargs)
    _report.warn("triton.compile(fn, signature=)", _early_catalog.COMPILE)
    source = ASTSource(
        args[0] if args else kwargs.pop("fn"),
        kwargs.pop("signature"),
        constants=kwargs.pop("constants", {}),
        attrs=kwargs.pop("configs", [None])[0],
    )
    capability = kwargs.pop("cc", None)
    for name in ("device", "device_type", "warm_cache_only", *_early_catalog.LAUNCH_OPTIONS):
        kwargs.pop(name, None)
    return original(source, capability and GPUTarget("cuda", capability, 32), kwargs)


def _folder_name(original: Callable[[str], str], key: str) -> str:
    try:
        return original(key)
    except ValueError:
        _report.warn("A cache key that is not hexadecimal", _early_catalog.CACHE_KEY)
        return original(hashlib.sha256(key.encode()).hexdigest())


def _key_of(value: Any) -> Any:
    if value is None or hasattr(value, "dtype"):
        return getattr(value, "dtype", None)
    if isinstance(value, bool):
        return "i1"  # Triton 3.4 and later say u1.
    # Some releases have no type for a 1, which they compile in.
    return jit.mangle_type(0 if isinstance(value, int) and value == 1 else value)


def _type_of(key: Any, is_const: bool = False) -> str:
    if key is None or isinstance(key, str):
        return "*i8" if key is None else key
    pointer = jit.mangle_type(types.SimpleNamespace(dtype=key, data_ptr=lambda: 0))
    return f"*k{pointer[1:]}" if is_const else str(pointer)


def _spec_of(value: Any) -> Any:
    if hasattr(value, "data_ptr"):
        return value.data_ptr() % 16 == 0
    return (value % 16 == 0, value == 1) if isinstance(value, int) else (value is None,)


def install(patch: Any) -> None:
    patch.wrap(triton, "jit", _jit)
    patch.wrap(cache, "_base32", _folder_name)
    patch.wrap(triton, "compile", _compile)
    patch.wrap(triton.compiler, "compile", _compile)
    if isinstance(source := vars(_Jitted).get("src"), property):
        patch.attribute(_Jitted, "src", source.setter(_set_source))
    else:
        patch.wrap(JITFunction, "__setattr__", _set_attribute)
    _restore.members(
        patch,
        JITFunction,
        _early_catalog.KERNEL_MEMBERS,
        _key_of=lambda kernel: _key_of,
        _type_of=lambda kernel: _type_of,
        _spec_of=lambda kernel: _spec_of,
        _get_config=lambda kernel: lambda *args: AttrsDescriptor(params=kernel.params, values=args),
        divisibility=lambda kernel: 16,
    )
