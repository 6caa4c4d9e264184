"""`tl.libdevice`, and the functions that moved from `tl.math` to libdevice."""

import functools
import inspect
from typing import Any

import triton.language as tl
from triton.language.extra import libdevice
from triton.runtime.jit import JITFunction

from .. import _catalog, _restore
from .._frontend import CONTEXT, interpreting


@functools.cache
def _dispatcher(name: str) -> Any:
    """A builtin that calls the libdevice of whichever back end is compiling."""

    def call(
        *args: Any, _semantic: Any = None, _builder: Any = None, _generator: Any = None
    ) -> Any:
        context = _semantic or _builder
        if context is None:
            where = "the interpreter" if interpreting() else "code outside @triton.jit"
            raise ValueError(f"{where} cannot call libdevice's {name}")
        builder = getattr(context, "builder", context)
        function = getattr(builder.module_map[_catalog.LIBDEVICE], name, None)
        if function is None:
            raise ValueError(f"this back end's libdevice has no {name}")
        if isinstance(function, JITFunction):
            return _generator.call_JitFunction(function, list(args), {})
        extra = {"_generator": _generator} if "_generator" in _parameters(function) else {}
        return function(*args, **{CONTEXT: context}, **extra)

    call.__name__ = name
    vars(call)["__triton_builtin__"] = True
    return call


def _parameters(function: Any) -> Any:
    return inspect.signature(function).parameters


def _provide(name: str) -> Any:
    if name in _catalog.KEPT_MATH:
        return getattr(tl.math, name)
    if name in _catalog.RENAMED_MATH:
        return getattr(tl, _catalog.RENAMED_MATH[name])
    return _dispatcher(name) if inspect.isfunction(vars(libdevice).get(name)) else None


def install(patch: Any) -> None:
    _restore.provide(patch, tl.math.__name__, _provide)
    _restore.module(patch, f"{_catalog.TL}.libdevice", _provide)
