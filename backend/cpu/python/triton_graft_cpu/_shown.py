"""Gives each of checked mode's warnings once for each line."""

import warnings
from collections.abc import Callable

from ._errors import OffsetWrapWarning
from ._position import Line

_Key = tuple[type[Warning], Line, str]

#: The filters that `_recent` was shown under. Each `catch_warnings` has a list of its own.
_filters: object = None
_recent: set[_Key] = set()
_ever: set[_Key] = set()


def _is_asked_for(category: type[Warning]) -> bool:
    actions = (each[0] for each in warnings.filters if issubclass(category, each[2]))
    return next(actions, "default") in ("always", "error")


def is_shown(category: type[Warning], line: Line, topic: str = "") -> bool:
    """A new `catch_warnings`, which pytest has for each test, may get a warning again."""
    global _filters
    if _filters is not warnings.filters:
        _filters = warnings.filters
        _recent.clear()
    key = category, line, topic
    # Nearly every test of a suite would repeat these.
    return key in _recent or (
        category is OffsetWrapWarning and key in _ever and not _is_asked_for(category)
    )


def warn_once(
    category: type[Warning], line: Line, word: Callable[[], str], topic: str = ""
) -> None:
    if not is_shown(category, line, topic):
        warnings.warn_explicit(word(), category, *line)
        _recent.add((category, line, topic))
        _ever.add((category, line, topic))
