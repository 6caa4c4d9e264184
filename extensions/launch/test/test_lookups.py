"""A heuristic or a grid function cannot tell that it was given only what it looks up."""

import functools

import numpy as np
import pytest
import triton
import triton.language as tl

from triton_graft_launch._lookups import names_looked_up


def changes(named):
    named["step"] += 1
    return named["step"]


def rebinds(named):
    before, named = named["step"], {"n": 1}
    return before + named["n"]


def loops(named):
    total = 0
    for each in range(named["n"]):
        total = total + each * named["step"]
    return total


def catches(named):
    try:
        return named["absent"]
    except KeyError:
        return named["n"]


def encloses(named):
    def inner():
        return len(named)

    return inner() + named["n"]


LOOK_UP = {
    "nothing": (lambda named: 2, ()),
    "two names": (lambda named: named["n"] * named["step"] + named["n"], ("n", "step")),
    "a choice": (lambda named: named["n"] if named["step"] > 2 else 1, ("step", "n")),
    "a default": (lambda named, extra=4: extra + named["n"], ("n",)),
    "a loop": (loops, ("n", "step")),
    "an absent name": (catches, ("absent", "n")),
    "an error": (lambda named: named["absent"], ("absent",)),
}
DO_MORE = {
    "its size": lambda named: len(named) + named["n"],
    "a method": lambda named: named.get("step", 9),
    "a test": lambda named: named["n"] + ("step" in named),
    "a name that is chosen": lambda named: named["n" if named["step"] > 2 else "x"].size,
    "a name in a variable": lambda named: sum(named[each] for each in ("n", "step")),
    "a comprehension": lambda named: len([each for each in named]),  # noqa: C416
    "two at once": lambda named: len((named, named["n"])[0]),
    "its locals": lambda named: len(locals()["named"]),
    "any arguments": lambda *given: len(given[0]),
    "a change": changes,
    "another value": rebinds,
    "a closure": encloses,
}
FUNCTIONS = {**{name: it for name, (it, _) in LOOK_UP.items()}, **DO_MORE}
FUNCTIONS["no function"] = functools.partial(len)


@triton.jit(do_not_specialize=["n", "step", "found"])
def note(x, n, step, found=0):
    tl.atomic_add(x, step + 100 * found)


def test_only_plain_lookups_count():
    assert all(names_looked_up(it.__code__) == names for it, names in LOOK_UP.values())
    assert [name for name, it in DO_MORE.items() if names_looked_up(it.__code__) is not None] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_as_a_heuristic_and_as_a_grid(compare, name):
    function = FUNCTIONS[name]
    as_grid = lambda named: (function(named),)  # noqa: E731
    ruled = triton.heuristics({"step": lambda named: named["n"] - 1, "found": function})(note)

    def outcome(launch):
        x = np.zeros(1, np.int32)
        try:
            launch(x)
        except (KeyError, AttributeError) as error:
            return repr(error)
        return x[0]

    launches = [
        lambda x: ruled[(1,)](x, 5),
        lambda x: ruled[(1,)](x, n=3, step=7),
        lambda x: note[as_grid](x, 5, step=3),
    ]
    assert compare(lambda: [outcome(each) for each in launches * 3]) >= 2 * (name != "an error")


def test_a_grid_function_with_lookups(compare):
    def program():
        x = np.zeros(1, np.int32)
        for n in 2, 3, 4:
            note[lambda named: (named["n"], named["step"] + named["found"])](x, n, step=3)
        with pytest.raises(KeyError, match="num_warps"):
            note[lambda named: (named["num_warps"],)](x, 2, step=3)
        return [x[0]]

    assert program() == [(2 + 3 + 4) * 3 * 3] and compare(program) >= 3


def test_a_function_whose_code_is_replaced():
    x, grid = np.zeros(1, np.int32), lambda named: (named["n"],)
    for _ in range(2):
        note[grid](x, 2, 3)
    grid.__code__ = (lambda named: (len(named),)).__code__
    note[grid](x, 2, 3)
    assert x[0] == (2 + 2 + 4) * 3
