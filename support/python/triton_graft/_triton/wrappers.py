"""Marks the wrappers of a `run` method that most launches have no need of."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])
MARK = "_graft_passes_through"


def passes_through(
    wrapper: _Function, unchanged: Callable[[], Iterable[tuple[Any, str]]] = tuple
) -> _Function:
    """Marks a wrapper of `run` as one that a shortcut may skip.

    It must only hand on any launch that Triton's own `run` accepts as it is, for as long as the
    members that `unchanged()` names, each by its owner and its name, stay what they are.
    """
    vars(wrapper)[MARK] = unchanged
    return wrapper
