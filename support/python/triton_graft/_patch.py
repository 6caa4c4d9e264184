"""Changes to other packages, which can be undone in any order.

Each patched attribute has one chain of layers over its original value. Removing a layer links the
one above it to the one below.
"""

import contextlib
import functools
import inspect
import os
import threading
import weakref
from collections.abc import Callable, MutableMapping
from typing import Any

from ._import_hooks import when_imported

_ABSENT: Any = object()
_LAYER = "_graft_layer"
_METHOD_KINDS = (staticmethod, classmethod)

#: Held for any change to the extensions or to a patch.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def _pass_through(below: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return below(*args, **kwargs)


def _code(function: Any) -> object:
    return getattr(getattr(function, "func", function), "__code__", None)


class _Value:
    """A layer that replaces what is below it. It may have kept a reference to that."""

    def __init__(self, stored: Any, *, is_foreign: bool = False) -> None:
        self.stored = stored
        #: Whether it was assigned by code that does not use `Patch`.
        self.is_foreign = is_foreign


class _Wrapper:
    """A layer that calls what is below it. Once removed it does only that, for all who hold it."""

    def __init__(self, wrapper: Callable[..., Any], below: Any, kind: type | None) -> None:
        def call(*args: Any, **kwargs: Any) -> Any:
            return self.wrapper(self.below, *args, **kwargs)

        self.wrapper = wrapper
        self.code = _code(wrapper)
        #: Set once it is dropped, so that no other object takes the owner's id.
        self.owner: Any = None
        self.below = below
        self._call = functools.update_wrapper(call, below)
        vars(call)[_LAYER] = self
        self.stored = kind(call) if kind else call

    def link(self, below: Any) -> None:
        self.below = vars(self._call)["__wrapped__"] = below


def wrappers_over(function: Any) -> tuple[list[Callable[..., Any]], Any]:
    """The wrappers of `Patch.wrap` that a call of a function goes through, and what they call."""
    found = []
    # `functools.wraps` copies the attribute to wrappers that are not ours.
    while (layer := getattr(function, _LAYER, None)) and layer._call is function:
        found += [layer.wrapper] * (layer.wrapper is not _pass_through)
        function = layer.below
    return found, function


