"""Which values of a kernel are sure to be floats, whatever it is launched with."""

import ast
import functools

from ..._catalog import TL
from ..module import Module
from .kernels import Kernels, is_none

# These give floats, or a dot's sums, and do not compile for booleans.
_ARITHMETIC = {
    *("cos", "dot", "erf", "exp", "exp2", "fast_expf", "fast_log2f", "fast_logf", "log", "log2"),
    *("rsqrt", "sigmoid", "sin", "softmax", "sqrt", "tanh"),
}
#: These move elements, and keep their type.
REARRANGING = {"broadcast_to", "expand_dims", "flip", "permute", "reshape", "trans", "view"}
_COMBINING = {"abs", "cumsum", "max", "maximum", "min", "minimum", "sum", "where"}
CONVERTING = {"cast", "to"}
_TYPES = {f"{TL}.{it}" for it in ("bfloat16", "float16", "float32", "float64")}
_MAX_DEPTH = 60


def _names_arithmetic(module: Module, binding: ast.AST) -> bool:
    name = module.dotted(getattr(module.parent[binding], "value", None)) or ""
    return name.startswith(f"{TL}.") and name.rpartition(".")[2] in _ARITHMETIC


class Floats:
    def __init__(self, kernels: Kernels) -> None:
        self.kernels, self.module = kernels, kernels.module
        self._imported = functools.cache(self._is_imported_arithmetic)
        self._refuted: set[ast.AST] = set()
        self._assumed: set[ast.AST] = set()

    def operands(self, call: ast.Call) -> list[ast.expr]:
        """Those that give a rearrangement, a conversion or a reduction its elements."""
        receiver, operation = self.kernels.receiver(call), self.kernels.operation(call)
        operands = [receiver, *call.args] if receiver else call.args
        if operation == "where":
            return operands[1:]
        return operands[: 2 if operation in ("maximum", "minimum") else 1]

    def is_arithmetic(self, call: ast.Call | None) -> bool:
        if call is None or self.kernels.operation(call):
            return self.kernels.operation(call) in _ARITHMETIC
        return self._imported(self.module.dotted(call.func) or "")

    def _is_imported_arithmetic(self, name: str) -> bool:
        """Libraries choose their `exp` in one file, as in `exp = tl.exp`."""
        file = self.kernels.file
        homes = list(file.project.homes(name, file.path))
        if len(homes) != 1:
            return False
        module = file.project.with_branches(homes[0])
        bindings = module.bound(name.rpartition(".")[2], module.tree)
        return bool(bindings) and all(_names_arithmetic(module, it) for it in bindings)

    def holds(self, node: ast.AST) -> bool:
        """A value that depends on itself, in a loop, is taken for a float until that is refuted."""
        while True:
            self._assumed, refuted = set(), len(self._refuted)
            if not self._test(node, 0):
                return False
            if len(self._refuted) == refuted:
                return True

    def _test(self, node: ast.AST, depth: int) -> bool:
        if node not in self._refuted and node not in self._assumed:
            self._assumed.add(node)
            if depth > _MAX_DEPTH or not self._follows(node, depth):
                self._refuted.add(node)
        return node not in self._refuted

    def _follows(self, node: ast.AST, depth: int) -> bool:
        kernels, test = self.kernels, functools.partial(self._test, depth=depth + 1)
        match node:
            case ast.Constant():
                return isinstance(node.value, float)
            case ast.BinOp():
                return isinstance(node.op, ast.Div) or test(node.left) or test(node.right)
            case ast.IfExp():
                return all(test(it) or is_none(it) for it in (node.body, node.orelse))
            case ast.UnaryOp(op=ast.USub(), operand=inner) | ast.Subscript(value=inner):
                return test(inner)
            case ast.Attribute(attr="T" | "dtype", value=inner):
                return test(inner)
            case ast.Attribute():
                return self.module.dotted(node) in _TYPES
            case ast.Name(ctx=ast.Load()):
                sources = kernels.flow(node).sources(node)
                return bool(sources) and all(map(test, sources))
            case ast.Name():
                if isinstance(update := self.module.parent[node], ast.AugAssign):
                    return test(update.value) or all(map(test, kernels.flow(node).sources(node)))
                return bool((value := kernels.assigned(node)) and test(value))
            case ast.Call():
                operation = kernels.operation(node)
                if operation in (*CONVERTING, "zeros", "full"):
                    named = [it.value for it in node.keywords if it.arg == "dtype"]
                    return any(map(test, named or node.args[-1:]))
                if operation in REARRANGING or operation in _COMBINING:
                    return any(map(test, self.operands(node)))
                return self.is_arithmetic(node) or self.module.dotted(node.func) == "builtins.float"
        return False
