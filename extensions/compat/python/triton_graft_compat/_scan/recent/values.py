"""What a kernel's text shows of the type and rank of its expressions."""

import ast
import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import triton.language as tl

from ..._break import TL
from ..module import Module

MAX_DEPTH = 64
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a / b if b else None,
    ast.Pow: lambda a, b: a**b if 0.1 <= a <= 16 and abs(b) <= 128 else None,
}


@dataclasses.dataclass(frozen=True)
class Value:
    dtype: Any = None
    #: Whether its type is that of an argument's data, which may be narrow.
    is_loaded: bool = False
    rank: int | None = None
    #: For a pointer, the type that it points to, or True.
    points_to: Any = None
    is_constant: bool = False
    number: float | None = None

    @property
    def is_wide(self) -> bool:
        return self.dtype in (tl.float32, tl.float64)


UNKNOWN, CONSTANT = Value(), Value(rank=0, is_constant=True)


def language_name(module: Module, node: ast.AST) -> str | None:
    """`f` for `tl.f`, `tl.math.f` and the like."""
    home, _, leaf = (module.dotted(node) or "").rpartition(".")
    return leaf if home in (TL, f"{TL}.core", f"{TL}.math", f"{TL}.standard") else None


def called(module: Module, call: ast.Call) -> tuple[str | None, list[ast.expr]]:
    """The function of `tl` that is called, and its positional arguments. A method counts too."""
    if isinstance(call.func, ast.Attribute) and module.dotted(call.func) is None:
        return call.func.attr, [call.func.value, *call.args]
    return language_name(module, call.func), call.args


def argument(call: ast.Call, args: list[ast.expr], position: int, name: str) -> ast.expr | None:
    given = [it.value for it in call.keywords if it.arg == name] + args[position : position + 1]
    return given[0] if given else None


def is_constexpr(node: ast.arg | ast.AnnAssign) -> bool:
    return node.annotation is not None and "constexpr" in ast.unparse(node.annotation)


def _is_narrow(value: Value) -> bool:
    return value.dtype is not None and value.dtype.primitive_bitwidth < 32


def _joined(a: Value, b: Value) -> Value:
    rank = None if a.rank is None or b.rank is None else max(a.rank, b.rank)
    if a.is_constant and b.is_constant:
        return CONSTANT
    if b.points_to or a.is_constant or (b.is_wide and not a.is_wide):
        a, b = b, a
    is_integer = a.dtype is not None and a.dtype.is_int()
    # A constant whose value the text does not show may be a float.
    may_be_float = isinstance(b.number, float) or (b.number is None and _is_narrow(a))
    widens = is_integer and (may_be_float or a.dtype == tl.int1)
    if (
        a.points_to
        or a.is_wide
        or (b.is_constant and not widens)
        or (a.dtype is not None and a.dtype == b.dtype)
    ):
        return dataclasses.replace(a, rank=rank)
    return Value(is_loaded=a.is_loaded and b.is_loaded, rank=rank)


