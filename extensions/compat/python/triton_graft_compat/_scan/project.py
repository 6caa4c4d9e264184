"""Which globals pass from one scanned file to another."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .module import Module

Global = tuple[Path, str]


@dataclass
class _File:
    """The little that is kept of each file, so that memory does not follow the project's size."""

    plain: dict[str, int]
    imports: dict[str, str]
    starred: list[str]
    borrowed: set[str]


def _stem(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")


class Project:
    def __init__(self) -> None:
        self._files: dict[Path, _File] = {}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._shared: set[Global] | None = None

    def add(self, path: Path, module: Module, plain: dict[str, int]) -> None:
        """`plain` gives the line of each global that is not a constexpr."""
        aliases = [it for it in module.nodes if isinstance(it, ast.alias)]
        starred = [module.imported(it)[:-1] for it in aliases if it.name == "*"]
        imports = {
            it.asname or it.name: module.imported(it)
            for it in aliases
            if module.scope[it] is module.tree
        }
        borrowed = {module.imported(it) for it in aliases}
        for node in module.nodes:
            if isinstance(node, ast.Attribute):
                borrowed.add(module.dotted(node) or "")
            elif isinstance(node, ast.Name) and not module.bound(node.id, node):
                borrowed.update(prefix + node.id for prefix in starred)
        path = path.resolve()
        self._files[path] = _File(plain, imports, starred, borrowed)
        self._by_name[_stem(path).name].append(path)

    def _modules(self, name: str, importer: Path) -> Iterator[Path]:
        """The files that `name` may be, without knowing `sys.path`."""
        parts = tuple(filter(None, name.split(".")))
        if level := len(name) - len(name.lstrip(".")):
            stem = importer.parents[min(level, len(importer.parents)) - 1].joinpath(*parts)
            yield from (it for it in self._by_name.get(stem.name, []) if _stem(it) == stem)
            return
        for path in self._by_name.get(parts[-1], []) if parts else []:
            stem = _stem(path)
            if stem.parts[-len(parts) :] == parts:
                root = stem.parents[len(parts) - 1]
                if root == importer.parent or not (root / "__init__.py").exists():
                    yield path

    def _definitions(self, name: str, importer: Path) -> set[Global]:
        """The plain globals that an imported name may be, through any re-exports."""
        found: set[Global] = set()
        seen: set[Global] = set()
        pending = [(name, importer)]
        while pending:
            name, importer = pending.pop()
            home, dot, last = name.rpartition(".")
            for path in self._modules(home if home.strip(".") else home + dot, importer):
                file = self._files[path]
                if (path, last) in seen:
                    continue
                seen.add((path, last))
                if last in file.plain:
                    found.add((path, last))
                else:
                    pending += [(it, path) for it in self._sources(file, last)]
        return found

    @staticmethod
    def _sources(file: _File, name: str) -> list[str]:
        return [file.imports[name]] if name in file.imports else [it + name for it in file.starred]

    def origin(self, path: Path, name: str) -> str | None:
        """Where the plain global that `path` imports as `name` is set."""
        path = path.resolve()
        for source in self._sources(self._files[path], name):
            for home, defined in sorted(self._definitions(source, path)):
                return f"{home.name}:{self._files[home].plain[defined]}"
        return None

    def is_shared(self, path: Path, name: str) -> bool:
        """Whether another file uses this global."""
        if self._shared is None:
            self._shared = {
                definition
                for importer, file in self._files.items()
                for borrowed in file.borrowed
                for definition in self._definitions(borrowed, importer)
            }
        return (path.resolve(), name) in self._shared
