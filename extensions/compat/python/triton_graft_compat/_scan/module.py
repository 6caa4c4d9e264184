"""What the names in a file mean: imports, scopes and kernels."""

import ast
import builtins
import enum
import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .. import _catalog, _guards
from .._catalog import TL, Break
from .source import Edit, Source

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_JIT = {"triton.jit", "triton.runtime.jit", "triton.runtime.jit.jit"}
# Libraries that also run without Triton import it through a module of their own.
_PASSED_ON = {
    "triton": ("triton", ("jit", "autotune", "cdiv", "next_power_of_2")),
    "tl": (TL, ("arange", "constexpr", "make_block_ptr", "program_id")),
}


class Branch(enum.IntEnum):
    """What the release in question does with a piece of code."""

    TAKEN = 0
    # A test of the version leads here, so other releases may depend on how it is written.
    GUARDED = 1
    SKIPPED = 2


@dataclass
class Finding:
    node: ast.expr | ast.stmt | ast.keyword | ast.arg | ast.alias
    what: str
    change: Break
    # Empty where a person has to decide.
    edits: list[Edit] = field(default_factory=list)
    # Other nodes that the edits change.
    others: Sequence[ast.AST] = ()
    # Why it has no edits, where the rule can say.
    reason: str | None = None
    # Its line, if it is inside the string that the node is.
    line: int | None = None
    # False if it depends on the data, or on which release the code was written for.
    is_certain: bool = True


def imported_name(statement: ast.AST, alias: ast.alias) -> str:
    """The dotted name that an import names."""
    if isinstance(statement, ast.ImportFrom):
        return "." * statement.level + ".".join(filter(None, [statement.module, alias.name]))
    return alias.name


class Module:
    def __init__(self, source: Source) -> None:
        self.source, self.tree = source, source.tree
        self.nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.scope: dict[ast.AST, ast.AST] = {self.tree: self.tree}
        self.bindings: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        # Names under `global` or `nonlocal`, which a call may change.
        self.rebound_elsewhere: set[str] = set()
        self.marks: dict[ast.AST, Branch] = {}
        self._jitted: dict[tuple[ast.AST, bool], bool] = {}
        for node in self.nodes:
            self._enter(node)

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
            while isinstance(self.parent[node], ast.NamedExpr) and isinstance(
                scope, _COMPREHENSIONS
            ):
                scope = self.scope[scope]
            self.bindings[scope, node.id].append(node)
        elif isinstance(node, ast.alias):
            self.bindings[scope, node.asname or node.name.partition(".")[0]].append(node)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            self.rebound_elsewhere.update(node.names)
            for name in node.names if isinstance(node, ast.Global) else ():
                self.bindings[self.tree, name].append(node)
        elif isinstance(bound := getattr(node, "name", getattr(node, "rest", None)), str):
            self.bindings[scope, bound].append(node)

    def lineage(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node and all that hold it, innermost first."""
        yield node
        while node is not self.tree:
            yield (node := self.parent[node])

    def branch(self, node: ast.AST, marks: dict[ast.AST, Branch] | None = None) -> Branch:
        marks = self.marks if marks is None else marks
        return (
            max(marks.get(it, Branch.TAKEN) for it in self.lineage(node)) if marks else Branch.TAKEN
        )

    def recovers(self, node: ast.AST, error: str) -> bool:
        """Whether the code expects `node` to raise this error, and carries on."""
        for inner in self.lineage(node):
            outer = self.parent.get(inner)
            if isinstance(outer, ast.Try | ast.With) and inner in outer.body:
                if _guards.catches(_guards.recovered(outer), error):
                    return True
            if isinstance(outer, Function):
                break
        return False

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
        """The bindings of a name, but for those that the release skips."""
        bindings = self.bindings.get((self.owner(name, node), name), [])
        return [it for it in bindings if self.branch(it) is not Branch.SKIPPED]

    @functools.cached_property
    def _reads(self) -> dict[tuple[ast.AST, str], list[ast.Name]]:
        reads = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                reads[self.owner(node.id, node), node.id].append(node)
        return reads

    def reads(self, name: str, node: ast.AST) -> list[ast.Name]:
        """The uses of the variable that `name` is at `node`."""
        return self._reads.get((self.owner(name, node), name), [])

    @functools.cached_property
    def _stores(self) -> Counter[str]:
        targets = (it for it in self.nodes if isinstance(getattr(it, "ctx", None), ast.Store))
        return Counter(getattr(it, "attr", None) or getattr(it, "id", "") for it in targets)

    @functools.cached_property
    def _opened(self) -> set[str]:
        items = (it for it in self.nodes if isinstance(it, ast.Subscript))
        parts = [it for it in items if not isinstance(it.ctx, ast.Load)]
        members = [it for it in self.nodes if isinstance(it, ast.Attribute)]
        return {
            getattr(it, "id", "")
            for it in (*(it.value for it in parts), *(it.value for it in members))
        }

    def may_edit(self, name: str) -> bool:
        """Whether a list of this name may be changed in place."""
        return name in self._opened

    def is_set_once(self, attribute: str) -> bool:
        return self._stores[attribute] == 1 and attribute not in self.rebound_elsewhere

    def imported(self, alias: ast.alias) -> str:
        return imported_name(self.parent[alias], alias)

    @functools.cached_property
    def _members(self) -> set[tuple[str, str]]:
        members = (it for it in self.nodes if isinstance(it, ast.Attribute))
        return {(getattr(it.value, "id", ""), it.attr) for it in members}

    def passed_on(self, alias: ast.alias) -> str | None:
        """Triton's module in `from vllm.triton_utils import tl`, if the file uses it as such."""
        name, signs = _PASSED_ON.get(alias.name, (None, ()))
        is_used = any((alias.asname or alias.name, it) in self._members for it in signs)
        return name if is_used and isinstance(self.parent[alias], ast.ImportFrom) else None

    def meaning(self, name: str, node: ast.AST, depth: int = 0) -> str | None:
        bindings = self.bound(name, node)
        if not bindings:
            return f"builtins.{name}" if hasattr(builtins, name) else None
        meanings = set()
        for binding in bindings:
            statement = self.parent[binding]
            if isinstance(binding, ast.alias):
                whole = binding.asname or isinstance(statement, ast.ImportFrom)
                meanings.add(self.passed_on(binding) or (self.imported(binding) if whole else name))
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

    def is_jitted(self, node: ast.AST) -> bool:
        key = node, bool(self.marks)  # Marks can change what a decorator's name means.
        if key not in self._jitted:
            self._jitted[key] = bool(self.decorators(node) & _JIT)
        return self._jitted[key]

    def is_kernel(self, node: ast.expr) -> bool:
        bindings = self.bound(node.id, node) if isinstance(node, ast.Name) else []
        return any(self.decorators(it) == {"triton.jit"} for it in bindings)

    def removed_member(self, owner: ast.expr, name: str) -> Break | None:
        """The break that took an attribute from one of Triton's objects."""
        if name == "cluster_dims" and getattr(owner, "attr", None) == "metadata":
            return _catalog.CLUSTER_DIMS
        if name in ("fill_1d_tma_descriptor", "fill_2d_tma_descriptor"):
            return _catalog.HOST_DESCRIPTOR
        return _catalog.KERNEL_CACHE if name == "cache" and self.is_kernel(owner) else None

    def in_kernel(self, node: ast.AST) -> bool:
        scope = self.scope[node]
        while isinstance(scope, _COMPREHENSIONS):
            scope = self.scope[scope]
        return self.is_jitted(scope)
