"""Stands for a removed name that has no shim, so that importing it stops no program."""

import abc
from typing import Any, NoReturn


class Lost(abc.ABCMeta):
    """Its instances are classes, which can be passed on, derived from and named in annotations."""

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(_root(cls).__doc__)

    def __bool__(cls) -> NoReturn:
        cls()

    def __getattr__(cls, name: str) -> "Lost":
        if name.startswith("_"):
            raise AttributeError(f"{name}: {_root(cls).__doc__}")
        return _root(cls)

    def __repr__(cls) -> str:
        return f"<{_root(cls).__doc__}>"


def _root(cls: Lost) -> Lost:
    return [it for it in cls.__mro__ if isinstance(it, Lost)][-1]


def lost(name: str, message: str) -> Lost:
    return Lost(name, (), {"__doc__": message})
