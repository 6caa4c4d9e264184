"""Walks a kernel's statements and expressions."""

import ast
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..case import BOOL, Case
from ..functions import ASSEMBLY, COMBINERS, HELPERS
from . import operations
from .memory import BlockPointer, Descriptor, Memory
from .values import Illegal, Rules, Value, alike, block, cast, numpy_type, require

_MAX_STEPS = 1500
#: Elements after the last that is written, in which a stray store shows.
_SPARE = 16
_OF_MEMORY = "load", "store", "debug_barrier", "make_tensor_descriptor", "make_block_ptr"

#: An element type and a shape.
Type = tuple[str, tuple[int, ...]]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """Each buffer's contents `before` and `after` the launch."""

    before: dict[str, Any]
    after: dict[str, Any]
    written: list[str]
    #: Those of the expressions that give a block or a scalar.
    types: dict[ast.AST, Type]


class _Return(Exception):
    """Its argument is what is returned."""


def _type(value: Any) -> Any:
    return (value.dtype, value.shape) if isinstance(value, Value) else type(value)


class _Program:
    def __init__(self, case: Case, memory: Memory, number: int, types: dict[ast.AST, Type]) -> None:
        self._memory, self._types, self._steps = memory, types, 0
        memory.start_program(number)
        self._names: dict[str, Any] = {name: name for name in COMBINERS}
        self._names.update({name: memory.pointer(name) for name in case.buffers})
        self._names.update({name: block(value) for name, value in case.scalars.items()})
        for name, each in case.descriptors.items():
            self._names[name] = memory.make_tensor_descriptor(
                self._names[each["buffer"]], each["shape"], each["strides"], each["block"]
            )
        self._functions = {
            **operations.LANGUAGE,
            "program_id": lambda axis: block(number),
            "num_programs": lambda axis: block(case.programs),
            "advance": BlockPointer.advanced,
            "inline_asm_elementwise": self._assemble,
            **{name: getattr(memory, name) for name in _OF_MEMORY},
        }

    def _run_apart(self, body: Sequence[ast.stmt], names: dict[str, Any]) -> Any:
        """Runs the body of a function, and gives what it returns."""
        outer, was_live, self._names = self._names, Rules.is_live, names
        try:
            self.run(body[:-1])
            last = body[-1]
            return (
                self._evaluate(last.value)
                if isinstance(last, ast.Return) and last.value
                else self.run([last])
            )
        except _Return as end:
            return end.args[0]
        finally:
            self._names, Rules.is_live = outer, was_live

    def _call_helper(self, name: str, arguments: Sequence[Any]) -> Any:
        (function,) = ast.parse(HELPERS[name]).body
        assert isinstance(function, ast.FunctionDef)
        names = {x.arg: block(y) for x, y in zip(function.args.args, arguments, strict=True)}
        require(name != "choose" or _type(names["a"]) == _type(names["b"]), "one type to return")
        return self._run_apart(function.body, names)

    def _assemble(self, text: str, _: str, operands: Sequence[Any], dtype: str, *rest: Any) -> Any:
        left, right = (block(each, ASSEMBLY[text][0]) for each in operands)
        require(left.shape == right.shape != (), "blocks of one shape")
        require(left.array.size >= ASSEMBLY[text][2], "whole packs")
        body = ast.parse(f"return {ASSEMBLY[text][3]}").body
        return self._run_apart(body, {"a": left, "b": right})

    def _through_block_pointer(
        self, name: str, pointer: BlockPointer, *stored: Any, **how: Any
    ) -> Any:
        require(
            how.get("boundary_check") == tuple(range(len(pointer.shape))), "checks of each axis"
        )
        pointers, mask = self._memory.tile(pointer, pointer.corner)
        if name == "load":
            require(how.get("padding_option") == "zero", "a value for what is masked")
            return self._memory.load(pointers, mask, 0)
        require(block(stored[0]).shape == pointers.shape, "a whole tile")
        return self._memory.store(pointers, stored[0], mask)

    def _call(self, node: ast.Call, is_used: bool = True) -> Any:
        if isinstance(node.func, ast.Name):
            return self._call_helper(node.func.id, list(map(self._evaluate, node.args)))
        assert isinstance(node.func, ast.Attribute)
        name, owner = node.func.attr, node.func.value
        is_builtin = isinstance(owner, ast.Name) and owner.id == "tl"
        subject = None if is_builtin else self._evaluate(owner)
        arguments = [self._evaluate(each) for each in node.args]
        keywords = {str(each.arg): self._evaluate(each.value) for each in node.keywords}
        if isinstance(subject, Descriptor):
            pointers, mask = self._memory.tile(subject, arguments[0])
            if name == "load":
                return self._memory.load(pointers, mask, 0)
            require(block(arguments[1]).shape == pointers.shape, "a whole tile")
            if name == "atomic_add":
                return self._memory.combine("add", pointers, arguments[1], mask)
            return self._memory.store(pointers, arguments[1], mask)
        if not is_builtin:
            require(name == "to" and isinstance(subject, Value), "a known method")
            return cast(subject, *arguments, **keywords)  # type: ignore[arg-type]
        if name in ("load", "store") and isinstance(arguments[0], BlockPointer):
            return self._through_block_pointer(name, *arguments, **keywords)
        if name.startswith("atomic_"):
            atomic = self._memory.exchange if is_used else self._memory.combine
            return atomic(name.removeprefix("atomic_"), *arguments, **keywords)
        return self._functions[name](*arguments, **keywords)

    def _truth(self, node: ast.expr) -> bool:
        condition = self._evaluate(node)
        require(isinstance(condition, Value) and not condition.shape, "a scalar condition")
        require(block(condition).dtype in (BOOL, "int32"), "a truth value or an integer")
        return bool(condition.array)

    def _compute(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._names[node.id]
            case ast.Attribute():
                return node.attr
            case ast.List() | ast.Tuple():
                return tuple(map(self._evaluate, node.elts))
            case ast.BinOp():
                return operations.binary(node.op, *map(self._evaluate, (node.left, node.right)))
            case ast.Compare(ops=[kind], comparators=[right]):
                return operations.binary(kind, *map(self._evaluate, (node.left, right)))
            case ast.UnaryOp():
                return operations.unary(node.op, self._evaluate(node.operand))
            case ast.Call():
                return self._call(node)
            case ast.IfExp():
                # Both sides are evaluated here, which can only refuse more.
                sides = alike(block(self._evaluate(node.body)), block(self._evaluate(node.orelse)))
                require(sides[0].shape == sides[1].shape, "sides of one shape")
                require("atomic" not in ast.unparse(node), "sides that change nothing")
                return sides[not self._truth(node.test)]
            case ast.Subscript(slice=ast.Tuple(elts=axes)):
                value = block(self._evaluate(node.value))
                index = [slice(None) if isinstance(each, ast.Slice) else None for each in axes]
                require(len(value.shape) == len(index) - index.count(None) > 0, "each axis once")
                return value.holding(value.array[tuple(index)])
        raise Illegal(f"no {type(node).__name__}")

    def _evaluate(self, node: ast.AST) -> Any:
        value = self._compute(node)
        if isinstance(value, Value) and value.is_settled:
            self._types[node] = value.dtype, value.shape
        return value

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple):
            for each, item in zip(target.elts, value, strict=True):
                self._assign(each, item)
        else:
            assert isinstance(target, ast.Name)
            self._names[target.id] = value if isinstance(value, Descriptor) else block(value)

    def _nested(self, body: Sequence[ast.stmt], is_taken: bool = True, **names: Any) -> None:
        """What is defined in a loop or a branch ends with it, and the rest keeps its type."""
        outer, was_live = self._names, Rules.is_live
        self._names, Rules.is_live = {**outer, **names}, was_live and is_taken
        try:
            self.run(body)
        finally:
            inner, self._names, Rules.is_live = self._names, outer, was_live
        require(all(_type(inner[k]) == _type(v) for k, v in outer.items()), "types that stay")
        if is_taken:
            outer.update({name: inner[name] for name in outer})

    def _for(self, node: ast.For) -> None:
        assert isinstance(node.iter, ast.Call) and isinstance(node.target, ast.Name)
        bounds = [self._evaluate(each) for each in node.iter.args]
        is_static = ast.unparse(node.iter.func) == "tl.static_range"
        require(not is_static or all(type(each) is int for each in bounds), "constant bounds")
        require(not any(block(each, "int32").shape for each in bounds), "scalar bounds")
        numbers = [int(block(each).array) for each in bounds]
        counters = range(*numbers) if Rules.is_live else ()
        for counter in counters or [0]:
            value = counter if is_static else block(counter)
            self._nested(node.body, bool(counters), **{node.target.id: value})

    def run(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            self._steps += 1
            require(self._steps < _MAX_STEPS, "a short run")
            match node:
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self._names[name] = self._evaluate(value)
                case ast.Assign(targets=[target]):
                    self._assign(target, self._evaluate(node.value))
                case ast.AugAssign():
                    operands = map(self._evaluate, (node.target, node.value))
                    self._assign(node.target, operations.binary(node.op, *operands))
                case ast.Expr(value=ast.Call() as call):
                    self._call(call, is_used=False)
                case ast.For():
                    self._for(node)
                case ast.While():
                    self._nested(node.body, is_taken=False)
                    while self._truth(node.test) and Rules.is_live:
                        self._nested(node.body)
                case ast.If():
                    is_true = self._truth(node.test)
                    self._nested(node.orelse if is_true else node.body, is_taken=False)
                    self._nested(node.body if is_true else node.orelse)
                case ast.Return() if Rules.is_live:
                    raise _Return(node.value and self._evaluate(node.value))
                case _:
                    require(isinstance(node, ast.Pass | ast.Return), "a known statement")

    def finish(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            try:
                self.run([node])
            except _Return:
                Rules.is_live = False


def run(case: Case, tree: ast.Module | None = None) -> Outcome:
    """Raises `Illegal`, unless the kernel is legal and has exactly one right result."""
    memory = Memory(case)
    types: dict[ast.AST, Type] = {}
    body = (tree or ast.parse(case.body)).body
    try:
        with np.errstate(all="ignore"):
            for number in range(case.programs):
                Rules.is_live = True
                _Program(case, memory, number, types).finish(body)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # As NumPy and Python refuse shapes that do not match, or a name that has no value.
        raise Illegal(f"{type(error).__name__}: {error}") from error
    before, after = {}, {}
    for name, buffer in memory.buffers.items():
        buffer.reach(buffer.length + _SPARE * buffer.is_written)
        before[name] = buffer.before[: buffer.length].astype(numpy_type(buffer.dtype))
        after[name] = buffer.now[: buffer.length].astype(numpy_type(buffer.dtype))
    written = [name for name, buffer in memory.buffers.items() if buffer.is_written]
    return Outcome(before, after, written, types)
