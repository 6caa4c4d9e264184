"""Runs a kernel's source as plain Python, with enough of `triton.language` on NumPy.

Nothing here comes from Triton, so a fault of its front end shows as well.
"""

import functools
import itertools
import operator
from types import SimpleNamespace

import ml_dtypes
import numpy as np

TYPES = {
    name: np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
    for name in (
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
        *("bfloat16", "float16", "float32", "float64"),
    )
}
#: Accesses are noted for each word of this many bytes.
WORD = 8


class UnspecifiedError(Exception):
    """The kernel has no one right result for these inputs."""


def float_to_integer(x, dtype):
    """What an NVIDIA GPU gives: it saturates to 16 bits or more, and keeps the low ones."""
    bits = max(16, 8 * dtype.itemsize)
    limits = np.iinfo(f"{dtype.kind}{bits // 8}")
    wide = x.astype(np.float64)
    fits = (wide > limits.min) & (wide < limits.max)
    result = np.where(fits, wide, 0).astype(limits.dtype)
    result[wide >= limits.max], result[wide <= limits.min] = limits.max, limits.min
    if bits == 64 or x.dtype.itemsize == 8:
        result[np.isnan(wide)] = np.array(1 << bits - 1, np.uint64).astype(limits.dtype)
    return result.astype(dtype)


class Tensor:
    """A block or a scalar. Pointers are offsets in a Memory, and have a `pointee`."""

    def __init__(self, data, pointee=None):
        self.data, self.pointee = np.asarray(data), pointee

    @property
    def dtype(self):
        return self.data.dtype if self.pointee is None else SimpleNamespace(pointee=self.pointee)

    def like(self, data):
        return Tensor(data, self.pointee)

    def to(self, dtype):
        if not isinstance(dtype, np.dtype):
            return Tensor(self.data, dtype.pointee)
        if self.data.dtype.kind not in "biu" and dtype.kind in "iu":
            return Tensor(float_to_integer(self.data, dtype))
        return Tensor(self.data.astype(dtype))

    def __add__(self, other):
        if self.pointee is None:
            return _binary(operator.add)(self, other)
        return self.like(self.data + _tensor(other).data.astype(np.int64) * self.pointee.itemsize)

    def __getitem__(self, key):
        return self.like(self.data[key])

    def __bool__(self):
        return bool(self.data)

    def __index__(self):
        return int(self.data)

    def __neg__(self):
        return Tensor(-self.data)

    def __invert__(self):
        return Tensor(~self.data)


def _tensor(x, beside=None):
    """A literal takes the type of the tensor beside it."""
    if isinstance(x, Tensor):
        return x
    alone = np.int32 if isinstance(x, int) else np.float32
    return Tensor(np.array(x).astype(beside.dtype if isinstance(beside, Tensor) else alone))


def _binary(function):
    return lambda x, y: Tensor(function(_tensor(x, y).data, _tensor(y, x).data))


def _remainder(x, y):
    """As in C. The CPU back end divides by one in place of zero."""
    return np.fmod(x, y + (y == 0))


def _quotient(x, y):
    return (x - _remainder(x, y)) // (y + (y == 0))


for _name, _function in {
    **{name: getattr(operator, f"__{name}__") for name in ("sub", "mul", "and", "or", "xor")},
    **{"lshift": np.left_shift, "rshift": np.right_shift, "mod": _remainder, "floordiv": _quotient},
}.items():
    setattr(Tensor, f"__{_name}__", _binary(_function))
    setattr(Tensor, f"__r{_name}__", _binary(lambda y, x, function=_function: function(x, y)))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Tensor, f"__{_name}__", _binary(getattr(operator, _name)))
Tensor.__radd__ = Tensor.__add__


