"""Enough of `triton.language` on NumPy to run the source that random_kernels.py writes."""

import ast
from types import SimpleNamespace

import numpy as np


class Pointer:
    __array_ufunc__ = None

    def __init__(self, array, offset=0):
        self.array, self.offset = array, offset

    def __add__(self, offset):
        return Pointer(self.array, self.offset + offset)


def _active(pointer, mask, values):
    offset, mask, values = np.broadcast_arrays(pointer.offset, mask, values)
    assert ((offset >= 0) & (offset < len(pointer.array)))[mask].all(), "the generator strayed"
    return offset[mask], mask, values


def _load(pointer, mask=True, other=0):
    offsets, mask, other = _active(pointer, mask, other)
    result = other.astype(pointer.array.dtype)
    result[mask] = pointer.array[offsets]
    return result


def _store(pointer, values, mask=True):
    offsets, mask, values = _active(pointer, mask, values)
    pointer.array[offsets] = values[mask]


def _atomic_add(pointer, values, mask=True):
    offsets, mask, values = _active(pointer, mask, values)
    np.add.at(pointer.array, offsets, values[mask])


def _cumsum(x, axis, reverse=False):
    flip = (lambda y: np.flip(y, axis)) if reverse else (lambda y: y)
    return flip(np.cumsum(flip(x), axis, x.dtype))


class _TruncateDivisions(ast.NodeTransformer):
    """Triton rounds a quotient towards zero, as C does."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        name = {ast.Mod: "remainder", ast.FloorDiv: "quotient"}.get(type(node.op))
        return ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], []) if name else node


def run(source, programs, *arguments):
    """Runs the function `kernel` in `source` over a grid of one axis."""
    tl = SimpleNamespace(
        abs=np.abs,
        arange=lambda start, end: np.arange(start, end, dtype=np.int32),
        argmax=np.argmax,
        atomic_add=_atomic_add,
        broadcast_to=np.broadcast_to,
        cast=lambda x, dtype: np.asarray(x).astype(dtype),
        cumsum=_cumsum,
        debug_barrier=lambda: None,
        dot=lambda a, b, input_precision: a @ b,
        float32=np.float32,
        int16=np.int16,
        int32=np.int32,
        int64=np.int64,
        join=lambda a, b: np.stack([a, b], -1),
        load=_load,
        max=np.max,
        maximum=np.maximum,
        min=np.min,
        minimum=np.minimum,
        reshape=np.reshape,
        split=lambda x: (x[..., 0], x[..., 1]),
        store=_store,
        sum=lambda x, axis: np.sum(x, axis, x.dtype),
        trans=np.transpose,
        where=np.where,
        zeros=np.zeros,
    )
    scope = {"tl": tl, "triton": SimpleNamespace(jit=lambda function: function)}
    scope.update(remainder=np.fmod, quotient=lambda x, y: (x - np.fmod(x, y)) // y)
    exec(ast.unparse(_TruncateDivisions().visit(ast.parse(source))), scope)
    arguments = [Pointer(x) if isinstance(x, np.ndarray) else x for x in arguments]
    for program in range(programs):
        tl.program_id = lambda axis, program=program: program
        scope["kernel"](*arguments)
