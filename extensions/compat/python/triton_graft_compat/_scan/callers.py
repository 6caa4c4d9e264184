"""Finds the files, functions and classes that are reached only through a test of the version."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .module import Branch, Module
from .project import File, Project

#: Stands for a file's top level, where the name of a global is expected.
_TOP = ""
_MAX_DEPTH = 16

# The global in whose definition a use stands, and what the release does with the use.
_Use = tuple[str, Branch]


def _holder(module: Module, node: ast.AST) -> str:
    while module.scope[node] is not module.tree:
        node = module.scope[node]
        if module.scope[node] is module.tree:
            return getattr(node, "name", _TOP)
    return _TOP


class _References:
    """What one file uses: its own globals by name, and other files' by dotted name."""

    def __init__(self, module: Module) -> None:
        self.own: dict[str, set[_Use]] = defaultdict(set)
        self.foreign: dict[str, set[_Use]] = defaultdict(set)
        self.imports: dict[str, set[_Use]] = defaultdict(set)
        for node in module.nodes:
            if isinstance(node, ast.alias):
                holder, branch = _holder(module, node), module.branch(node)
                self.imports[module.imported(node)].add((holder, branch))
                # At the top level an import defines a global, which has uses of its own.
                self.foreign[module.imported(node)].add(
                    (holder or node.asname or node.name, branch)
                )
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                if module.owner(node.id, node) is module.tree:
                    self.own[node.id].add((_holder(module, node), module.branch(node)))
            elif isinstance(node, ast.Attribute) and (name := module.dotted(node)):
                self.foreign[name].add((_holder(module, node), module.branch(node)))


class Callers:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._references = functools.lru_cache(256)(self._read)
        # None while the answer is being worked out.
        self._answers: dict[tuple[Path, str], bool | None] = {}

    def are_guarded(self, file: File, node: ast.AST) -> bool:
        """Whether the project leads to `node`, but only by ways that depend on the version."""
        return bool(self._is_held(file.path, _holder(file.module, node), 0))

    def _read(self, path: Path) -> _References:
        return _References(self.project.with_branches(path))

    def _uses(self, path: Path, name: str) -> Iterator[tuple[Path, _Use]]:
        project = self.project
        yield from ((path, it) for it in sorted(self._references(path).own.get(name, ())))
        for user in project.takers(path, name) if name else project.importers(path):
            references = self._references(user)
            for dotted, uses in (references.foreign if name else references.imports).items():
                if name and dotted.rpartition(".")[2] not in (name, "*"):
                    continue
                if path in project.homes(dotted, user) or (
                    not name and path in project.modules(dotted, user)
                ):
                    for holder, branch in sorted(uses):
                        yield user, (name if holder == "*" else holder, branch)

    def _is_held(self, path: Path, holder: str, depth: int) -> bool | None:
        answer = self._is_guarded(path, holder, depth)
        return answer or (holder != _TOP and self._is_guarded(path, _TOP, depth)) or answer

    def _is_guarded(self, path: Path, name: str, depth: int) -> bool | None:
        if depth > _MAX_DEPTH:
            return False
        if (path, name) not in self._answers:
            self._answers[path, name], answer = None, False
            for user, (holder, branch) in self._uses(path, name):
                held = branch is not Branch.TAKEN or self._is_held(user, holder, depth + 1)
                if held is not None and not (answer := held):
                    break
            self._answers[path, name] = answer
        return self._answers[path, name]
