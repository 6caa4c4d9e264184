"""Follows a file's statements, and marks the branches that depend on Triton's version."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ... import _guards
from ..module import Branch, Module
from . import facts
from .expressions import Evaluator, Function, Raised, by_name
from .facts import Fact, Imported, apply, join, truth, unknown

Names = dict[str, Fact]
# Gives the file that a module's name means in an importing file.
Locator = Callable[[str, Path], Path | None]
Parser = Callable[[Path], Module]

_MAX_NESTING = 12
_MAX_CALLS = 20_000
_ALWAYS_INSTALLED = {*sys.stdlib_module_names, "torch"}
_VERSION_TOOLS = ("importlib", "packaging", "pkg_resources")
_EXITS = ("sys.exit", "builtins.exit", "pytest.skip")
# Decorators with such a name decide whether a function runs.
_CONDITIONS = re.compile("skip|require|only|unless|xfail")
_TRANSPARENT = ("cache", "lru_cache", "constexpr_function")
_LOOK_UP_ERRORS = {"ImportError", "ModuleNotFoundError", "AttributeError"}


@dataclass
class _File:
    path: Path
    module: Module
    tracer: "Tracer"
    marks: dict[ast.AST, Branch] = field(default_factory=dict)
    carriers: Names = field(default_factory=dict)
    # Functions whose bodies are still to be followed, once the names around them are bound.
    deferred: list[Function] = field(default_factory=list)


class Tracer:
    """Follows files for one full version, such as 3.6.1."""

    def __init__(self, version: str, locate: Locator, parse: Parser) -> None:
        self.version, self._locate, self._parse = version, locate, parse
        self._globals: dict[Path, _Frame | None] = {}
        self.nesting = self.calls = 0

    def trace(self, path: Path, module: Module) -> _File:
        self.calls = 0
        file = _File(path, module, self)
        for _ in range(2):  # A flag may be stored in an attribute below the code that reads it.
            file = _File(path, module, self, carriers=file.carriers)
            _Frame(file, module.tree, None).run(module.tree.body)
            for function in file.deferred:
                assert isinstance(function.home, _Frame)
                _Frame(file, function.node, function.home).run(function.node.body)
            if not file.carriers:
                break
        return file

    def globals_of(self, name: str, importer: Path) -> "_Frame | None":
        path = self._locate(name, importer)
        if path is None or self.nesting > _MAX_NESTING:
            return None
        if path not in self._globals:
            module = self._parse(path)
            frame = self._globals[path] = _Frame(_File(path, module, self), module.tree, None)
            frame.nested(module.tree.body)
        return self._globals[path]


@dataclass
class _Try:
    recovered: set[str]
    # The errors that the release is sure to raise, each with the names bound by then.
    raised: list[tuple[str, Names]] = field(default_factory=list)
    versioned: bool = False
    finds_triton: bool = False


def _merge(paths: list[Names]) -> Names:
    merged: Names = {}
    for names in paths:
        for name, fact in names.items():
            other = merged.setdefault(name, fact)
            if other is not fact:
                merged[name] = join(other, fact)
    return merged


def _stored(node: ast.AST) -> Iterator[str]:
    for it in ast.walk(node):
        if isinstance(it, ast.Name) and not isinstance(it.ctx, ast.Load):
            yield it.id
        elif isinstance(it, ast.alias):
            yield it.asname or it.name
        elif isinstance(it, ast.MatchAs) and it.name:
            yield it.name


class _Frame(Evaluator):
    """One scope. The frame of a call has arguments; it computes a result and marks nothing."""

    def __init__(
        self, file: _File, scope: ast.AST, outer: "_Frame | None", arguments: Names | None = None
    ) -> None:
        self.file, self.scope, self.outer = file, scope, outer
        self.module, self.version, self.carriers = file.module, file.tracer.version, file.carriers
        self.marking, self.names = arguments is None, arguments or {}
        self.is_kernel = self.module.is_jitted(scope)
        self.risks = set()
        self.tries: list[_Try] = []
        self.starred: list[str] = []
        self.results: list[Fact] = []
        # Whether the version has chosen a branch, and whether it may have cut the scope short.
        self.versioned = self.doubtful = False

    # Names.

    def read(self, name: str) -> Fact:
        if name in self.module.rebound_elsewhere:
            return unknown(by_name(name), self.carriers.get(name, Fact()))
        if name in self.names:
            fact = self.names[name]
            if isinstance(fact.value, list) and self.module.may_edit(name):
                return unknown(fact)
            return fact if fact.known else unknown(fact, by_name(name))
        if (self.scope, name) in self.module.bindings and not isinstance(self.scope, ast.ClassDef):
            return unknown(by_name(name), self.carriers.get(name, Fact()))
        if self.outer:
            return self.outer.read(name)
        if hasattr(builtins, name):
            return Fact(Imported(f"builtins.{name}"))
        found = (self.follow(prefix + name) for prefix in reversed(self.starred))
        return next((it for it in found if it.known or it.versioned), by_name(name))

    def assign(self, target: ast.expr, fact: Fact) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = fact
            if isinstance(self.scope, ast.ClassDef) or target.id in self.module.rebound_elsewhere:
                self._carry(target.id, fact)
        elif isinstance(target, ast.Attribute):
            self._carry(target.attr, fact)
        elif isinstance(target, ast.Tuple | ast.List):
            for part, item in zip(target.elts, self._unpack(target.elts, self.settle(fact))):
                self.assign(part, item)
        elif isinstance(target, ast.Subscript | ast.Starred):
            self.assign(target.value, unknown(fact, self.evaluate(target.value)))

    @staticmethod
    def _unpack(targets: list[ast.expr], fact: Fact) -> Iterator[Fact]:
        for index in range(len(targets)):
            after_star = any(isinstance(it, ast.Starred) for it in targets[:index])
            position = Fact(index - len(targets) * after_star)
            yield apply(lambda items, at: list(items)[at], fact, position)

    def _carry(self, name: str, fact: Fact) -> None:
        fact = self.settle(fact)
        if fact.versioned and not isinstance(fact.value, Imported):
            self.carriers[name] = fact if self.module.is_set_once(name) else unknown(fact)

    def follow(self, name: str) -> Fact:
        home, dot, leaf = name.rpartition(".")
        frame = self.file.tracer.globals_of(home if home.strip(".") else home + dot, self.file.path)
        if frame is None:  # It may be a member of a global, as in `VERSION.major`.
            owner = self.follow(home) if "." in home.rstrip(".") else Fact()
            found = facts.member(owner, leaf)
            return found if found.known else unknown(found, by_name(leaf))
        self.file.tracer.nesting += 1
        try:
            return frame.settle(frame.read(leaf))
        finally:
            self.file.tracer.nesting -= 1

    def _taint(self, node: ast.AST) -> None:
        """What a branch assigns, or leaves as it was, depends on what chose the branch."""
        for name in _stored(node):
            if name in self.names:
                self.assign(ast.Name(name), self.names[name].with_versioned(True))
        for it in ast.walk(node):
            if isinstance(it, ast.Attribute) and isinstance(it.ctx, ast.Store):
                self.carriers.setdefault(it.attr, Fact(versioned=True))

    def _forget(self, nodes: Iterable[ast.AST]) -> None:
        for name in self.names.keys() & {name for it in nodes for name in _stored(it)}:
            self.names[name] = unknown(self.names[name])

    # Calls.

    def nested(self, block: list[ast.stmt]) -> bool:
        self.file.tracer.nesting += 1
        try:
            return self.run(block)
        finally:
            self.file.tracer.nesting -= 1

    def invoke(self, function: Function, args: list[Fact], named: Names) -> Fact:
        node, home, budget = function.node, function.home, self.file.tracer
        assert isinstance(home, _Frame)
        budget.calls += 1
        wrappers = {(it or "").rpartition(".")[2] for it in home.module.decorators(node)}
        opaque = wrappers.difference(_TRANSPARENT) or isinstance(node, ast.AsyncFunctionDef)
        if opaque or budget.nesting > _MAX_NESTING:
            return by_name(node.name)
        if budget.calls > _MAX_CALLS:
            return Fact(versioned=True)
        parameters = [it.arg for it in (*node.args.posonlyargs, *node.args.args)]
        defaults = zip(reversed(parameters), reversed(node.args.defaults))
        arguments = {name: Fact(it.value) for name, it in defaults if isinstance(it, ast.Constant)}
        frame = _Frame(home.file, node, home, {**arguments, **dict(zip(parameters, args)), **named})
        if frame.nested(node.body):
            frame.results.append(Fact(None))
        result = _merge([{"": it} for it in frame.results]).get("", Fact())
        result = result if result.known else unknown(result, by_name(node.name))
        return result.with_versioned(frame.versioned)

    # Branches.

    def mark(self, nodes: Iterable[ast.AST], branch: Branch) -> None:
        for node in nodes if self.marking else ():
            if self.file.marks.get(node) is not Branch.SKIPPED:
                self.file.marks[node] = branch

    def decide(self, test: Fact) -> bool | None:
        self.versioned |= test.versioned
        for attempt in self.tries:
            attempt.versioned |= test.versioned
        # The user may flip a constant such as DEBUG, so both of its branches count.
        return truth(test) if test.versioned or not self.marking else None

    def require(self, node: ast.AST, name: str, error: str) -> bool:
        if not self.tries:
            return False
        if not Imported(name).is_triton:
            if name not in _ALWAYS_INSTALLED and not name.startswith(_VERSION_TOOLS):
                self.risks |= {"ImportError", "ModuleNotFoundError"}
            return False
        present = self.has(name)
        self.decide(present)
        self.tries[-1].finds_triton = True
        if not present.known:
            self.risks.add(error)
        for attempt in reversed(self.tries) if present.value is False else ():
            if _guards.catches(attempt.recovered, error):
                attempt.raised.append((error, dict(self.names)))
                self.mark([node], Branch.SKIPPED)
                raise Raised
        return present.versioned

    def run(self, block: list[ast.stmt]) -> bool:
        """Whether control can reach the end of the block."""
        for index, statement in enumerate(block):
            if self.doubtful:
                self.mark([statement], Branch.GUARDED)
            try:
                continues = self._statement(statement)
            except Raised:
                self.mark([statement], Branch.SKIPPED)
                continues = False
            # Triton may compile what follows a return under a constexpr.
            if continues or self.is_kernel:
                self.doubtful |= not continues and self.versioned
                continue
            if block is not self.module.tree.body:
                self.mark(block[index + 1 :], Branch.SKIPPED)
                return False
            # A file that refuses the release must not pass for one that works on it.
            self.doubtful = True
        return True

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    self._import(alias, isinstance(node, ast.ImportFrom))
            case ast.Assign() | ast.AnnAssign() if node.value:
                fact = self.evaluate(node.value)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self.assign(target, fact)
            case ast.AugAssign():
                self.assign(node.target, unknown(self.value(node.value), self.value(node.target)))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node)
            case ast.If():
                return self._choose(node, [(self.value(node.test), node.body)], node.orelse)
            case ast.Match():
                subject = self.value(node.subject)
                self._forget([it.pattern for it in node.cases])
                return self._choose(node, [(self._fits(subject, it), it.body) for it in node.cases])
            case ast.Try():
                handlers = [(_guards.caught(it), it.body) for it in node.handlers]
                continues = self._attempt(node, handlers, node.orelse)
                return self.run(node.finalbody) and continues
            case ast.With() if caught := _guards.suppressed(node):
                return self._attempt(node, [(caught, [])], [])
            case ast.Return():
                self.results.append(self.value(node.value) if node.value else Fact(None))
                return False
            case ast.Raise() | ast.Break() | ast.Continue():
                self.risks |= (
                    {"Exception", *_LOOK_UP_ERRORS} if isinstance(node, ast.Raise) else set()
                )
                return False
            case ast.Expr(value=ast.Call(func=callee)) if self.module.dotted(callee) in _EXITS:
                return False
            case ast.Expr():
                self.evaluate(node.value)
            case ast.With() if not any(isinstance(it, ast.Raise) for it in ast.walk(node)):
                self._forget(node.items)
                for item in node.items:
                    self._perhaps(item.context_expr)
                return self.run(node.body)
            case _:
                self._unmodelled(node)
        return True

    def _unmodelled(self, node: ast.AST) -> None:
        """Loops and the like: any of their blocks may run, and any name in them may change."""
        self._forget([node])
        parts = [self._perhaps(it) for it in self._header(node)]
        if isinstance(node, ast.Assert):
            self.risks.add("Exception")
            self.decide(parts[0])
            self.doubtful |= parts[0].versioned and not truth(parts[0])
        elif isinstance(target := getattr(node, "target", None), ast.expr):
            self.assign(target, unknown(*parts))
        blocks = [getattr(node, it, []) for it in ("body", "orelse", "finalbody")]
        for block in filter(None, blocks + [it.body for it in getattr(node, "handlers", [])]):
            if isinstance(node, ast.While | ast.For) and unknown(*parts).versioned:
                self.mark(block, Branch.GUARDED)
            if not self.run(block) and self.versioned and self.scope is not self.module.tree:
                self.doubtful = True
            self._forget([node])

    @staticmethod
    def _header(node: ast.AST) -> Iterator[ast.expr]:
        yield from (it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr))
        yield from (it.context_expr for it in getattr(node, "items", []))

    def _import(self, alias: ast.alias, is_from: bool) -> None:
        name = self.module.imported(alias)
        home = name.rpartition(".")[0]
        probed = self.require(alias, home if is_from else name, "ModuleNotFoundError")
        if alias.name == "*":
            self.starred.append(name[:-1])
            return
        if is_from:
            probed = self.require(alias, name, "ImportError")
        bound = name if is_from or alias.asname else name.partition(".")[0]
        self.names[alias.asname or alias.name.partition(".")[0]] = Fact(Imported(bound), probed)

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            fact = self._perhaps(decorator)
            name = ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2].lower()
            if isinstance(decorator, ast.Call) and name == "skipif" and decorator.args:
                if (test := self._perhaps(decorator.args[0])).versioned:
                    self.mark(node.body, Branch.SKIPPED if truth(test) else Branch.GUARDED)
            elif by_name(name).versioned or (fact.versioned and _CONDITIONS.search(name)):
                self.mark(node.body, Branch.GUARDED)
        # Methods do not see the names of their class.
        home = self.outer if self.outer and isinstance(self.scope, ast.ClassDef) else self
        if isinstance(node, ast.ClassDef):
            if self.marking:
                _Frame(self.file, node, home).run(node.body)
            self.names[node.name] = Fact()
            return
        defaults = zip(reversed(node.args.args), reversed(node.args.defaults))
        for parameter, default in (*defaults, *zip(node.args.kwonlyargs, node.args.kw_defaults)):
            if default and (fact := self._perhaps(default)).versioned:
                self.carriers[parameter.arg] = unknown(fact)
        self.names[node.name] = Fact(Function(node, home))
        if self.marking:
            self.file.deferred.append(Function(node, home))

    def _fits(self, subject: Fact, case: ast.match_case) -> Fact:
        def fits(pattern: ast.pattern, fact: Fact) -> Fact:
            match pattern:
                case ast.MatchValue():
                    return apply(facts.OPERATORS[ast.Eq], fact, self.value(pattern.value))
                case ast.MatchSingleton():
                    return apply(facts.OPERATORS[ast.Is], fact, Fact(pattern.value))
                case ast.MatchAs(pattern=None):
                    return Fact(True, fact.versioned)
                case ast.MatchOr():
                    return apply(lambda *it: any(it), *(fits(it, fact) for it in pattern.patterns))
                case ast.MatchSequence() if isinstance(fact.value, list | tuple):
                    items = [Fact(it, fact.versioned) for it in fact.value]
                    if len(items) == len(pattern.patterns):
                        return apply(lambda *it: all(it), *map(fits, pattern.patterns, items))
            return unknown(fact)

        matched = fits(case.pattern, subject)
        if case.guard and truth(matched) is not False:
            return unknown(matched, self._perhaps(case.guard))
        return matched

    def _choose(
        self,
        node: ast.stmt,
        arms: list[tuple[Fact, list[ast.stmt]]],
        otherwise: list[ast.stmt] | None = None,
    ) -> bool:
        """Runs the first arm whose test holds, and each earlier one whose test might."""
        versioned = any(test.versioned for test, _ in arms)
        candidates, chosen = [], False
        for test, block in arms:
            holds = False if chosen else self.decide(test)
            candidates.append((block, holds is not False))
            chosen = chosen or holds is True
        candidates.append((otherwise or [], not chosen))
        paths = [(block, dict(self.names) if taken else None) for block, taken in candidates]
        return self._branch(node, paths, versioned)

    def _branch(
        self, node: ast.stmt, paths: list[tuple[list[ast.stmt], Names | None]], versioned: bool
    ) -> bool:
        """Runs each block from its names, or skips it if it has none, and merges the outcomes."""
        ends, cut = [], False
        for block, names in paths:
            if names is None:
                self.mark(block, Branch.SKIPPED)
                continue
            self.mark(block if versioned else [], Branch.GUARDED)
            self.names = names
            if self.run(block):
                ends.append(self.names)
            else:
                cut = True
        if ends:
            self.names = _merge(ends)
        if versioned:
            self._taint(node)
            self.doubtful |= cut and bool(ends) and self.scope is not self.module.tree
        return bool(ends)

    def _attempt(
        self,
        node: ast.Try | ast.With,
        handlers: list[tuple[set[str], list[ast.stmt]]],
        orelse: list[ast.stmt],
    ) -> bool:
        before, outer_risks, self.risks = dict(self.names), self.risks, set()
        self.tries.append(attempt := _Try(_guards.recovered(node)))
        completes = self.run(node.body)
        self.tries.pop()
        paths = [(orelse, self.names if completes else None)]
        pending = attempt.raised
        for caught, block in handlers:
            starts = [names for error, names in pending if _guards.catches(caught, error)]
            pending = [it for it in pending if not _guards.catches(caught, it[0])]
            # Around a probe, a handler of failed look-ups is there for the probe and not for calls.
            for_calls = not attempt.versioned or caught - _LOOK_UP_ERRORS
            risks = self.risks if for_calls else self.risks - {"Exception"}
            at_risk = "Exception" in risks or any(_guards.catches(caught, it) for it in risks)
            # A `try` that has nothing to do with Triton handles errors that are not modelled here.
            if at_risk or not (attempt.versioned or attempt.finds_triton):
                starts += [before, self.names]
            paths.append((block, _merge(starts) if starts else None))
        self.risks |= outer_risks
        was_cut = not completes and not attempt.raised
        continues = self._branch(node, paths, attempt.versioned)
        self.doubtful |= attempt.versioned and was_cut and continues
        return continues
