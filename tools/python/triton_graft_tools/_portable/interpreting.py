"""Runs a kernel as the Python that it is, on Triton's interpreter. It patches Triton for good.

Where Triton means something else than Python on purpose, it follows Triton: a loop's counter is
a tensor, and `and`, `or`, `not`, `min` and `max` of tensors are elementwise.
"""

import ast
import builtins
import functools
import itertools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from .interpreter_limits import Untrusted, enforce


def _scalar(value: Any, kind: Any) -> Any:
    if kind.is_bf16():
        raise Untrusted("a scalar of bfloat16")
    data = np.array([value]).astype(interpreter._get_np_dtype(kind))
    return tl.tensor(interpreter.TensorHandle(data, kind), kind)


def _tensor(value: Any) -> Any:
    """What an assignment makes of a value."""
    if isinstance(value, tuple):
        items = list(map(_tensor, value))
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    plain = value.value if isinstance(value, tl.constexpr) else value
    return tl.core.to_tensor(plain) if isinstance(plain, (int, float)) else value


def _range(arg1: Any, arg2: Any = None, step: Any = None, *_: Any, **__: Any) -> Iterator[Any]:
    given = *((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step
    bounds = list(map(_tensor, given))
    kind = (bounds[0] + bounds[1] + bounds[2]).dtype
    return (_scalar(each, kind) for each in builtins.range(*bounds))


def _connect(is_and: bool, *operands: Callable[[], Any]) -> Any:
    tensors = []
    for operand in operands:
        if isinstance(value := operand(), tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    connect = tl.tensor.logical_and if is_and else tl.tensor.logical_or
    return functools.reduce(connect, tensors) if tensors else value


def _truth(value: Any) -> bool:
    return bool(value.handle.data.item() if isinstance(value, tl.tensor) else value)


def _negation(value: Any) -> Any:
    return value == 0 if isinstance(value, tl.tensor) else not value


def _extreme(plain: Any, name: str) -> Callable[..., Any]:
    def extreme(*values: Any, **options: Any) -> Any:
        if any(isinstance(each, tl.tensor) for each in values):
            return functools.reduce(functools.partial(getattr(tl, name), **options), values)
        return plain(*values)

    return extreme


def _library_function(name: str) -> Callable[..., Any]:
    """The interpreter has none of libdevice, whose declarations would give None."""

    def call(value: Any, *others: Any) -> Any:
        if name not in _LIBRARY or others or value.dtype not in (tl.float32, tl.float64):
            raise Untrusted(f"libdevice's {name}")
        handle = interpreter.TensorHandle(_LIBRARY[name](value.handle.data), value.dtype)
        return tl.tensor(handle, value.type)

    return call


def _interpretable(value: Any) -> Any:
    """What stands for one of a kernel's globals."""
    if isinstance(value, types.ModuleType) and value.__name__.endswith(".libdevice"):
        return types.SimpleNamespace(**{name: _library_function(name) for name in vars(value)})
    if isinstance(value, types.FunctionType) and str(value.__module__).endswith(".libdevice"):
        return _library_function(value.__name__)
    return value


_LIBRARY: dict[str, Callable[[Any], Any]] = {
    **{
        it: getattr(np, it)
        for it in ("exp", "exp2", "expm1", "log", "log2", "log1p", "sqrt", "tanh")
    },
    "rsqrt": lambda data: 1 / np.sqrt(data),
}
_NAMES = {
    "range": _range,
    "min": _extreme(min, "minimum"),
    "max": _extreme(max, "maximum"),
    "graft_connect": _connect,
    "graft_negation": _negation,
    "graft_tensor": _tensor,
    "graft_truth": _truth,
}


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.value, ast.Tuple) or isinstance(node.targets[0], ast.Tuple):
            node.value = _call("graft_tensor", node.value)
        return node

    def _visit_choice(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        node.test = _call("graft_truth", node.test)
        return node

    visit_If = visit_IfExp = visit_While = _visit_choice

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call("graft_negation", node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1:
            raise Untrusted("a chain of comparisons")
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        nothing = ast.arguments([], [], None, [], [], None, [])
        operands = (ast.Lambda(nothing, each) for each in node.values)
        return _call("graft_connect", ast.Constant(isinstance(node.op, ast.And)), *operands)


@functools.cache
def _as_python(function: Any, source: str) -> Callable[..., Any]:
    tree = ast.parse(source)
    definition: Any = tree.body[0]
    definition.returns = None
    for argument in ast.walk(definition.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    scope = {**_NAMES, **{k: _interpretable(v) for k, v in function.__globals__.items()}}
    code = compile(ast.fix_missing_locations(_Rewriter().visit(tree)), "<kernel>", "exec")
    defined: dict[str, Any] = {}
    exec(code, scope, defined)
    return defined[definition.name]


def _call_as_python(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _as_python(function.fn, function.src)(*args, **kwargs)


def _transposed(tensor: Any) -> Any:
    if len(tensor.shape) != 2:
        raise Untrusted("`.T` of a block that is no matrix")
    return tl.permute(tensor, (1, 0))


def _with_python_combiner(stock: Callable[..., Any]) -> Callable[..., Any]:
    def scan(operation: Any, operands: Any) -> Any:
        operation.combine_fn = types.SimpleNamespace(fn=operation.combine_fn)
        return stock(operation, operands)

    return scan


def _take_over_language() -> None:
    # It patches the modules that it finds among a function's globals.
    interpreter._patch_lang(types.SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    tl.range = tl.core.range = _range
    tl.tensor.__index__ = lambda self: int(self.handle.data.item())
    # Triton's own Python asks for a tensor's truth to learn whether there is one.
    tl.tensor.__bool__, tl.tensor.T = lambda self: True, property(_transposed)
    tl.condition = lambda condition, **_: condition
    interpreter.ScanOps.generic_scan = _with_python_combiner(interpreter.ScanOps.generic_scan)
    JITFunction.__call__ = _call_as_python
    # Some are methods of a tensor.
    JITFunction.__get__ = lambda self, owner, _=None: (
        functools.partial(self, owner) if isinstance(owner, tl.tensor) else self
    )


def _type_named(name: str) -> Any:
    if name in ("i1", "u1"):
        return tl.int1
    return tl.dtype({"i": "int", "u": "uint"}.get(name[0], name[0]) + name[1:])


def _pointer(value: Any, element: str) -> Any:
    kind = tl.pointer_type(_type_named(element))
    data = np.array([value.ctypes.data if isinstance(value, np.ndarray) else 0], np.uint64)
    return tl.tensor(interpreter.TensorHandle(data, kind), kind)


def _argument(source: Any, path: tuple[int, ...], kind: Any, value: Any) -> Any:
    if path in source.constants or kind == "constexpr":
        return source.constants.get(path)
    if isinstance(kind, tuple):
        items = [_argument(source, (*path, i), *each) for i, each in enumerate(zip(kind, value))]
        return type(kind)(*items) if hasattr(kind, "_fields") else tuple(items)
    if kind.startswith("*"):
        return _pointer(value, kind.lstrip("*k"))
    if kind.startswith("tensordesc"):
        vars(value)["base"] = _pointer(value.base, kind.partition("<")[2].partition("[")[0])
        return interpreter._implicit_cvt(value)
    return _scalar(value, _type_named(kind))


def run(source: Any, grid: Sequence[int], values: Sequence[Any], most_operations: int) -> None:
    """`values` are what a `HostMemory` gives. Raises `Untrusted`, or whatever the Python does."""
    _take_over_language()
    enforce(most_operations)
    kinds = enumerate(zip(source.signature.values(), values))
    arguments = [_argument(source, (index,), *each) for index, each in kinds]
    interpreter.interpreter_builder.set_grid_dim(*grid)
    with np.errstate(all="ignore"):
        for z, y, x in itertools.product(*map(range, reversed(grid))):
            interpreter.interpreter_builder.set_grid_idx(x, y, z)
            source.fn(**dict(zip(source.signature, arguments)))
