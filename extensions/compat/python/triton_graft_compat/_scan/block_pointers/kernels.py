"""What the rewrite needs to know of a file's kernels: their data flow, calls and effects."""

import ast
import functools
from collections.abc import Iterator, Sequence

from ..._catalog import TL
from .. import spelling
from ..project import File
from ..source import Edit
from .flow import Flow

_EFFECTS = ("atomic_", "store", "device_", "debug_barrier", "inline_asm", "extern_", "scatter")
_PURE_PYTHON = {
    *(f"builtins.{it}" for it in ("float", "int", "len", "max", "min", "range")),
    *("triton.cdiv", "triton.next_power_of_2"),
}
_SHOWN_LENGTH = 40


class Declined(Exception):
    """Says why a pointer stays, as words that can follow "it is left because"."""

    def __init__(self, node: ast.AST, reason: str) -> None:
        super().__init__(f"{reason} (line {getattr(node, 'lineno', 1)})")


def shown(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return f"`{text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + '...'}`"


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def bind(call: ast.Call, parameters: Sequence[str]) -> dict[str, ast.expr]:
    """A call's arguments, by the names of their parameters."""
    if any(isinstance(it, ast.Starred) for it in call.args) or any(
        it.arg is None for it in call.keywords
    ):
        raise Declined(call, f"the call of {shown(call.func)} unpacks its arguments")
    bound = dict(zip(parameters, call.args))
    bound.update({it.arg: it.value for it in call.keywords if it.arg in parameters})  # type: ignore[misc]
    if len(bound) != len(call.args) + len(call.keywords):
        raise Declined(call, f"the arguments of {shown(call.func)} do not fit its parameters")
    return bound


def parameters_of(function: ast.FunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def default_of(function: ast.FunctionDef, parameter: ast.AST) -> ast.expr | None:
    pairs = zip(reversed(parameters_of(function)), reversed(function.args.defaults))
    return next((default for it, default in pairs if it is parameter), None)


class Kernels:
    def __init__(self, file: File) -> None:
        self.file, self.module = file, file.module
        self._flow = functools.cache(Flow)
        self._languages: dict[ast.AST, tuple[str, list[Edit]] | None] = {}
        self._effects: dict[ast.AST, ast.AST | None] = {}

    def function(self, node: ast.AST) -> ast.FunctionDef:
        for outer in self.module.lineage(self.module.parent[node]):
            if isinstance(outer, ast.FunctionDef):
                return outer
        raise Declined(node, "it is outside any kernel")

    def language(self, node: ast.expr) -> tuple[str, list[Edit]]:
        """How the node's kernel can say `tl`, and the import that this needs."""
        function = self.function(node)
        if not self._languages.get(function):
            place = node.func if isinstance(node, ast.Call) else node
            self._languages[function] = spelling.spell(self.file, f"{TL}.arange", place)
        if not (spelled := self._languages[function]):
            raise Declined(node, "no name is sure to mean triton.language there")
        return spelled[0].rpartition(".")[0], spelled[1]

    def flow(self, node: ast.AST) -> Flow:
        return self._flow(self.function(node))

    def names_in(self, node: ast.AST) -> list[ast.Name]:
        """Those that the file has. An operand that was put together here may have others."""
        return [
            it for it in ast.walk(node) if isinstance(it, ast.Name) and it in self.module.parent
        ]

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(it for it in self.module.lineage(node) if isinstance(it, ast.stmt))

    def call_with(self, node: ast.AST) -> ast.Call | None:
        """The call of which the node is an argument, or the object of the method."""
        outer = self.module.parent[node]
        if isinstance(outer, ast.Call):
            return outer if outer.func is not node else None
        call = self.module.parent.get(outer)
        if isinstance(call, ast.Call) and (isinstance(outer, ast.keyword) or call.func is outer):
            return call
        return None

    def receiver(self, call: ast.Call) -> ast.expr | None:
        """The `x` of `x.method()`, where that is a value of the kernel and not a module."""
        if not isinstance(call.func, ast.Attribute):
            return None
        root = call.func.value
        while isinstance(root, ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name) and not self.flow(root).sources(root):
            return None
        return None if self.module.dotted(call.func) else call.func.value

    def operation(self, node: ast.AST | None) -> str | None:
        """The name of the function of `tl`, or of the method, that a node calls."""
        if not isinstance(node, ast.Call):
            return None
        name = self.module.dotted(node.func) or ""
        if name.startswith(f"{TL}."):
            return name.rpartition(".")[2]
        return getattr(node.func, "attr", None) if self.receiver(node) else None

    def helper(self, node: ast.AST | None) -> ast.FunctionDef | None:
        """The kernel of this file that a node calls."""
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            return None
        match self.module.bindings.get((self.module.owner(node.func.id, node), node.func.id)):
            case [ast.FunctionDef() as function] if self.module.is_jitted(function):
                return function
        return None

    def parameter(self, argument: ast.AST) -> ast.arg | None:
        """The parameter of a helper to which an expression is passed."""
        call = self.call_with(argument)
        if not call or not (helper := self.helper(call)):
            return None
        parameters = {it.arg: it for it in parameters_of(helper)}
        bound = bind(call, list(parameters))
        return next(parameters[name] for name, it in bound.items() if it is argument)

    def assigned(self, target: ast.AST) -> ast.expr | None:
        """The expression that a plain assignment, or one of tuples, gives to a target."""
        outer = self.module.parent[target]
        match outer:
            case ast.Assign(targets=[_]) | ast.AnnAssign():
                return outer.value
            case ast.Tuple():
                values = self.assigned(outer)
                if isinstance(values, ast.Tuple) and len(values.elts) == len(outer.elts):
                    if not any(isinstance(it, ast.Starred) for it in (*values.elts, *outer.elts)):
                        return values.elts[outer.elts.index(target)]  # type: ignore[arg-type]
        return None

    def target(self, value: ast.AST) -> ast.Name | None:
        """The variable to which an expression is assigned."""
        statement = self.statement(value)
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            return None
        whole = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        names = (it for it in ast.walk(whole) if isinstance(it, ast.Name))
        return next((it for it in names if self.assigned(it) is value), None)

    def effect(self, node: ast.AST) -> ast.AST | None:
        """A part of the code that cannot be repeated, moved or dropped, if it may have one."""
        for part in ast.walk(node):
            if isinstance(part, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
                return part
            if isinstance(part, ast.Call) and self._has_effect(part):
                return part
        return None

    def _has_effect(self, call: ast.Call) -> bool:
        if helper := self.helper(call):
            if helper not in self._effects:
                self._effects[helper] = helper  # Until it is known, for one that calls itself.
                self._effects[helper] = next(filter(None, map(self.effect, helper.body)), None)
            return self._effects[helper] is not None
        if operation := self.operation(call):
            volatile = any(it.arg == "volatile" for it in call.keywords) or len(call.args) > 7
            return volatile or operation.startswith(_EFFECTS)
        return self.module.dotted(call.func) not in _PURE_PYTHON

    def reads_memory(self, node: ast.AST) -> bool:
        parts = (it for it in ast.walk(node) if it in self.module.parent)
        return any(self.helper(it) or self.operation(it) == "load" for it in parts)

    def calls(self, function: ast.FunctionDef) -> Iterator[ast.Call]:
        """Every call of a helper. Declines if it may have others, as its signature will change."""
        module, name = self.module, function.name
        options = [it for each in function.decorator_list for it in getattr(each, "keywords", ())]
        if any(it.arg == "noinline" for it in options):
            raise Declined(function, f"`{name}` is not inlined, and so takes only scalars")
        reads = module.reads(name, function)
        if module.scope[function] is module.tree:
            if self.file.project.is_used_elsewhere(self.file.path, name):
                raise Declined(function, f"it passes through `{name}`, which other files use")
        if not reads:
            raise Declined(function, f"it passes through `{name}`, which this file never calls")
        for read in reads:
            call = module.parent[read]
            if self.helper(call) is not function or self.call_with(read):
                raise Declined(read, f"it passes through `{name}`, which is not only called")
            assert isinstance(call, ast.Call)
            yield call
