"""What the names in a file mean: imports, scopes, kernels and feature probes."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._catalog import TL, Break
from .._guards import guarded_bodies
from .source import Edit, Source

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_JIT = {"triton.jit", "triton.runtime.jit", "triton.runtime.jit.jit"}


@dataclass
class Finding:
    node: ast.expr | ast.stmt | ast.keyword | ast.arg | ast.alias
    what: str
    change: Break
    # Empty where a person has to decide.
    edits: list[Edit] = field(default_factory=list)


class Module:
    def __init__(self, source: Source) -> None:
        self.source, self.tree = source, source.tree
        self.nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.scope: dict[ast.AST, ast.AST] = {self.tree: self.tree}
        self.bindings: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        for node in self.nodes:
            self._enter(node)
        self._guarded = {it for body in self._probed() for it in ast.walk(body)}

    def _enter(self, node: ast.AST) -> None:
        scope = self.scope[node]
        opens = isinstance(node, (Function, ast.ClassDef, *_COMPREHENSIONS))
        for name, value in ast.iter_fields(node):
            # Decorators, defaults and annotations run outside the function.
            inside = opens and (name == "body" or isinstance(node, _COMPREHENSIONS))
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    self.scope[child] = node if inside else scope
        if isinstance(node, ast.arg):
            self.bindings[self.parent[self.parent[node]], node.arg].append(node)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            self.bindings[scope, node.id].append(node)
        elif isinstance(node, ast.alias):
            self.bindings[scope, node.asname or node.name.partition(".")[0]].append(node)
        elif isinstance(node, ast.Global):
            for name in node.names:
                self.bindings[self.tree, name].append(node)
        elif isinstance(bound := getattr(node, "name", None), str):
            self.bindings[scope, bound].append(node)

    def _probed(self) -> Iterator[ast.AST]:
        yield from guarded_bodies(self.tree)
        for node in self.nodes:
            if isinstance(node, ast.If | ast.IfExp):
                test, negated = node.test, False
                if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
                    test, negated = test.operand, True
                if isinstance(test, ast.Call) and getattr(test.func, "id", None) == "hasattr":
                    wanted = getattr(test.args[-1], "value", None) if test.args else None
                    branch = node.orelse if negated else node.body
                    for line in branch if isinstance(branch, list) else [branch]:
                        yield from (it for it in ast.walk(line) if getattr(it, "attr", 0) == wanted)

    def is_guarded(self, node: ast.AST) -> bool:
        """Whether the code tests for the name that `node` uses, and so copes without it."""
        return node in self._guarded

    def owner(self, name: str, node: ast.AST) -> ast.AST:
        """The scope whose variable `name` is, as seen from `node`."""
        scope = first = self.scope[node]
        while scope is not self.tree:
            visible = scope is first or not isinstance(scope, ast.ClassDef)
            if visible and (scope, name) in self.bindings:
                break
            scope = self.scope[scope]
        return scope

    def bound(self, name: str, node: ast.AST) -> list[ast.AST]:
        return self.bindings.get((self.owner(name, node), name), [])

    def imported(self, alias: ast.alias) -> str:
        """The dotted name that an import names."""
        statement = self.parent[alias]
        if isinstance(statement, ast.ImportFrom):
            return "." * statement.level + ".".join(filter(None, [statement.module, alias.name]))
        return alias.name

    def meaning(self, name: str, node: ast.AST, depth: int = 0) -> str | None:
        bindings = self.bound(name, node)
        if not bindings:
            return f"builtins.{name}" if hasattr(builtins, name) else None
        meanings = set()
        for binding in bindings:
            statement = self.parent[binding]
            if isinstance(binding, ast.alias):
                whole = binding.asname or isinstance(statement, ast.ImportFrom)
                meanings.add(self.imported(binding) if whole else name)
            elif isinstance(statement, ast.Assign) and len(bindings) == 1 and depth < 4:
                return self.dotted(statement.value, depth + 1)
        return meanings.pop() if len(meanings) == 1 else None

    def dotted(self, node: ast.AST | None, depth: int = 0) -> str | None:
        """The absolute name of an expression such as `tl.math.tanh`."""
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path.insert(0, node.attr)
            node = node.value
        root = self.meaning(node.id, node, depth) if isinstance(node, ast.Name) else None
        return ".".join([root, *path]) if root else None

    def is_language(self, node: ast.AST | None, name: str) -> bool:
        return self.dotted(node) in (f"{TL}.{name}", f"{TL}.core.{name}")

    def decorators(self, node: ast.AST) -> set[str | None]:
        found = getattr(node, "decorator_list", [])
        return {self.dotted(it.func if isinstance(it, ast.Call) else it) for it in found}

    def in_kernel(self, node: ast.AST) -> bool:
        scope = self.scope[node]
        while isinstance(scope, _COMPREHENSIONS):
            scope = self.scope[scope]
        return bool(self.decorators(scope) & _JIT)

    def spell(self, name: str, node: ast.expr | ast.stmt) -> tuple[str, list[Edit]] | None:
        """How to write an absolute name at `node`, and the import that this needs."""
        home = name.rpartition(".")[0]
        # Only an imported libdevice is swapped for the back end's own on every release.
        exact = home.endswith(".libdevice")
        known = []
        for (scope, alias), bindings in self.bindings.items():
            imported = all(isinstance(it, ast.alias) for it in bindings)
            if imported and scope is self.owner(alias, node):
                early = self.in_kernel(node) or getattr(bindings[0], "lineno", 0) <= node.lineno
                meant = self.meaning(alias, node) or "?"
                if early and (meant == home if exact else name.startswith(meant + ".")):
                    known.append((-len(meant), alias + name[len(meant) :]))
        if known:
            return min(known)[1], []
        package = home if exact else "triton"
        parent, _, alias = package.rpartition(".")
        line = f"from {parent} import {alias}" if parent else f"import {alias}"
        anchor = self._triton_import(node)
        if anchor is None or self.bound(alias, node):
            return None
        indent = self.source.data[self.source.line_start(anchor.lineno) : self.source.start(anchor)]
        after = self.source.line_start((anchor.end_lineno or 0) + 1)
        addition = Edit(after, after, indent.decode() + line + self.source.newline)
        return alias + name[len(package) :], [addition]

    def _triton_import(self, node: ast.expr | ast.stmt) -> ast.stmt | None:
        """The last module-level import from Triton above `node`, with a line to itself."""
        found = None
        for alias in self.nodes:
            if isinstance(alias, ast.alias) and self.imported(alias).split(".")[0] == "triton":
                line = self.parent[alias]
                assert isinstance(line, ast.stmt)
                above = (line.end_lineno or 0) < node.lineno
                if above and self.parent[line] is self.tree and line.col_offset == 0:
                    found = line
        return found
