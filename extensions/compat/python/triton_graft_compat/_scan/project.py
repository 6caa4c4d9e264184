"""The files of a project, and the globals that pass from one to another."""

import ast
import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .._catalog import LIBDEVICE
from .files import UNREADABLE, python_files
from .guards import Release
from .module import Module, imported_name
from .source import Source

Global = tuple[Path, str]
# Gives the line of each global that is not a constexpr.
PlainFinder = Callable[[Module], dict[str, int]]
# Calls with these in their names set an attribute that is given as a string.
_SETTERS = ("setattr", "patch")
_ASKS = re.compile(rb"(import|from) triton|__version__|importlib.metadata|pkg_resources")
_REFLECTIVE = r"\bmodules\s*\[|__globals__|_unsafe_update_src"
_STAR = r"import[\s\\]*\*"
_SMALL_BYTES = 8 << 10
# What a fix may import.
_OURS = ("os", "triton", LIBDEVICE)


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
    # Whether it changes globals, or kernels' text, in a way that does not name them.
    reflects: bool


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


def _imports(path: Path) -> set[str]:
    """Much quicker than a `Module`, for the many files that only mention another's name."""
    try:
        pending: list[ast.AST] = [Source.read(path).tree]
    except UNREADABLE:
        return set()
    names: set[str] = set()
    for node in pending:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names.update(imported_name(node, it) for it in node.names)
        pending += (it for it in ast.iter_child_nodes(node) if not isinstance(it, ast.expr))
    return names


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


def _reflects(module: Module, node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    outer = module.parent[node]
    if module.dotted(node) == "sys.modules" and isinstance(outer, ast.Subscript):
        return isinstance(outer.ctx, ast.Load) and not isinstance(
            module.parent[outer], ast.Attribute
        )
    if node.attr == "__globals__":
        return not isinstance(getattr(outer, "slice", None), ast.Constant)
    return node.attr == "_unsafe_update_src"


class Project:
    """Reads a file only when a question about another leads to it."""

    def __init__(self, paths: list[Path], release: str, find_plain: PlainFinder) -> None:
        paths = [it.resolve() for it in paths]
        #: Those that the command was asked for. Their neighbours are only read.
        self.given = set(paths)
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
        self._imports = functools.cache(_imports)
        self._matching = functools.cache(self._search)

    def mark_branches(self, file: File) -> None:
        file.module.marks = self._release.branches(file.path, file.module)

    def with_branches(self, path: Path) -> Module:
        self.mark_branches(file := File(path, self._read(path), self))
        return file.module

    @staticmethod
    def _read(path: Path) -> Module:
        try:
            return Module(Source.read(path))
        except UNREADABLE:  # It is reported in its own turn, if it was asked for.
            return Module(Source(b""))

    def _locate(self, name: str, importer: Path) -> Path | None:
        """The file that an import means, if it may hold a test of the version."""
        paths = list(self.modules(name, importer))
        paths = [it for it in paths if _stem(it).parent == importer.parent] or paths
        return paths[0] if len(paths) == 1 and self._may_test(paths[0]) else None

    def imported_module(self, name: str, importer: Path) -> Module | None:
        """None unless it is one file of the project, and may use Triton."""
        path = self._locate(name, importer)
        return self._parse(path) if path else None

    def _summary(self, path: Path, module: Module | None = None) -> _Summary:
        if path not in self._summaries:
            self._summaries[path] = self._summarize(module or self._parse(path))
        return self._summaries[path]

    def _plain_line(self, path: Path, name: str) -> int | None:
        if name not in self._summary(path).plain:
            return None
        if len(self._parse(path).bound(name, self._parse(path).tree)) == 1:
            return self._summary(path).plain[name]
        return self._find_plain(self.with_branches(path)).get(name)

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
            reflects=any(_reflects(module, it) for it in module.nodes),
        )

    def _search(self, pattern: str) -> list[Path]:
        search = re.compile(os.fsencode(pattern)).search
        return [it for it in self._paths if search(_bytes(it))]

    def users(self, path: Path) -> list[Path]:
        """The files that could import this one, itself included."""
        beside = self._matching(re.escape(_stem(path).name))
        return beside if path in beside else [path, *beside]

    def importers(self, path: Path) -> Iterator[Path]:
        """The other files that import this one, or something from it."""
        for user in self.users(path):
            if user != path and any(
                path in (*self.modules(it, user), *self.homes(it, user))
                for it in self._imports(user)
            ):
                yield user

    def takers(self, path: Path, name: str) -> list[Path]:
        """The other files that could get this global of `path`, or pass it on."""
        named = set(self._matching(rf"\b{name}\b"))
        return [
            it for it in self.users(path) if it != path and (it in named or self._stars(it, path))
        ]

    def _stars(self, user: Path, path: Path) -> bool:
        """Whether `user` imports everything from `path`."""
        return user in self._matching(_STAR) and any(
            it.endswith("*") and path in self.homes(it, user) for it in self._imports(user)
        )

    def modules(self, name: str, importer: Path) -> Iterator[Path]:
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

    def homes(self, name: str, importer: Path) -> Iterator[Path]:
        """The files that may hold the global with this dotted name."""
        home, dot, _ = name.rpartition(".")
        return self.modules(home if home.strip(".") else home + dot, importer)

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
            for home in self.homes(dotted, importer):
                if line := self._plain_line(home, last):
                    return f"{home.name}:{line}"
                if (home, last) not in seen:
                    seen.add((home, last))
                    pending += self._sources(home, last)
        return None

    def may_rebind(self, path: Path, name: str) -> bool:
        """Whether some file may give this global of `path` another value."""
        # Searching the text first spares most files a parse.
        users, stem = set(self.users(path)), re.escape(_stem(path).name)
        # A file may also get at the module through another's name for it.
        naming = self._matching(rf"""\.\s*{name}\b|['"]{name}['"]""")
        setting = users.intersection(self._matching("|".join(_SETTERS)), self._matching(name))
        reflecting = users.intersection(self._matching(_REFLECTIVE))
        holding = self._matching(rf"(?<!\w){stem}(?!\w|\.(?!__dict__)| import\b)")
        return (
            any(name in self._uses(it).assigned for it in (path, *naming, *setting))
            or any(self._uses(it).reflects for it in reflecting)
            or any(
                path in self.modules(it, user)
                for user in holding
                for it in self._uses(user).handed_on
            )
        )

    def is_member_read(self, name: str) -> bool:
        """Whether some file may read an attribute of this name, from any object."""
        return bool(self._matching(rf"""\.{name}\b|['"]{name}['"]"""))

    def naming(self, name: str) -> list[Path]:
        """The files whose text holds this word."""
        return self._matching(rf"\b{name}\b")

    def would_shadow(self, path: Path, name: str) -> bool:
        """Whether a new global of `path` could replace another, through `from ... import *`."""
        pending, seen = [path], {path}
        for home in pending:
            for user in set(self.users(home)) - seen:
                if self._stars(user, home):
                    imported = self._summary(user).imports.get(name)
                    if user in self._matching(rf"\b{name}\b") and imported not in _OURS:
                        return True
                    seen.add(user)
                    pending.append(user)
        return False

    def is_used_elsewhere(self, path: Path, name: str) -> bool:
        """Whether another file gets this global of `path`, as `module.name` or by an import."""
        for user in self.takers(path, name):
            file = self._summary(user)
            names = [*self._uses(user).reached, *file.imports.values()]
            if user in self._matching(rf"\b{name}\b"):
                names += [it + name for it in file.starred]
            if any(it.endswith(f".{name}") and path in self.homes(it, user) for it in names):
                return True
        return False
