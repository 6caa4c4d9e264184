"""Lets an extension change the operations that Triton's builtins and operators are made of."""

import functools
import importlib
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from triton.language import semantic

from ..._errors import GraftError
from ..._patch import Patch
from . import generators

#: The operations are methods from Triton 3.4 on. Before, they are functions of a builder.
_CLASS = getattr(semantic, "TritonSemantic", None)


class _FunctionsAsMethods:
    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def __getattr__(self, name: str) -> Any:
        return functools.partial(getattr(semantic, name), builder=self.builder)


def _builder_at_work() -> Any:
    return next((each.builder for each in reversed(generators.at_work())), None)


def _owners(name: str) -> list[Any]:
    if _CLASS is None:
        return [semantic]
    gluon = importlib.import_module("triton.experimental.gluon.language._semantic").GluonSemantic
    return [_CLASS, *[gluon] * (name in vars(gluon))]


def wrap_operation(
    patch: Patch,
    name: str | Sequence[str],
    replacement: Callable[..., Any],
    when: tuple[str, Callable[[Any], object]] | None = None,
) -> None:
    """Has Triton call `replacement(operations, stock, **arguments)` for one of its operations.

    `name` is that of a method of Triton's `TritonSemantic`, such as "minus", or several names to
    try in turn. `operations` has all those methods, on every release, and `stock(**arguments)` is
    the operation itself. The replacement also runs in Gluon kernels and in the interpreter.

    `when` is the name of an argument and a test of it. Calls that fail the test go straight to the
    operation, which matters for those as common as "cast".
    """
    names = [name] if isinstance(name, str) else list(name)
    found = next((each for each in names if hasattr(_CLASS or semantic, each)), None)
    if found is None:
        raise GraftError(f"this Triton's front end has no operation {' or '.join(names)}")
    context = "self" if _CLASS else "builder"

    def operation(
        parameters: list[str], others: list[str], stock: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        if when:
            place = parameters.index(when[0])
            if not when[1](args[place] if place < len(args) else kwargs.get(when[0])):
                return stock(*args, **kwargs)
        arguments = dict(zip(parameters, args), **kwargs)
        # Before Triton 3.4, an operation that emits nothing has no builder.
        given = {context: arguments.pop(context)} if context in arguments else {}
        builder = given[context] if given else _builder_at_work()
        operations = builder if _CLASS else _FunctionsAsMethods(builder)

        def bound(*first: Any, **named: Any) -> Any:
            # By position, as Triton calls it: a wrapper further down has names of its own.
            named |= given
            if len(named) == len(parameters):
                return stock(*map(named.__getitem__, parameters))
            named.update(zip(others, first))
            leading = itertools.takewhile(named.__contains__, parameters)
            return stock(*[named.pop(each) for each in list(leading)], **named)

        return replacement(operations, bound, **arguments)

    for owner in _owners(found):
        parameters = list(inspect.signature(getattr(owner, found)).parameters)
        if when and when[0] not in parameters:
            raise GraftError(f"the operation {found} has no argument {when[0]}")
        others = [each for each in parameters if each != context]
        patch.wrap(owner, found, functools.partial(operation, parameters, others))
