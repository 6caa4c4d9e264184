"""Adds functions and dialect ops to the language of `@triton.jit` kernels."""

import contextvars
import functools
import inspect
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import triton.language as tl
from triton._C.libtriton import ir
from triton.compiler.code_generator import CodeGenerator

from . import _builtin_keys, _pipeline
from ._digest import digest_text
from ._errors import GraftError
from ._extension import Extension
from ._install import install
from ._patch import Patch

__all__ = ["Builder", "builtin", "extend_indexing"]


def _plain(value: Any) -> Any:
    """Python's own values, for those that the front end wraps."""
    if isinstance(value, tl.constexpr):
        return _plain(value.value)
    if isinstance(value, tl.core.tuple | tuple | list):
        return tuple(_plain(item) for item in value)
    if isinstance(value, tl.core.slice | slice):
        return slice(_plain(value.start), _plain(value.stop), _plain(value.step))
    return value


def _attribute_text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value} : i64"
    if isinstance(value, float):
        return f"0x{struct.pack('>d', value).hex()} : f64"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:02X}" for byte in value.encode()) + '"'
    if isinstance(value, tuple | list) and all(isinstance(item, int) for item in value):
        return f"array<i64: {', '.join(str(int(item)) for item in value)}>".replace(": >", ">")
    raise GraftError(
        f"{name} must be a bool, int, float, string or tuple of ints known at compile time"
    )


class Builder:
    """Emits code into the kernel that is being compiled, on any release."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a `@triton.jit` function, or a builtin such as `tl.arange` or `x.__add__`."""
        if hasattr(function, "cache_key"):
            return self._generator.call_JitFunction(function, list(args), kwargs)
        context = {"_generator": self._generator}
        if hasattr(self._generator, "semantic"):
            context["_semantic"] = self._generator.semantic
        else:
            context["_builder"] = self._generator.builder
        parameters = inspect.signature(function).parameters
        context = {name: value for name, value in context.items() if name in parameters}
        return function(*args, **kwargs, **context)

    def tensor(self, value: Any) -> tl.tensor:
        """Makes a Python number into one of Triton's scalars; tensors stay as they are."""
        return self.call(tl.core.to_tensor, value)

    def op(
        self,
        extension: Extension,
        name: str,
        operands: Sequence[Any],
        results: Sequence[Any],
        attributes: Mapping[str, Any] | None = None,
        writes: Sequence[int] = (),
    ) -> list[tl.tensor]:
        """Emits an op of the extension's dialect, which a pass at "source" must lower.

        `results` are types, such as `x.type`. `writes` lists the operands that are pointers to
        memory that the op writes, for torch.compile's analysis.
        """
        if not extension.enabled:
            raise GraftError(f"{name} needs the extension {extension.name!r}, which is off")
        fields = [
            f"{_attribute_text('a name', key)} = {_attribute_text(key, _plain(value))}"
            for key, value in (attributes or {}).items()
        ]
        builder = self._generator.builder
        handles = [self.tensor(operand).handle for operand in operands]
        inputs = [handle.get_type() for handle in handles]
        outputs = [result.to_ir(builder) for result in results]
        variant = digest_text(repr([*map(str, inputs), None, *map(str, outputs), *writes]))[:16]
        spelled = f"{name} {{{', '.join(fields)}}}".encode().hex()
        symbol = f"{_pipeline.PLACEHOLDER_PREFIX}{variant}_{spelled}"
        if not self._generator.module.has_function(symbol):
            written = {index: operands[index].type for index in writes}
            self._declare(symbol, inputs, outputs, written, f"{name} was not lowered")
        _pipeline.placeholders_exist = True
        call = builder.call(self._generator.module.get_function(symbol), handles)
        return [tl.tensor(call.get_result(i), result) for i, result in enumerate(results)]

    def _declare(
        self,
        symbol: str,
        inputs: list[Any],
        outputs: list[Any],
        written: dict[int, Any],
        fault: str,
    ) -> None:
        """The body is there for torch.compile to read, and traps on a back end we cannot reach."""
        module, builder = self._generator.module, self._generator.builder
        position, location = builder.get_insertion_point(), builder.get_loc()
        signature = builder.get_function_ty(inputs, outputs)
        # A builder with no position, or the function would be made inside the kernel.
        detached = ir.builder(self._generator.context)
        function = detached.get_or_insert_function(module, symbol, signature, "private", True)
        module.push_back(function)
        builder.set_insertion_point_to_start(function.add_entry_block())
        builder.create_assert(builder.get_int1(False), fault)
        for index, pointer_type in written.items():
            self.call(tl.store, tl.tensor(function.args(index), pointer_type), 0)
        builder.ret([builder.create_poison(output) for output in outputs])
        builder.restore_insertion_point(position)
        builder.set_loc(location)


def builtin(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(builder, ...)` callable in kernels, as `function(...)`.

    Values known at compile time arrive as Python's own, and the others as `tl.tensor`.
    """

    def call(*args: Any, _generator: Any = None, **kwargs: Any) -> Any:
        if _generator is None:
            raise GraftError(f"{function.__name__} can only be called in a @triton.jit function")
        # Triton 3.3 passes the first unasked, and 3.4 the second.
        kwargs.pop("_builder", None)
        kwargs.pop("_semantic", None)
        named = {name: _plain(value) for name, value in kwargs.items()}
        return function(Builder(_generator), *_plain(args), **named)

    functools.update_wrapper(call, function)
    # The front end looks for `_generator` in the signature, which must therefore be this one's.
    vars(call).pop("__wrapped__")
    vars(call)["__triton_builtin__"] = True
    install()
    _builtin_keys.add(call, function)
    # torch.compile copies a kernel's global `g` as `from {g.__module__} import {g.__name__}`.
    package = sys.modules[function.__module__.partition(".")[0]]
    vars(package).update({"__module__": package.__name__, package.__name__: package})
    return call


_subscripting: contextvars.ContextVar[Any] = contextvars.ContextVar("subscripting", default=None)


def extend_indexing(patch: Patch, handler: Callable[[Builder, Any, tuple[Any, ...]], Any]) -> None:
    """Lets `handler(builder, tensor, indices)` give `tensor[...]`, or return NotImplemented."""
    stock_visit, stock_index = CodeGenerator.visit_Subscript, tl.tensor.__getitem__

    def visit(generator: Any, node: Any) -> Any:
        token = _subscripting.set(generator)
        try:
            return stock_visit(generator, node)
        finally:
            _subscripting.reset(token)

    @functools.wraps(stock_index)
    def index(tensor: Any, indices: Any, **context: Any) -> Any:
        generator, plain = _subscripting.get(), _plain(indices)
        result = NotImplemented
        # Gluon's tensors have layouts, which a handler would lose.
        if generator is not None and not hasattr(tensor.type, "layout"):
            plain = plain if isinstance(plain, tuple) else (plain,)
            result = handler(Builder(generator), tensor, plain)
        return stock_index(tensor, indices, **context) if result is NotImplemented else result

    patch.attribute(CodeGenerator, "visit_Subscript", visit)
    patch.attribute(tl.tensor, "__getitem__", index)
