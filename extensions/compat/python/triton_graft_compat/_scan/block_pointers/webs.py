"""Follows a block pointer to every place that it comes from or goes to.

Those places are its *web*. They must all change together, or none may.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import operations
from .kernels import Declined, Kernels, bind, default_of, is_none, parameters_of, shown

# These take the type of a block, as `p.dtype.element_ty` was before 3.8, for that of its elements.
_TAKE_ELEMENT_TYPES = ("to", "cast", "zeros", "full")


@dataclass
class Web:
    #: Every expression, variable and parameter that holds the pointer.
    holders: dict[ast.AST, None] = field(default_factory=dict)
    makes: list[ast.Call] = field(default_factory=list)
    advances: list[ast.Call] = field(default_factory=list)
    accesses: list[ast.Call] = field(default_factory=list)
    #: The statements that assign it, and nothing else, to a variable.
    assignments: list[tuple[ast.Name, ast.expr]] = field(default_factory=list)
    #: Where it is one of several: arguments, results and parts of tuples, and what receives them.
    given: list[ast.expr] = field(default_factory=list)
    received: list[ast.Name | ast.arg] = field(default_factory=list)
    #: The expressions that ask for its element type, each with the variable that it asks.
    type_queries: dict[ast.expr, ast.Name] = field(default_factory=dict)
    reason: str | None = None

    @property
    def variables(self) -> list[ast.Name | ast.arg]:
        return [*(name for name, _ in self.assignments), *self.received]


def is_absent(node: ast.AST | None) -> bool:
    """A constant, such as None or 0, stands in where a constexpr says that no pointer is used."""
    return isinstance(node, ast.Constant)


def name_of(variable: ast.Name | ast.arg) -> str:
    return variable.id if isinstance(variable, ast.Name) else variable.arg


class _Tracer:
    def __init__(self, kernels: Kernels, seed: ast.expr) -> None:
        self.kernels, self.parent, self.web = kernels, kernels.module.parent, Web()
        self._pending: list[tuple[Callable[..., None], tuple[Any, ...]]] = []
        self._results: set[tuple[ast.AST, int | None]] = set()
        self._expression(seed)
        for step, arguments in self._pending:
            try:
                step(*arguments)
            except Declined as declined:  # The rest is still traced, so that it shares the reason.
                self.web.reason = self.web.reason or str(declined)

    def _add(self, node: ast.AST, *steps: Callable[..., None]) -> None:
        if node not in self.web.holders:
            self.web.holders[node] = None
            self._pending += [(it, (node,)) for it in steps]

    def _expression(self, node: ast.expr) -> None:
        self._add(node, self._origin, self._use)

    def _variable(self, node: ast.AST) -> None:
        self._add(node, self._reads, self._value)

    def _origin(self, node: ast.expr) -> None:
        kernels, operation = self.kernels, self.kernels.operation(node)
        if statement := kernels.flow(node).unsupported:
            raise Declined(statement, f"Triton does not compile {shown(statement)}")
        if kernels.module.scope[node] is not kernels.function(node):
            raise Declined(node, "it is used in a comprehension or a lambda")
        if any(isinstance(it, ast.JoinedStr) for it in kernels.module.lineage(node)):
            raise Declined(node, "it is used in an f-string")
        if isinstance(node, ast.Call) and operation == "make_block_ptr":
            self.web.makes.append(node)
        elif isinstance(node, ast.Call) and operation == "advance":
            self.web.advances.append(node)
            self._expression(operations.arguments(kernels, node)["pointer"])
        elif isinstance(node, ast.Name) and (sources := kernels.flow(node).sources(node)):
            for source in sources:
                self._variable(source)
        elif isinstance(node, ast.IfExp):
            self._expression(node.body)
            self._expression(node.orelse)
            operations.require_pure(kernels, node.test)
        elif helper := kernels.helper(node):
            self._result(helper, None)
        elif not is_absent(node):
            raise Declined(
                node, f"it may be {shown(node)}, which is not seen to be a block pointer"
            )

    def _use(self, node: ast.expr) -> None:
        kernels, outer, call = self.kernels, self.parent[node], self.kernels.call_with(node)
        statement = kernels.statement(node)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            raise Declined(outer, f"{shown(outer)} treats it as a plain pointer")
        if call:
            self._argument(node, call)
        elif target := kernels.target(node):
            self._variable(target)
        elif isinstance(outer, ast.IfExp) and node is not outer.test:
            self._expression(outer)
        elif outer is statement and isinstance(statement, ast.Return):
            self._result(kernels.function(node), None)
        elif isinstance(statement, ast.Return) and isinstance(outer, ast.Tuple):
            if statement.value is not outer:
                raise Declined(node, "it is kept in a tuple")
            self._result(kernels.function(node), outer.elts.index(node))
        elif isinstance(outer, ast.Attribute) and isinstance(node, ast.Name):
            self._type_query(node, outer)
        elif isinstance(outer, ast.Tuple | ast.List):
            raise Declined(node, "it is kept in a tuple")
        elif isinstance(outer, ast.Expr):
            raise Declined(node, f"the result of {shown(node)} is not used, which may be a bug")
        elif not (isinstance(node, ast.Name) and _tests_for_none(outer)):
            raise Declined(node, f"it is used in {shown(outer)}")

    def _argument(self, node: ast.expr, call: ast.Call) -> None:
        kernels, operation = self.kernels, self.kernels.operation(call)
        if operation in operations.PARAMETERS:
            if operations.arguments(kernels, call)["pointer"] is not node:
                raise Declined(node, f"it is not the pointer of {shown(call.func)}")
            if operation == "advance":
                self._expression(call)
            else:
                self.web.accesses.append(call)
        elif parameter := kernels.parameter(node):
            self._variable(parameter)
        elif operation:
            raise Declined(node, f"it is given to {shown(call.func)}")
        else:
            raise Declined(node, f"it is given to {shown(call.func)}, no kernel of this file")

    def _type_query(self, pointer: ast.Name, member: ast.Attribute) -> None:
        query, path = member, [member.attr]
        while isinstance(outer := self.parent[query], ast.Attribute) and len(path) < 3:
            query = outer
            path.append(outer.attr)
        match path:
            case ["dtype" | "type", "element_ty", "element_ty" | "scalar"]:
                pass
            case ["dtype" | "type", "element_ty"] if self._only_converts(query):
                pass
            case _:
                raise Declined(query, f"{shown(query)} has not meant the same on every release")
        self.web.type_queries[query] = pointer

    def _only_converts(self, query: ast.expr) -> bool:
        kernels, target = self.kernels, self.kernels.target(query)
        uses = kernels.flow(target).reads(target) if target else [query]
        return all(kernels.operation(kernels.call_with(it)) in _TAKE_ELEMENT_TYPES for it in uses)

    def _reads(self, variable: ast.AST) -> None:
        for read in self.kernels.flow(variable).reads(variable):
            self._expression(read)

    def _value(self, variable: ast.Name | ast.arg) -> None:
        kernels, outer = self.kernels, self.parent[variable]
        if isinstance(variable, ast.arg):
            self.web.received.append(variable)
            return self._parameter(variable)
        value, statement = kernels.assigned(variable), kernels.statement(variable)
        if value and outer is statement and not kernels.helper(value):
            self.web.assignments.append((variable, value))
        else:
            self.web.received.append(variable)
        if isinstance(statement, ast.AnnAssign):
            raise Declined(variable, f"`{variable.id}` has an annotation")
        if value:
            self._expression(value)
            if outer is not statement:
                self.web.given.append(value)
        elif isinstance(outer, ast.Tuple) and (helper := kernels.helper(kernels.assigned(outer))):
            self._result(helper, outer.elts.index(variable))
        else:
            raise Declined(variable, f"`{variable.id}` is also set by {shown(statement)}")

    def _parameter(self, parameter: ast.arg) -> None:
        function = self.kernels.function(parameter)
        names = [it.arg for it in parameters_of(function)]
        if parameter.arg not in names or "constexpr" in ast.unparse(parameter).partition(":")[2]:
            raise Declined(parameter, f"`{parameter.arg}` is not a plain parameter")
        for call in self.kernels.calls(function):
            if argument := bind(call, names).get(parameter.arg):
                self.web.given.append(argument)
                self._expression(argument)
            elif not is_none(default_of(function, parameter)):
                raise Declined(call, f"`{parameter.arg}` is not always given")

    def _result(self, function: ast.FunctionDef, index: int | None) -> None:
        """The pointer is what a helper returns, or that item of it."""
        if (function, index) in self._results:
            return
        self._results.add((function, index))
        lengths = set()
        for statement in (it for it in ast.walk(function) if isinstance(it, ast.Return)):
            value = _item(statement.value, index)
            if value is None or any(map(is_absent, (value, getattr(value, "orelse", None)))):
                raise Declined(statement, f"`{function.name}` does not always return it")
            lengths.add(len(getattr(statement.value, "elts", ())))
            self.web.given.append(value)
            self._expression(value)
        for call in self.kernels.calls(function):
            if index is None:
                self._expression(call)
                continue
            match self.parent[call]:
                case ast.Assign(targets=[ast.Tuple(elts=all_) as names]) if {len(all_)} == lengths:
                    if isinstance(target := _item(names, index), ast.Name):
                        self._variable(target)
                        continue
            raise Declined(call, f"the results of `{function.name}` are kept in a tuple")


def _item(node: ast.expr | None, index: int | None) -> ast.expr | None:
    if index is None:
        return node
    items = node.elts if isinstance(node, ast.Tuple) else []
    is_plain = index < len(items) and not any(isinstance(it, ast.Starred) for it in items)
    return items[index] if is_plain else None


def _tests_for_none(node: ast.AST) -> bool:
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[other]):
            return is_none(other)
    return False


def trace(kernels: Kernels, pointer: ast.expr) -> Web:
    return _Tracer(kernels, pointer).web