class Memory:
    """The bytes of all of a kernel's tensors, and what the kernel did with them."""

    def __init__(self, contents):
        self.bytes = contents.copy()
        self.touched = np.zeros(len(contents) // WORD, bool)
        #: The first bytes of elements to which one store gave several values.
        self.unknown = np.zeros(len(contents), bool)
        self.loaded = self.stored = 0

    def _select(self, pointer, mask, values):
        mask = True if mask is None else mask.data
        values = _tensor(values).to(pointer.pointee).data
        mask, values = (np.broadcast_to(x, pointer.data.shape) for x in (mask, values))
        addresses = pointer.data[mask]
        self.touched[addresses // WORD] = True
        return addresses, mask, values

    def load(self, pointer, mask=None, other=0):
        addresses, mask, other = self._select(pointer, mask, other)
        if self.unknown[addresses].any():
            raise UnspecifiedError
        result = other.copy()
        result[mask] = self.bytes.view(pointer.pointee)[addresses // result.itemsize]
        self.loaded += addresses.size * result.itemsize
        return Tensor(result)

    def store(self, pointer, values, mask=None):
        addresses, mask, values = self._select(pointer, mask, values)
        elements, places = self.bytes.view(pointer.pointee), addresses // values.itemsize
        elements[places] = values = values[mask]
        self.unknown[addresses] = False
        lost = elements[places]
        self.unknown[addresses[(lost != values) & ((lost == lost) | (values == values))]] = True
        self.stored += values.nbytes

    def update(self, function, pointer, values, mask=None):
        """The old values are right only if no two lanes or programs share an address."""
        old = self.load(pointer, mask)
        addresses, mask, values = self._select(pointer, mask, values)
        function.at(self.bytes.view(pointer.pointee), addresses // values.itemsize, values[mask])
        self.stored += addresses.size * values.itemsize
        return old


def _on_data(function):
    """Lifts a NumPy function, whose result has the kind of element of its first block."""

    def lifted(*arguments, **options):
        first = next(x for x in arguments if isinstance(x, Tensor))
        plain = (x.data if isinstance(x, Tensor) else x for x in arguments)
        return first.like(function(*plain, **options))

    return lifted


def _reduction(function):
    return _on_data(lambda x, axis: function.reduce(x, axis, x.dtype))


def _cumsum(x, axis, reverse=False):
    flip = (lambda y: np.flip(y, axis)) if reverse else (lambda y: y)
    return flip(np.cumsum(flip(x), axis, x.dtype))


def _dot(a, b, total=None):
    dtype = np.int32 if a.dtype == np.int8 else np.float32
    return a.astype(dtype) @ b.astype(dtype) + (0 if total is None else total)


def _where(condition, x, y):
    x, y = _tensor(x, y), _tensor(y, x)
    return x.like(np.where(condition.data, x.data, y.data))


def _window(x, start, size, axis):
    start = np.clip(start, 0, x.shape[axis] - size)
    return (slice(None),) * axis + (slice(start, start + size),)


def _update(x, part, start, axis):
    x = x.copy()
    x[_window(x, start, part.shape[axis], axis)] = part
    return x


def _pad(x, before, after, axis):
    return np.pad(x, [(before, after) if each == axis else (0, 0) for each in range(x.ndim)])


_LANGUAGE = {
    **TYPES,
    "abs": _on_data(np.abs),
    "arange": lambda start, end: Tensor(np.arange(start, end, dtype=np.int32)),
    "argmax": _on_data(lambda x, axis: np.argmax(x, axis).astype(np.int32)),
    "broadcast_to": _on_data(np.broadcast_to),
    "cast": lambda x, dtype: _tensor(x).to(dtype),
    "cumsum": _on_data(_cumsum),
    "debug_barrier": lambda: None,
    "dot": _on_data(_dot),
    "full": lambda shape, value, dtype: Tensor(np.full(shape, _tensor(value).to(dtype).data)),
    "gather": _on_data(np.take_along_axis),
    "histogram": _on_data(lambda x, bins: np.bincount(x, minlength=bins).astype(np.int32)),
    "join": _on_data(lambda x, y: np.stack([x, y], -1)),
    "max": _reduction(np.maximum),
    "maximum": _binary(np.fmax),
    "min": _reduction(np.minimum),
    "minimum": _binary(np.fmin),
    "permute": _on_data(np.transpose),
    "reshape": _on_data(np.reshape),
    "split": lambda x: (x[..., 0], x[..., 1]),
    "sum": _reduction(np.add),
    "where": _where,
}
_TILE = SimpleNamespace(
    concat=lambda parts, axis: parts[0].like(np.concatenate([x.data for x in parts], axis)),
    pad=_on_data(_pad),
    roll=_on_data(np.roll),
    slice=_on_data(lambda x, *where: x[_window(x, *where)]),
    update=_on_data(_update),
)
_ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum, "xor": np.bitwise_xor}
_ATOMICS |= {"and": np.bitwise_and, "or": np.bitwise_or}


def run(source, grid, memory, arguments):
    """Runs the function `kernel` in `source`, one program after another."""
    tl = SimpleNamespace(**_LANGUAGE, load=memory.load, store=memory.store)
    for name, function in _ATOMICS.items():
        setattr(tl, f"atomic_{name}", functools.partial(memory.update, function))
    tl.num_programs = lambda axis: _tensor(grid[axis])
    scope = {"tl": tl, "tile": _TILE, "range": lambda *limits: map(_tensor, range(*limits))}
    exec(source, scope)
    with np.errstate(all="ignore"):
        for program in itertools.product(*map(range, grid)):
            tl.program_id = lambda axis, program=program: _tensor(program[axis])
            scope["kernel"](*arguments)