class _Chain:
    """The layers over one attribute or item, lowest first."""

    #: A chain lasts while a patch could still take a layer out of it.
    _all: "weakref.WeakValueDictionary[Any, _Chain]" = weakref.WeakValueDictionary()
    #: The removed wrappers that no layer can call. The same patch takes its own up again.
    _dropped: "weakref.WeakValueDictionary[Any, _Wrapper]" = weakref.WeakValueDictionary()

    def __init__(self, owner: Any, name: Any) -> None:
        self._owner, self._name = owner, name
        self._layers: list[_Value | _Wrapper] = [_Value(self._read())]

    @classmethod
    def of(cls, owner: Any, name: Any) -> "_Chain":
        chain = cls._all.setdefault((cls, id(owner), name), cls(owner, name))
        chain._adopt_foreign_value()
        return chain

    def _read(self) -> Any:
        # An inherited attribute is restored by deleting ours, and a descriptor as it was stored.
        stored = getattr(self._owner, "__dict__", {}).get(self._name, _ABSENT)
        if stored is _ABSENT and hasattr(getattr(type(self._owner), self._name, None), "__set__"):
            return getattr(self._owner, self._name, _ABSENT)
        return stored

    def _write(self, stored: Any) -> None:
        if stored is _ABSENT:
            delattr(self._owner, self._name)
        else:
            setattr(self._owner, self._name, stored)

    def _adopt_foreign_value(self) -> None:
        if (stored := self._read()) is not self._layers[-1].stored:
            while getattr(self._layers[-1], "is_foreign", False):
                self._layers.pop()
            if stored is not self._layers[-1].stored:
                self._layers.append(_Value(stored, is_foreign=True))

    def _function(self, stored: Any) -> Any:
        if isinstance(stored, _METHOD_KINDS):
            return stored.__func__
        if stored is not _ABSENT:
            return stored
        owner, name = self._owner, self._name

        def inherited() -> Any:
            if not isinstance(owner, type):
                return getattr(type(owner), name).__get__(owner)
            found = getattr(super(owner, owner), name)
            return found.__func__ if inspect.ismethod(found) else found

        # Looked up at each call, since the base class may be patched later.
        return functools.wraps(inherited())(lambda *args, **kwargs: inherited()(*args, **kwargs))

    def wrapper(self, wrapper: Callable[..., Any]) -> _Wrapper:
        kind = type(found := inspect.getattr_static(self._owner, self._name))
        if inspect.isdatadescriptor(found):
            raise TypeError(f"{self._name} is a {kind.__name__}, not a function")
        is_method_kind = kind in _METHOD_KINDS and isinstance(self._owner, type)
        below = self._function(self._layers[-1].stored)
        key = id(self._owner), self._name, _code(wrapper)
        # A program may hold the earlier one, from `from module import function`.
        if (layer := self._dropped.pop(key, None)) and layer.stored is not below:
            layer.wrapper = wrapper
            layer.link(below)
            return layer
        return _Wrapper(wrapper, below, kind if is_method_kind else None)

    def add(self, layer: _Value | _Wrapper) -> None:
        self._write(layer.stored)
        self._layers.append(layer)

    def remove(self, layer: _Value | _Wrapper) -> None:
        self._adopt_foreign_value()
        if isinstance(layer, _Wrapper):
            layer.wrapper = _pass_through
        else:
            # What was assigned over a value may call it, and would keep it in effect.
            index = self._layers.index(layer)
            above = self._layers[index + 1 :]
            self._layers[index:] = [it for it in above if not getattr(it, "is_foreign", False)]
        self._drop_unreachable_wrappers()
        for below, above_it in zip(self._layers, self._layers[1:]):
            if isinstance(above_it, _Wrapper):
                with contextlib.suppress(AttributeError):  # All that it wrapped has gone.
                    above_it.link(self._function(below.stored))
        if self._read() is not self._layers[-1].stored:
            self._write(self._layers[-1].stored)

    def _drop_unreachable_wrappers(self) -> None:
        """A removed wrapper stays linked while a value above it may still call it."""
        top = max(index for index, each in enumerate(self._layers) if isinstance(each, _Value))
        for layer in self._layers[top:]:
            if isinstance(layer, _Wrapper) and layer.wrapper is _pass_through:
                self._layers.remove(layer)
                layer.owner = self._owner
                self._dropped[id(self._owner), self._name, layer.code] = layer


class _ItemChain(_Chain):
    def _read(self) -> Any:
        return self._owner.get(self._name, _ABSENT)

    def _write(self, stored: Any) -> None:
        if stored is _ABSENT:
            del self._owner[self._name]
        else:
            self._owner[self._name] = stored


class Patch:
    """A set of changes that are undone together.

    An extension's patcher is given one, which is undone when the extension goes off. Patches of
    one attribute may be undone in any order: each takes only its own change away.
    """

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """Sends each call of a function or method to `wrapper(original, *args, **kwargs)`.

        `original` is what the attribute would be without this wrapper, at the time of the call.
        Tests of the function's signature see the original's.
        """
        with lock:
            chain = _Chain.of(owner, name)
            self._add(chain, chain.wrapper(wrapper))

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        """Sets an attribute. To add to what a function does, use `wrap`."""
        with lock:
            self._add(_Chain.of(owner, name), _Value(value))

    def item(self, mapping: MutableMapping[Any, Any], key: Any, value: Any) -> None:
        """Sets `mapping[key]`."""
        with lock:
            self._add(_ItemChain.of(mapping, key), _Value(value))

    def when_imported(self, module: str, action: Callable[[], object]) -> None:
        """Calls `action()` once a module is imported, unless the patch has been undone by then."""
        pending = [action]
        self.on_undo(pending.clear)

        def run() -> None:
            with lock:
                for each in pending:
                    each()

        self.on_undo(when_imported(module, run))

    def on_undo(self, action: Callable[[], object]) -> None:
        """Calls `action()` when the patch is undone."""
        self._undo.append(action)

    def undo(self) -> None:
        """Takes back the changes, latest first. Core does this for a patcher's patch."""
        with lock:
            while self._undo:
                self._undo.pop()()

    def _add(self, chain: _Chain, layer: _Value | _Wrapper) -> None:
        chain.add(layer)
        self.on_undo(lambda: chain.remove(layer))
