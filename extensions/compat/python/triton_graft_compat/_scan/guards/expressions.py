"""Evaluates expressions as far as Triton's version and its names decide them."""

import ast
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from ... import _catalog
from ..early.kinds import removed_member
from ..module import Branch, Module
from . import facts, presence
from .facts import Fact, Imported, apply, join, truth, unknown

# What cannot be followed counts as a test of the version if its name suggests one.
_SUGGESTIVE = re.compile(r"version|triton\w*(\d|old|new)|(old|new|legacy)\w*triton", re.IGNORECASE)
_METADATA = re.compile(r"(importlib.metadata|pkg_resources)\.(version|(get_)?distribution)")
_MAX_ITEMS = 8


class Raised(Exception):
    """On this release control does not get past the expression."""


@dataclass(frozen=True)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    home: "Evaluator"

    def __repr__(self) -> str:
        return self.node.name


def by_name(name: str) -> Fact:
    return Fact(versioned=bool(_SUGGESTIVE.search(name)))


class Evaluator(ABC):
    module: Module
    version: str
    names: dict[str, Fact]
    # The errors that what was evaluated might raise. "Exception" stands for any from a call.
    risks: set[str]
    # Attributes and parameters to which the file gives a fact about the version.
    carriers: dict[str, Fact]

    @abstractmethod
    def read(self, name: str) -> Fact: ...

    @abstractmethod
    def assign(self, target: ast.expr, fact: Fact) -> None: ...

    @abstractmethod
    def follow(self, name: str) -> Fact:
        """A global of another of the project's files."""

    @abstractmethod
    def invoke(self, function: Function, args: list[Fact], named: dict[str, Fact]) -> Fact: ...

    @abstractmethod
    def mark(self, nodes: Iterable[ast.AST], branch: Branch) -> None: ...

    @abstractmethod
    def decide(self, test: Fact) -> bool | None: ...

    @abstractmethod
    def require(self, node: ast.AST, name: str, error: str) -> bool:
        """Raises Raised if the release lacks the name and the code expects that.

        Returns whether the code is probing for it.
        """

    def has(self, name: str) -> Fact:
        present = presence.has(name, self.version)
        timeless = name in ("triton", _catalog.TL, "triton.jit")
        return Fact(facts.UNKNOWN if present is None else present, not timeless)

    def value(self, node: ast.expr | None) -> Fact:
        """Like `evaluate`, but looks behind names that were imported."""
        return Fact(None) if node is None else self.settle(self.evaluate(node))

    def settle(self, fact: Fact) -> Fact:
        if not isinstance(fact.value, Imported):
            return fact
        name = fact.value.name
        if name == "triton.__version__":
            return Fact(self.version, True)
        if function := facts.function_named(name):
            return Fact(function)
        if name.startswith("triton.knobs.") and name.count(".") > 2:
            return Fact()  # A setting, which may be false.
        return fact if fact.value.is_triton else self.follow(name)

    def evaluate(self, node: ast.expr) -> Fact:
        match node:
            case ast.Constant():
                return apply(lambda: node.value)
            case ast.Name():
                return self.read(node.id)
            case ast.Attribute():
                return self._attribute(node, self.evaluate(node.value), node.attr)
            case ast.Call():
                return self._call(node)
            case ast.IfExp():
                return self._conditional(node)
            case ast.BoolOp():
                return self._boolean(node)
            case ast.Compare():
                operands = [self.value(it) for it in (node.left, *node.comparators)]
                results = map(self._compare, node.ops, operands, operands[1:])
                return apply(lambda *each: all(each), *results)
            case ast.UnaryOp(op=ast.Not()):
                operand = self.value(node.operand)
                holds = truth(operand)
                return unknown(operand) if holds is None else Fact(not holds, operand.versioned)
            case ast.UnaryOp():
                return self._operate(node.op, self.value(node.operand))
            case ast.BinOp():
                return self._operate(node.op, self.value(node.left), self.value(node.right))
            case ast.Subscript():
                table, key = self.value(node.value), self.value(node.slice)
                self.mark([node.value] if key.versioned else [], Branch.GUARDED)
                return apply(operator.getitem, table, key)
            case ast.Slice():
                return apply(slice, *map(self.value, (node.lower, node.upper, node.step)))
            case ast.Tuple() | ast.Set():
                return apply(lambda *items: items, *map(self.value, node.elts))
            case ast.List():
                return apply(lambda *items: list(items), *map(self.value, node.elts))
            case ast.ListComp() | ast.GeneratorExp() if len(node.generators) == 1:
                return self._comprehension(node.elt, node.generators[0])
            case ast.NamedExpr():
                self.assign(node.target, fact := self.evaluate(node.value))
                return fact
        return unknown(*map(self._perhaps, self._parts(node)))

    def _parts(self, node: ast.AST) -> Iterable[ast.expr]:
        for child in ast.iter_child_nodes(node):
            yield from [child] if isinstance(child, ast.expr) else self._parts(child)

    def _perhaps(self, node: ast.expr) -> Fact:
        """For an expression that may not be reached, so that its error ends nothing."""
        try:
            return self.value(node)
        except Raised:
            return Fact(versioned=True)

    def _operate(self, op: ast.AST, *operands: Fact) -> Fact:
        function = facts.OPERATORS.get(type(op))
        return apply(function, *operands) if function else unknown(*operands)

    def _compare(self, op: ast.cmpop, left: Fact, right: Fact) -> Fact:
        if isinstance(left.value, Imported) and left.versioned:
            if right.value is None and isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
                return Fact(isinstance(op, ast.IsNot | ast.NotEq), True)
        if isinstance(right.value, Imported) and right.value.name.endswith(".__dict__"):
            if isinstance(left.value, str) and isinstance(op, ast.In | ast.NotIn):
                present = self.has(right.value.name.removesuffix("__dict__") + left.value)
                return present if isinstance(op, ast.In) else apply(operator.not_, present)
        return self._operate(op, left, right)

    def _conditional(self, node: ast.IfExp) -> Fact:
        test = self.value(node.test)
        holds = self.decide(test)
        if test.versioned:
            self.mark([node.body, node.orelse], Branch.GUARDED)
        if holds is None:
            either = join(self._perhaps(node.body), self._perhaps(node.orelse))
            return either.with_versioned(test.versioned)
        self.mark([node.orelse if holds else node.body], Branch.SKIPPED)
        return self.evaluate(node.body if holds else node.orelse).with_versioned(test.versioned)

    def _boolean(self, node: ast.BoolOp) -> Fact:
        ends_on = isinstance(node.op, ast.Or)
        seen: list[Fact] = []
        ending = None
        for index, operand in enumerate(node.values):
            if unknown(*seen).versioned:
                self.mark([operand], Branch.GUARDED)
            seen.append(fact := self._perhaps(operand) if seen else self.value(operand))
            if truth(fact) is ends_on:
                ending = fact
                if self.decide(fact) is not None:
                    self.mark(node.values[index + 1 :], Branch.SKIPPED)
                    break
        if ending is None and any(truth(it) is None for it in seen[:-1]):
            return unknown(*seen)
        if ending and not ending.versioned and unknown(*seen).versioned:
            return unknown(*seen)  # A constant decided, and not the version.
        return (ending or seen[-1]).with_versioned(unknown(*seen).versioned)

    def _comprehension(self, element: ast.expr, loop: ast.comprehension) -> Fact:
        source, before = self.value(loop.iter), self.names
        items = source.value if isinstance(source.value, list | tuple) and source.versioned else ()
        rounds = [Fact(it, True) for it in items] if 0 < len(items) <= _MAX_ITEMS else []
        # A branch inside could go either way from one item to the next.
        parts = [it for part in (element, *loop.ifs) for it in ast.walk(part)]
        if any(isinstance(it, ast.IfExp | ast.BoolOp | ast.comprehension) for it in parts):
            rounds = []
        results = []
        for item in rounds or [unknown(source)]:
            self.names = dict(before)
            self.assign(loop.target, item)
            kept = apply(lambda *tests: all(tests), *map(self._perhaps, loop.ifs))
            if kept.versioned:
                self.mark([element], Branch.GUARDED)
            if truth(kept) is not False:
                result = self._perhaps(element)
                results.append(result if kept.known else unknown(result, kept))
            elif kept.versioned and not rounds:
                self.mark([element], Branch.SKIPPED)
        self.names = before
        if not rounds:
            return unknown(source, *results)
        return apply(lambda *each: list(each), *results).with_versioned(True)

    def _attribute(self, node: ast.expr, owner: Fact, name: str) -> Fact:
        if owner.value == Imported("triton.__version__"):
            owner = self.settle(owner)
        if isinstance(owner.value, Imported):
            found = Imported(f"{owner.value.name}.{name}")
            probed = found.is_triton and self.require(node, found.name, "AttributeError")
            return Fact(found, probed)
        if isinstance(owner.value, dict):  # The record of Triton's distribution.
            return apply(operator.getitem, owner, Fact(name))
        if (fact := facts.member(owner, name)).known:
            return fact
        self.risks.add("AttributeError")
        return self.carriers.get(name, unknown(owner, by_name(name)))

    def _call(self, node: ast.Call) -> Fact:
        callee = self.evaluate(node.func)
        name = callee.value.name if isinstance(callee.value, Imported) else ""
        given = [self.evaluate(it) for it in node.args]
        named = {it.arg or "**": self.value(it.value) for it in node.keywords}
        if given and (answer := self._probe(node, name, given)):
            return answer
        args = [self.settle(it) for it in given]
        self._note_carriers(callee.value, args, named)
        result = unknown(callee, *args, *named.values())
        if all(it.known for it in (*args, *named.values())):
            callee = self.settle(callee)
            if isinstance(callee.value, Function):
                result = self.invoke(callee.value, args, named)
            elif callable(callee.value):
                result = apply(callee.value, *args, **named)
        if result.known:
            return result.with_versioned(callee.versioned)
        self.risks.add("Exception")
        if name.startswith("triton.") and not facts.function_named(name):
            return Fact()
        # As in a helper from elsewhere: is_at_least("triton", "3.0").
        texts = [it.value for it in (*args, *named.values()) if isinstance(it.value, str)]
        asks = any(it.startswith("triton") for it in texts) and re.search(r"\d\.\d", str(texts))
        return unknown(result, callee, by_name(name), Fact(versioned=bool(asks)))

    def _note_carriers(self, callee: Any, args: list[Fact], named: dict[str, Fact]) -> None:
        parameters = callee.node.args.args if isinstance(callee, Function) else []
        for name, fact in (*zip((it.arg for it in parameters), args), *named.items()):
            if fact.versioned and not isinstance(fact.value, Imported):
                self.carriers[name] = unknown(fact)

    def _probe(self, node: ast.Call, function: str, args: list[Fact]) -> Fact | None:
        """Answers the calls that ask what is installed."""
        first, second = args[0].value, args[1].value if args[1:] else None
        if function in ("builtins.hasattr", "builtins.getattr") and isinstance(second, str):
            return self._probe_attribute(node, function == "builtins.hasattr", args, second)
        if isinstance(first, Imported) and first.is_triton:
            if function in ("builtins.dir", "builtins.vars"):
                return Fact(Imported(f"{first.name}.__dict__"), True)
            return Fact(versioned=True) if function.startswith("inspect.") else None
        if not isinstance(first, str):
            return None
        if _METADATA.fullmatch(function) and "triton" in first:
            record = {"version": self.version, "parsed_version": Version(self.version)}
            return Fact(self.version if function.endswith(".version") else record, True)
        if function == "importlib.util.find_spec" and Imported(first).is_triton:
            return self._found_or(first, Fact(None))
        if function == "importlib.import_module":
            self.require(node, first, "ModuleNotFoundError")
            return Fact(Imported(first))
        return None

    def _found_or(self, name: str, default: Fact) -> Fact:
        present = self.has(name)
        if not present.known:
            return present
        return (Fact(Imported(name)) if present.value else default).with_versioned(
            present.versioned
        )

    def _probe_attribute(
        self, node: ast.Call, tests: bool, args: list[Fact], name: str
    ) -> Fact | None:
        owner = args[0].value
        if isinstance(owner, Imported) and owner.is_triton:
            if tests:
                return self.has(f"{owner.name}.{name}")
            if len(args) == 2:
                return self._attribute(node, args[0], name)
            return self._found_or(f"{owner.name}.{name}", args[2])
        change = self.module.removed_member(node.args[0], name)
        if change := change or removed_member(self.module, node.args[0], name):
            present = Fact(Version(self.version) < Version(change.since), True)
            return present if tests else unknown(present)
        if name == "device_caches" and self.module.is_kernel(node.args[0]):
            return Fact(True, True) if tests else Fact(versioned=True)
        return None
