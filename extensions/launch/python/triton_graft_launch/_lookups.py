"""Finds which arguments a heuristic or a grid function looks at.

Most look at one or two, and a dictionary of all of them is the dearest part of a launch.
"""

import dis
import sys
from types import CodeType

#: These reach a local variable without naming it.
_REFLECTIONS = {"locals", "vars", "eval", "exec", "breakpoint", "f_locals"}


def _names_in(step: dis.Instruction) -> tuple[object, ...]:
    """From Python 3.13, one instruction may touch two variables."""
    if "FAST" not in step.opname:
        return ()
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def _is_subscript(step: dis.Instruction) -> bool:
    return step.opname == "BINARY_SUBSCR" or (step.opname, step.argrepr) == ("BINARY_OP", "[]")


def names_looked_up(code: CodeType) -> tuple[str, ...] | None:
    """None unless each use of the first parameter has the form `parameter["name"]`."""
    if not code.co_argcount or _REFLECTIONS.intersection(code.co_names):
        return None
    if (parameter := code.co_varnames[0]) in code.co_cellvars:
        return None
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    found: dict[str, None] = {}
    for place, step in enumerate(steps):
        if parameter not in (touched := _names_in(step)):
            continue
        if "LOAD_FAST" not in step.opname or "CLEAR" in step.opname or parameter in touched[:-1]:
            return None
        key = steps[place + 1]
        if key.opname != "LOAD_CONST" or type(key.argval) is not str:
            return None
        if not _is_subscript(steps[place + 2]):
            return None
        found[sys.intern(key.argval)] = None
    return tuple(found)
