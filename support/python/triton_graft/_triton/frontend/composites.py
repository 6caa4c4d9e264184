"""Values of an extension's own types, which loops, branches and calls can carry."""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any

import triton.language as tl
from triton.compiler import code_generator
from triton.compiler.code_generator import ASTFunction, CodeGenerator
from triton.language import core

from ..._keys.description import digest
from ..._keys.digest import digest_text
from .. import builtin_keys
from ..permanent import patch, wrap
from . import carries, values

_SEQUENCES = (tuple, list, tl.tuple)

#: How many classes have had each name. A factory makes several, and they must not be confused.
_definitions: collections.Counter[str] = collections.Counter()


class _Part:
    """Stands for a run-time value among a composite's attributes."""

    def __init__(self, type: Any) -> None:
        self.type = type

    def __repr__(self) -> str:
        return f"<{self.type.mangle() if hasattr(self.type, 'mangle') else self.type}>"


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to a value, or to each item in nested sequences and dicts."""
    if type(value) is dict:
        return {key: _map(function, item) for key, item in value.items()}
    if not isinstance(value, _SEQUENCES):
        return function(value)
    items = [_map(function, item) for item in value]
    if isinstance(value, tl.tuple):
        return tl.tuple(items, value.type)
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) is dict:
        yield from _leaves(list(value.values()))
    elif isinstance(value, _SEQUENCES):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _identity(value: Any) -> str:
    """Differs for attributes that differ. `repr` may leave out fields, or cut an array short."""
    value = values.plain(value)
    is_simple = value is None or isinstance(value, bool | int | float | str | tl.dtype | _Part)
    return repr(value) if is_simple else digest(value)


class CompositeType(core.base_type):
    """The type of a `Composite`: its class, its compile-time attributes and its parts' types."""

    def __init__(self, value: "Composite") -> None:
        self.value_class = type(value)
        #: The value's attributes, with a stand-in for each part.
        self.attributes = {
            name: _map(lambda it: _Part(it.type) if values.is_run_time(it) else it, attribute)
            for name, attribute in sorted(vars(value).items())
        }
        leaves = _leaves(list(self.attributes.values()))
        self._part_types = [each.type for each in leaves if isinstance(each, _Part)]

    def __repr__(self) -> str:
        fields = (f"{name}={values.plain(each)!r}" for name, each in self.attributes.items())
        return f"{self.value_class.__name__}({', '.join(fields)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompositeType) and self.mangle() == other.mangle()

    def __hash__(self) -> int:
        return hash(self.mangle())

    def mangle(self) -> str:
        """A name that no other type has, for the names of the functions that take such a value."""
        fields = [
            (name, _map(_identity, values.plain(each))) for name, each in self.attributes.items()
        ]
        return f"C{digest_text(repr((self.value_class._unique_name, fields)))[:16]}"

    def _flatten_ir_types(self, builder: Any, out: list[Any]) -> None:
        out += values.ir_types(builder, self._part_types)

    def _from_parts(self, parts: list[Any]) -> "Composite":
        value: Any = object.__new__(self.value_class)
        rest = iter(parts)
        for name, each in self.attributes.items():
            vars(value)[name] = _map(lambda it: next(rest) if isinstance(it, _Part) else it, each)
        return value

    def _unflatten_ir(self, handles: list[Any], cursor: int) -> tuple["Composite", int]:
        parts = []
        for part_type in self._part_types:
            part, cursor = part_type._unflatten_ir(handles, cursor)
            parts.append(part)
        return self._from_parts(parts), cursor


class Composite(core.base_value):
    """A base class for values that are made of other values.

    An attribute that holds a tensor, a descriptor or another composite, alone or in a tuple,
    list or dict, is a part: loops, branches and calls carry it. Any other attribute is known at
    compile time and belongs to the type. No attribute can be assigned twice.
    """

    #: A subclass of `CompositeType` may answer more of a kernel's questions about `x.type`.
    type_class = CompositeType
    _unique_name: str

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        if vars(cls).get("__slots__"):
            raise TypeError(f"{cls.__name__} is a Composite, so it cannot have slots")
        name = f"{cls.__module__}.{cls.__qualname__}"
        _definitions[name] += 1
        cls._unique_name = f"{name}#{_definitions[name]}"
        _install()
        builtin_keys.mark(cls, cls)

    def __setattr__(self, name: str, value: Any) -> None:
        # Triton visits a loop's body once for trial, and the change would outlast that code.
        if name in vars(self):
            raise TypeError(f"make a new {type(self).__name__} in place of changing its `{name}`")
        super().__setattr__(name, value)

    @property
    def type(self) -> CompositeType:
        """Two values have one type if they differ only in what their parts hold."""
        return self.type_class(self)

    def _parts(self) -> list[Any]:
        attributes = [each for _, each in sorted(vars(self).items())]
        return list(filter(values.is_run_time, _leaves(attributes)))

    def _flatten_ir(self, handles: list[Any]) -> None:
        handles += values.handles(self._parts())

    def _set_name(self, builder: Any, name: str) -> None:
        """The parts are shared with other values, so they keep their names."""


