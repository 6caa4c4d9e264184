"""For faults that happen before there is any IR: hooks in Triton's front end."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any

from triton.compiler.code_generator import CodeGenerator
from triton.language import semantic

from triton_graft import Patch

#: Whether the front end's operations are methods, as from Triton 3.4, or functions of a builder.
HAS_SEMANTIC_CLASS = hasattr(semantic, "TritonSemantic")


class _Findings(threading.local):
    """Those of the kernel that this thread is compiling, in the form that the pass publishes."""

    def __init__(self) -> None:
        self.by_id: dict[str, list[dict[str, Any]]] = {}


_findings = _Findings()
_should_cure = True


def install(patch: Patch, should_cure: bool) -> None:
    global _should_cure
    _should_cure = should_cure
    stock = CodeGenerator.__init__

    @functools.wraps(stock)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        stock(self, *args, **kwargs)
        if self.is_kernel:
            _findings.by_id = {}

    patch.attribute(CodeGenerator, "__init__", init)


def take_findings() -> dict[str, list[dict[str, Any]]]:
    found, _findings.by_id = _findings.by_id, {}
    return found


def hit(erratum: str) -> bool:
    """Records that the line being compiled is affected. Returns whether to cure it."""
    generators: list[Any] = []
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "visit":
            owner = frame.f_locals.get("self")
            if isinstance(owner, CodeGenerator) and owner not in generators:
                generators.append(owner)
        frame = frame.f_back
    where = [(each.file_name, each.begin_line + each.cur_node.lineno) for each in generators]
    if where:
        _findings.by_id.setdefault(erratum, []).append({"where": where})
    return _should_cure


class _FunctionsAsMethods:
    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def __getattr__(self, name: str) -> Any:
        return functools.partial(getattr(semantic, name), builder=self.builder)


def wrap_operation(
    patch: Patch, name: str, replacement: Callable[..., Any], owner: Any = None
) -> None:
    """Has the front end call `replacement(semantic, stock, **arguments)` for an operation."""
    owner = owner or (semantic.TritonSemantic if HAS_SEMANTIC_CLASS else semantic)
    stock = getattr(owner, name)
    signature = inspect.signature(stock)
    context = "self" if HAS_SEMANTIC_CLASS else "builder"

    @functools.wraps(stock)
    def operation(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        given = arguments.pop(context)
        operations = given if HAS_SEMANTIC_CLASS else _FunctionsAsMethods(given)
        return replacement(operations, functools.partial(stock, **{context: given}), **arguments)

    patch.attribute(owner, name, operation)