class Values:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._known: dict[ast.AST, Value] = {}
        self._depth = 0

    def of(self, node: ast.AST | None) -> Value:
        if node is None or self._depth == MAX_DEPTH:
            return UNKNOWN
        if node not in self._known:
            self._depth += 1
            self._known[node] = self._infer(node)
            self._depth -= 1
        return self._known[node]

    def _infer(self, node: ast.AST) -> Value:
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            return dataclasses.replace(CONSTANT, number=node.value)
        if isinstance(node, ast.Name):
            return self._variable(node)
        if isinstance(node, ast.UnaryOp):
            value = self.of(node.operand)
            number = -value.number if value.number and isinstance(node.op, ast.USub) else None
            return dataclasses.replace(value, number=number)
        if isinstance(node, ast.BinOp):
            a, b = self.of(node.left), self.of(node.right)
            if a.number is not None and b.number is not None and type(node.op) in _ARITHMETIC:
                if max(abs(a.number), abs(b.number)) < 1e60:
                    number = _ARITHMETIC[type(node.op)](a.number, b.number)
                    return dataclasses.replace(CONSTANT, number=number)
            joined = _joined(a, b)
            keeps_type = (
                joined.is_wide or joined.is_constant or not isinstance(node.op, ast.Div | ast.Mod)
            )
            return joined if keeps_type else Value(rank=joined.rank)
        if isinstance(node, ast.Compare):
            return Value(
                tl.int1, rank=_joined(self.of(node.left), self.of(node.comparators[0])).rank
            )
        if isinstance(node, ast.Subscript):
            value, indices = self.of(node.value), getattr(node.slice, "elts", [node.slice])
            added = sum(isinstance(it, ast.Constant) and it.value is None for it in indices)
            if value.is_constant or added + sum(isinstance(it, ast.Slice) for it in indices) < len(
                indices
            ):
                return UNKNOWN
            return dataclasses.replace(
                value, rank=None if value.rank is None else value.rank + added
            )
        return self._call(node) if isinstance(node, ast.Call) else UNKNOWN

    def _typed(self, node: ast.expr | None, rank: int | None) -> Value:
        """A value of the type that `node` spells."""
        if isinstance(node, ast.Call) and language_name(self.module, node.func) == "pointer_type":
            return Value(
                rank=rank, points_to=self._typed(next(iter(node.args), None), 0).dtype or True
            )
        dtype = vars(tl).get(node and language_name(self.module, node) or "")
        is_loaded = getattr(node, "attr", None) == "element_ty"
        is_number = type(dtype) is tl.dtype and (dtype.is_int() or dtype.is_floating())
        return Value(dtype if is_number else None, is_loaded, rank)

    def _call(self, call: ast.Call) -> Value:
        name, args = called(self.module, call)
        first = self.of(args[0]) if args else UNKNOWN
        if self.module.dotted(call.func) in ("builtins.min", "builtins.max") or name == "cdiv":
            return CONSTANT if args and all(self.of(it).is_constant for it in args) else UNKNOWN
        if name in ("to", "cast"):
            return self._typed(argument(call, args, 1, "dtype"), first.rank)
        if name in ("zeros", "full") and args:
            sizes = args[0].elts if isinstance(args[0], ast.List | ast.Tuple) else None
            is_known = sizes is not None and not any(isinstance(it, ast.Starred) for it in sizes)
            rank = len(sizes or ()) if is_known else None
            return self._typed(argument(call, args, 1 + (name == "full"), "dtype"), rank)
        if name == "load" and self.module.dotted(call.func):
            dtype = first.points_to if isinstance(first.points_to, tl.dtype) else None
            return Value(
                dtype,
                dtype is None,
                first.rank if len(args) + len(call.keywords) == 1 else first.rank or None,
            )
        if name in ("arange", "program_id", "num_programs"):
            return Value(tl.int32, rank=int(name == "arange"))
        if name == "where" and len(args) == 3:
            value = _joined(self.of(args[1]), self.of(args[2]))
            return UNKNOWN if value.is_constant else dataclasses.replace(value, rank=None)
        if name in ("abs", "reshape", "trans", "join") and not first.is_constant:
            return dataclasses.replace(first, rank=None)
        return UNKNOWN

    def _variable(self, name: ast.Name) -> Value:
        module = self.module
        if not module.in_kernel(name) or module.owner(name.id, name) is not module.scope[name]:
            return UNKNOWN
        place = name.lineno, name.col_offset
        around = set(module.lineage(name))
        statements = (
            it if isinstance(it, ast.arg) else module.parent[it]
            for it in module.bound(name.id, name)
        )
        earlier = [
            it
            for it in statements
            if it not in around or isinstance(it, ast.For)
            if (getattr(it, "lineno", 0), getattr(it, "col_offset", 0)) < place
        ]
        last = max(
            earlier,
            key=lambda it: (getattr(it, "lineno", 0), getattr(it, "col_offset", 0)),
            default=None,
        )
        if isinstance(last, ast.arg):
            return self._parameter(last)
        # What was assigned in a branch that does not hold the use may not be what it reads.
        if not isinstance(last, ast.Assign | ast.AnnAssign) or not self._reaches(last, around):
            return UNKNOWN
        value = self.of(last.value)
        if value.is_constant and not (isinstance(last, ast.AnnAssign) and is_constexpr(last)):
            return Value(rank=0)
        return value

    def _reaches(self, statement: ast.stmt, around: set[ast.AST]) -> bool:
        holder = self.module.parent[statement]
        blocks = (getattr(holder, it, []) for it in ("body", "orelse"))
        return any(statement in it and not around.isdisjoint(it) for it in blocks)

    def _parameter(self, parameter: ast.arg) -> Value:
        if is_constexpr(parameter):
            return CONSTANT
        # A function that kernels call may be given tensors.
        function: Any = self.module.parent[self.module.parent[parameter]]
        uses = [self.module.parent[it] for it in self.module.reads(function.name, function)]
        is_launched = bool(uses) and all(isinstance(it, ast.Subscript) for it in uses)
        return Value(rank=0) if is_launched else UNKNOWN