def _require_same_type(name: str, before: Any, after: Any, where: str) -> None:
    """Triton compares only the classes, or only the parts, and would keep the old attributes."""
    for old, new in zip(_leaves(before), _leaves(after)):
        if old is new:
            continue
        if isinstance(old, Composite) and old.type != (kind := getattr(new, "type", type(new))):
            raise TypeError(f"`{name}` changed type in the {where}, from {old.type} to {kind}")


class _Carried(_Part):
    """Starts the tuple that stands for a composite. Its `repr` goes into the callee's name."""


def _as_tuple(value: Any) -> Any:
    if isinstance(value, Composite):
        items = [tl.constexpr(_Carried(value.type)), *map(_as_tuple, value._parts())]
    elif isinstance(value, tl.tuple) and any(isinstance(it, Composite) for it in _leaves(value)):
        items = list(map(_as_tuple, value))
    else:
        return value
    types = [getattr(each, "type", tl.constexpr) for each in items]
    fields = value.type.fields if isinstance(value, tl.tuple) else None
    return tl.tuple(items, tl.tuple_type(types, fields))


def _from_tuple(value: Any) -> Any:
    if not isinstance(value, tl.tuple) or not len(value):
        return value
    items = list(map(_from_tuple, value))
    if isinstance(items[0], tl.constexpr) and isinstance(items[0].value, _Carried):
        return items[0].value.type._from_parts(items[1:])
    if not any(isinstance(each, Composite) for each in _leaves(items)):
        return value
    types = [getattr(each, "type", tl.constexpr) for each in items]
    return tl.tuple(items, tl.tuple_type(types, value.type.fields))


def _pass_as_tuples() -> None:
    """Triton 3.3's functions take only tensors, constants and tuples."""

    @wrap(CodeGenerator, "call_JitFunction")
    def call(stock: Any, generator: Any, function: Any, args: Any, kwargs: Any) -> Any:
        named = {name: _as_tuple(each) for name, each in kwargs.items()}
        return stock(generator, function, list(map(_as_tuple, args)), named)

    wrap(ASTFunction, "deserialize")(
        lambda stock, *args: list(map(_from_tuple, stock(*args).values))
    )
    wrap(ASTFunction, "return_types_ir")(
        lambda _, prototype, builder: values.ir_types(builder, filter(None, prototype.ret_types))
    )
    # Its function that finishes a callee asks the result's type for this.
    CompositeType.to_ir = lambda kind, builder: values.ir_types(builder, [kind])


@functools.cache
def _install() -> None:
    @wrap(CodeGenerator, "_verify_loop_carried_variable")
    def verify(stock: Any, generator: Any, name: str, in_loop: Any, before: Any) -> None:
        _require_same_type(name, before, in_loop, "loop")
        stock(generator, name, in_loop, before)

    @wrap(CodeGenerator, "visit_then_else_blocks")
    def visit_branches(stock: Any, generator: Any, node: Any, before: Any, *blocks: Any) -> Any:
        result = stock(generator, node, before, *blocks)
        for assigned in result[:2]:
            for name in assigned.keys() & before.keys():
                _require_same_type(name, before[name], assigned[name], "`if`")
        return result

    @wrap(CodeGenerator, "_apply_binary_method")
    def apply_operator(stock: Any, generator: Any, *arguments: Any) -> Any:
        # Triton would take a composite for a constant, or let a tensor try first and fail.
        named, left, right = arguments[-3:]
        is_name = isinstance(named, str)
        forward, reflected = (named, named.replace("__", "__r", 1)) if is_name else named[:2]
        for value, name, other in (left, forward, right), (right, reflected, left):
            method = getattr(value, name, None) if isinstance(value, Composite) else None
            if method and core.is_builtin(method):
                return method(other)
        return stock(generator, *arguments)

    carries.carry_lost(patch(), Composite, lambda: True)
    if hasattr(code_generator, "mangle_ty"):
        _pass_as_tuples()
