"""What the errata that rewrite a loop's syntax share."""

import ast
import copy
from typing import Any, TypeVar, cast

import triton.language as tl

from triton_graft.language import Builder, Computed

_Node = TypeVar("_Node", bound=ast.AST)
_BOUND_KEYWORDS = "arg1", "arg2", "step"


def seen_by(node: _Node, erratum: str) -> _Node:
    """A copy that the erratum's handler, which will get it too, can tell with `is_new_to`."""
    node = copy.copy(node)
    vars(node)[erratum] = True
    return node


def is_new_to(node: ast.AST, erratum: str) -> bool:
    return erratum not in vars(node)


def _names_in(node: ast.AST) -> tuple[set[str], set[str]]:
    """Those that it reads, and those that it assigns. Triton comes to a loop's body many times."""
    if "graft_names" not in vars(node):
        read: set[str] = set()
        assigned: set[str] = set()
        waiting: list[Any] = [node]
        # This is several times as fast as `ast.walk`.
        for each in waiting:
            if type(each) is ast.Name:
                (read if type(each.ctx) is ast.Load else assigned).add(each.id)
            elif type(each) is list:
                waiting += each
            elif isinstance(each, ast.AST):
                waiting += [getattr(each, field, None) for field in each._fields]
        vars(node)["graft_names"] = read, assigned
    return cast(tuple[set[str], set[str]], vars(node)["graft_names"])


def read_by(node: ast.AST) -> set[str]:
    return _names_in(node)[0]


def assigned_in(statements: list[ast.stmt]) -> set[str]:
    return set().union(*(_names_in(each)[1] for each in statements))


def given(value: Any, in_place_of: ast.expr) -> ast.expr:
    return ast.copy_location(Computed(lambda: value), in_place_of)


def plain(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def is_over_a_range(builder: Builder, loop: ast.For) -> bool:
    """Whether it is a loop at run time, with a counter and with its bounds written out."""
    call = loop.iter
    return (
        isinstance(loop.target, ast.Name)
        and isinstance(call, ast.Call)
        and not any(isinstance(each, ast.Starred) for each in call.args)
        and any(plain(builder.evaluate(call.func)) is each for each in (range, tl.range))
    )


def bounds_of(builder: Builder, loop: ast.For) -> list[Any]:
    """Compiles the bounds and the step, as far as they are given."""
    assert isinstance(loop.iter, ast.Call)
    named = [each.value for each in loop.iter.keywords if each.arg in _BOUND_KEYWORDS]
    return [builder.evaluate(each) for each in (*loop.iter.args[:3], *named)]


def with_bounds(loop: ast.For, bounds: list[Any]) -> ast.For:
    """A copy whose range has these values in place of the expressions of `bounds_of`."""
    assert isinstance(loop.iter, ast.Call)
    values, call, loop = iter(bounds), copy.copy(loop.iter), copy.copy(loop)
    call.args = [*(given(next(values), each) for each in call.args[:3]), *call.args[3:]]
    call.keywords = [
        ast.keyword(each.arg, given(next(values), each.value))
        if each.arg in _BOUND_KEYWORDS
        else each
        for each in call.keywords
    ]
    loop.iter = call
    return loop


def integer_type(builder: Builder, value: Any) -> Any:
    """None for anything but one integer."""
    if isinstance(plain(value), int):
        value = builder.tensor(plain(value))
    is_scalar = isinstance(value, tl.tensor) and not value.type.is_block()
    return value.dtype if is_scalar and value.dtype.is_int() else None


def counter_type(builder: Builder, bounds: list[Any]) -> Any:
    """As Triton promotes them. None if it will refuse them."""
    kinds = [integer_type(builder, each) for each in bounds if plain(each) is not None]
    if any(each is None for each in kinds):
        return None
    defaults = [tl.int32] * (len(kinds) < 3)
    return max(kinds + defaults, key=lambda it: (it.int_bitwidth, it.is_int_unsigned()))


def with_carried_counter(builder: Builder, loop: ast.For, kind: Any) -> ast.For:
    """Makes the counter an ordinary variable of this type, which each trip begins by setting."""
    assert isinstance(loop.target, ast.Name)
    name, own = loop.target.id, f"_{loop.target.id}_{loop.lineno}"

    def convert(value: Any) -> Any:
        return builder.call(builder.tensor(plain(value)).to, kind)

    before = builder.variables.get(name)
    builder.assign(name, convert(before if integer_type(builder, before) else 0))
    setting = ast.Assign(
        [ast.Name(name, ast.Store())], Computed(convert, ast.Name(own, ast.Load()))
    )
    loop = copy.copy(loop)
    loop.target = ast.Name(own, ast.Store())
    loop.body = [ast.copy_location(setting, loop), *loop.body]
    vars(loop).pop("counter_is_read", None)
    return loop


def with_condition(builder: Builder, loop: ast.While, change: Any) -> ast.While:
    """A copy whose condition is `change(condition)`. `tl.condition` stays around it."""
    loop = copy.copy(loop)
    test: Any = copy.copy(loop.test)
    # Looking up any other function might compile a part of the condition.
    is_named_so = isinstance(test, ast.Call) and ast.unparse(test.func).endswith("condition")
    if is_named_so and builder.evaluate(test.func) is getattr(tl, "condition", None) and test.args:
        test.args = [change(test.args[0]), *test.args[1:]]
        loop.test = test
    else:
        loop.test = change(test)
    return loop
