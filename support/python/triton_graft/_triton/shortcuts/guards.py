"""Tests that native code can make without running Python."""

import ctypes
import enum
import gc
import os
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

import triton

#: Stands for a key that a dictionary lacks, and for a parameter that has no default.
ABSENT: Any = object()


class Test(enum.IntEnum):
    #: `holder.get(key, ABSENT) is expected`
    ITEM = 0
    #: `not holder[key] != expected`
    EQUAL_ITEM = 1
    #: `getattr(holder, key) is expected`
    ATTRIBUTE = 2
    #: `len(holder) == expected`
    SIZE = 3
    #: `holder() == expected`
    RESULT = 4
    #: `getenv(key) == expected`, in bytes
    VARIABLE = 5


class Guard(NamedTuple):
    """Something that is so now, and that a shortcut relies on."""

    test: Test
    holder: Any
    key: Any
    expected: Any


def item(holder: Any, key: Any) -> Guard:
    return Guard(Test.ITEM, holder, key, holder.get(key, ABSENT))


def member(owner: Any, name: str) -> Guard:
    """What the object or class itself holds, so no descriptor runs."""
    members = vars(owner)
    if isinstance(members, types.MappingProxyType):
        (members,) = gc.get_referents(members)
    return item(members, sys.intern(name))


def attribute(owner: Any, name: str) -> Guard:
    return Guard(Test.ATTRIBUTE, owner, name, getattr(owner, name))


def size(value: Any) -> Guard:
    return Guard(Test.SIZE, value, None, len(value))


def variable(name: str) -> Guard:
    # Not `os.environ`, which misses what native code has set.
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    return Guard(Test.VARIABLE, None, os.fsencode(name), getenv(os.fsencode(name)))


def knobs(group: str, *names: str) -> Iterator[Guard]:
    """For a group of Triton's knobs. Those that are named may read a variable when asked."""
    owner = getattr(triton.knobs, group)
    yield member(triton.knobs, group)
    # One test covers all that have not been set.
    yield size(vars(owner))
    yield from (member(owner, name) for name in vars(owner))
    for name in names:
        if key := getattr(vars(type(owner)).get(name), "key", None):
            yield variable(key)
