"""What shims share for building IR through Triton's front end."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import triton.language as tl
from triton.language import core, semantic
from triton.runtime.jit import JITFunction

HAS_SEMANTIC = hasattr(semantic, "TritonSemantic")
# The keyword by which this release hands a builtin its means of building IR.
CONTEXT = "_semantic" if HAS_SEMANTIC else "_builder"


def interpreting() -> bool:
    return not isinstance(tl.cdiv, JITFunction)


def builtin(function: Callable[..., Any]) -> Any:
    """Like `tl.core.builtin`, but also runs in the interpreter, which only patches its own."""

    @functools.wraps(function)
    def wrapper(*args: Any, _semantic: Any = None, **kwargs: Any) -> Any:
        if _semantic is None:
            if not interpreting():
                raise ValueError(f"{function.__name__} can only be called from @triton.jit code")
            from triton.runtime import interpreter

            _semantic = interpreter.interpreter_semantic
        return function(*args, _semantic=_semantic, **kwargs)

    vars(wrapper).update(__triton_builtin__=True, signature=inspect.signature(function))
    return wrapper


def unwrap(value: Any) -> Any:
    while isinstance(value, tl.constexpr):
        value = value.value
    return value


def items(value: Any) -> list[Any]:
    """The elements of a shape-like argument, for which a scalar may stand."""
    value = unwrap(value)
    return [unwrap(it) for it in value] if isinstance(value, list | tuple | tl.tuple) else [value]


def indices(values: Any, what: str, semantic: Any) -> list[Any]:
    """Converts integer scalars to int64 tensors."""
    tensors = [semantic.to_tensor(it) for it in items(values)]
    for tensor in tensors:
        if not tensor.dtype.is_int() or tensor.type.is_block():
            raise TypeError(f"{what} must hold integer scalars, not {tensor.type}")
    return [semantic.cast(it, tl.int64) for it in tensors]


class CompositeType(core.base_type):
    def __init__(self, value_class: type["Composite"], part_types: list[Any]) -> None:
        self.value_class, self.part_types = value_class, part_types

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompositeType) and self.mangle() == other.mangle()

    def __hash__(self) -> int:
        return hash(self.mangle())

    def __str__(self) -> str:
        return self.value_class.__name__

    def mangle(self) -> str:
        return "_".join([self.value_class.__name__, *(it.mangle() for it in self.part_types)])

    def _flatten_ir_types(self, builder: Any, out: list[Any]) -> None:
        for part in self.part_types:
            part._flatten_ir_types(builder, out)

    def _unflatten_ir(self, handles: list[Any], cursor: int) -> tuple["Composite", int]:
        parts = []
        for part_type in self.part_types:
            part, cursor = part_type._unflatten_ir(handles, cursor)
            parts.append(part)
        return self.value_class(parts), cursor


class Composite(core.base_value):
    """A tile-shaped value made of other values, which loops, branches and calls carry."""

    block_shape: tuple[int, ...]
    element: Any
    type_class = CompositeType

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = list(parts)
        self.type = self.type_class(type(self), [it.type for it in parts])

    @classmethod
    @functools.cache
    def of(cls, block_shape: tuple[int, ...], element: Any) -> Any:
        """A class for each tile type, as Triton compares only classes across a loop."""
        name = f"{cls.__name__}_{'x'.join(map(str, block_shape))}_{element.mangle()}"
        return type(name, (cls,), {"block_shape": block_shape, "element": element})

    def _flatten_ir(self, handles: list[Any]) -> None:
        for part in self.parts:
            part._flatten_ir(handles)

    def _set_name(self, builder: Any, name: str) -> None:
        """The parts are shared with other values, so they keep their names."""
