"""Inductor copies a kernel's source into a new module. This imports extensions' names there."""

import dis
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from triton.runtime.jit import JITFunction

from ..._import_hooks import when_imported
from ..permanent import wrap
from . import graphs

_WRAPPER = "torch._inductor.codegen.wrapper"


def _globals_of(function: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Those that it and its helpers read, as Inductor finds them."""
    seen.add(id(function))
    scope = function.fn.__globals__
    for step in dis.Bytecode(function.fn):
        if step.opname == "LOAD_GLOBAL" and step.argval in scope:
            value = scope[step.argval]
            if not isinstance(value, JITFunction):
                yield step.argval, value
            elif id(value) not in seen:
                yield from _globals_of(value, seen)


def _imports(kernel: Any) -> Iterator[str]:
    extensions = graphs.current().request.snapshot.extensions
    packages = {each.module.partition(".")[0] for each in extensions if not each.unique}
    for name, value in _globals_of(kernel, set()):
        is_module = isinstance(value, ModuleType)
        home = value.__name__ if is_module else getattr(value, "__module__", None) or ""
        if home.partition(".")[0] not in packages:
            continue
        if is_module:
            yield f"import {home} as {name}"
        elif (own := getattr(value, "__name__", "")) and vars(sys.modules[home]).get(own) is value:
            yield f"from {home} import {own} as {name}"


def _patch_wrapper() -> None:
    @wrap(sys.modules[_WRAPPER], "user_defined_triton_kernel_transitive_closure_source_code")
    def source_code(stock: Any, kernel: Any, *args: Any, **kwargs: Any) -> str:
        source = str(stock(kernel, *args, **kwargs))
        missing = sorted(set(_imports(kernel)) - set(source.split("\n")))
        return "\n".join([source, *missing, ""]) if missing else source


def install() -> None:
    when_imported(_WRAPPER, _patch_wrapper)
