"""Changes to other packages."""

import functools
from collections.abc import Callable, MutableMapping
from typing import Any

_ABSENT: Any = object()


class Patch:
    """Given to an extension's patcher. What it does is undone when the extension goes off."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        # An inherited attribute is restored by deleting ours, and a descriptor as it was stored.
        previous = getattr(owner, "__dict__", {}).get(name, _ABSENT)
        if previous is _ABSENT and hasattr(getattr(type(owner), name, None), "__set__"):
            previous = getattr(owner, name, _ABSENT)
        setattr(owner, name, value)
        if previous is _ABSENT:
            self.on_undo(lambda: delattr(owner, name))
        else:
            self.on_undo(lambda: setattr(owner, name, previous))

    def item(self, mapping: MutableMapping[Any, Any], key: Any, value: Any) -> None:
        previous = mapping.get(key, _ABSENT)
        mapping[key] = value
        if previous is _ABSENT:
            self.on_undo(lambda: mapping.pop(key, None))
        else:
            self.on_undo(lambda: mapping.__setitem__(key, previous))

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def _revert(self) -> None:
        while self._undo:
            self._undo.pop()()


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function, for good, with one that gets the original as its first argument."""

    def decorate(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        is_static = isinstance(vars(owner).get(name), staticmethod)
        setattr(owner, name, staticmethod(replacement) if is_static else replacement)

    return decorate
