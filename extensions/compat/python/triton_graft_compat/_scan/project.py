"""The files of a project, and the globals that pass from one to another."""

import ast
import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .files import UNREADABLE, python_files
from .guards import Release
from .module import Module
from .source import Source

Global = tuple[Path, str]
# Gives the line of each global that is not a constexpr.
PlainFinder = Callable[[Module], dict[str, int]]
# Calls with these in their names set an attribute that is given as a string.
_SETTERS = ("setattr", "patch")
_ASKS = re.compile(rb"(import|from) triton|__version__|importlib.metadata|pkg_resources")
_SMALL_BYTES = 8 << 10


@dataclass
class File:
    path: Path
    module: Module
    project: "Project"


@dataclass
class _Summary:
    """The little that is kept of each file, so that memory does not follow the project's size."""

    plain: dict[str, int]
    imports: dict[str, str]
    starred: list[str]


@dataclass
class _Uses:
    # Attribute names that the file sets, on any object.
    assigned: set[str]
    # Dotted names that it reads as attributes, and those that it hands on whole.
    reached: set[str]
    handed_on: set[str]


def _stem(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")


def _neighbours(paths: Iterable[Path]) -> Iterator[Path]:
    """The rest of each file's package, and the scripts beside it."""
    packages, folders = set(), set()
    for folder in {it.parent for it in paths}:
        package = None
        while os.path.exists(folder / "__init__.py") and folder != folder.parent:
            package, folder = folder, folder.parent
        folders.add(folder)
        packages.add(package)
    yield from python_files(sorted(filter(None, packages)), lambda error: None)
    yield from (
        it for folder in sorted(folders) for it in folder.glob("*.py") if os.path.isfile(it)
    )


def _bytes(path: Path) -> bytes:
    try:
        return Source.bytes_of(path)
    except UNREADABLE:
        return b""


def _may_test(path: Path) -> bool:
    """Following every import would parse most of a large package. Small files often re-export."""
    data = _bytes(path)
    return len(data) <= _SMALL_BYTES or bool(_ASKS.search(data))


def _assigned(module: Module) -> Iterator[str]:
    for node in module.nodes:
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            if getattr(node.value, "id", None) not in ("self", "cls"):
                yield node.attr
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            if getattr(node.value, "attr", None) in ("__dict__", "__globals__"):
                yield str(getattr(node.slice, "value", ""))
        elif isinstance(node, ast.Call):
            if any(it in module.source.text(node.func) for it in _SETTERS):
                texts = (str(it.value) for it in node.args if isinstance(it, ast.Constant))
                yield from (it.rpartition(".")[2] for it in texts)
                yield from (it.arg for it in node.keywords if it.arg)


def _handed_on(module: Module) -> Iterator[str]:
    for node in module.nodes:
        outer = module.parent.get(node)
        if isinstance(outer, ast.Attribute) and outer.attr != "__dict__":
            continue
        if isinstance(outer, ast.Call) and module.dotted(outer.func) == "builtins.getattr":
            continue
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield module.dotted(node) or ""


class Project:
    """Reads a file only when a question about another leads to it."""

    def __init__(self, paths: list[Path], release: str, find_plain: PlainFinder) -> None:
        paths = [it.resolve() for it in paths]
        self._paths = list(dict.fromkeys([*paths, *_neighbours(paths)]))
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self._paths:
            self._by_name[_stem(path).name].append(path)
        self._parse = functools.lru_cache(16)(self._read)
        self._release = Release(release, functools.cache(self._locate), self._parse)
        self._find_plain = find_plain
        self._may_test = functools.cache(_may_test)
        self._summaries: dict[Path, _Summary] = {}
        self._uses = functools.cache(self._find_uses)
        self._users = functools.cache(self._mentioning)

    def mark_branches(self, file: File) -> None:
        file.module.marks = self._release.branches(file.path, file.module)

    @staticmethod
    def _read(path: Path) -> Module:
        try:
            return Module(Source.read(path))
        except UNREADABLE:  # It is reported in its own turn, if it was asked for.
            return Module(Source(b""))

    def _locate(self, name: str, importer: Path) -> Path | None:
        """The file that an import means, if it may hold a test of the version."""
        paths = list(self._modules(name, importer))
        paths = [it for it in paths if _stem(it).parent == importer.parent] or paths
        return paths[0] if len(paths) == 1 and self._may_test(paths[0]) else None

    def _summary(self, path: Path, module: Module | None = None) -> _Summary:
        if path not in self._summaries:
            self._summaries[path] = self._summarize(module or self._parse(path))
        return self._summaries[path]

    def _plain_line(self, path: Path, name: str) -> int | None:
        if name not in self._summary(path).plain:
            return None
        if len(self._parse(path).bound(name, self._parse(path).tree)) == 1:
            return self._summary(path).plain[name]
        self.mark_branches(file := File(path, self._read(path), self))
        return self._find_plain(file.module).get(name)

    def _summarize(self, module: Module) -> _Summary:
        aliases = [it for it in module.nodes if isinstance(it, ast.alias)]
        return _Summary(
            plain=self._find_plain(module),
            imports={
                it.asname or it.name: module.imported(it)
                for it in aliases
                if module.scope[it] is module.tree
            },
            starred=[module.imported(it)[:-1] for it in aliases if it.name == "*"],
        )

    def _find_uses(self, path: Path) -> _Uses:
        module = self._parse(path)
        return _Uses(
            assigned=set(_assigned(module)),
            reached={module.dotted(it) or "" for it in module.nodes if hasattr(it, "attr")},
            handed_on=set(_handed_on(module)),
        )

    def _mentioning(self, path: Path) -> list[Path]:
        """The files that could import this one, itself included."""
        name = os.fsencode(_stem(path).name)
        return [it for it in self._paths if it == path or name in _bytes(it)]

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

    def _homes(self, name: str, importer: Path) -> Iterator[Path]:
        """The files that may hold the global with this dotted name."""
        home, dot, _ = name.rpartition(".")
        return self._modules(home if home.strip(".") else home + dot, importer)

    def _sources(self, path: Path, name: str) -> list[tuple[str, Path]]:
        file = self._summary(path)
        names = [file.imports[name]] if name in file.imports else [it + name for it in file.starred]
        return [(it, path) for it in names]

    def origin(self, file: File, name: str) -> str | None:
        """Where the plain global that `file` imports as `name` is set, through any re-exports."""
        seen: set[Global] = set()
        self._summary(file.path, file.module)
        pending = self._sources(file.path, name)
        while pending:
            dotted, importer = pending.pop()
            last = dotted.rpartition(".")[2]
            for home in self._homes(dotted, importer):
                if line := self._plain_line(home, last):
                    return f"{home.name}:{line}"
                if (home, last) not in seen:
                    seen.add((home, last))
                    pending += self._sources(home, last)
        return None

    def may_rebind(self, path: Path, name: str) -> bool:
        """Whether some file may give this global of `path` another value."""
        for user in self._users(path):
            file = self._uses(user)
            if name in file.assigned or any(
                path in self._modules(it, user) for it in file.handed_on
            ):
                return True
        return False

    def is_attribute_elsewhere(self, path: Path, name: str) -> bool:
        """Whether some file reads this global of `path` as `module.name`."""
        return any(
            it.endswith(f".{name}") and path in self._homes(it, user)
            for user in self._users(path)
            for it in self._uses(user).reached
        )
