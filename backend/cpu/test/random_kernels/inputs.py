"""One launch's arguments, and what the oracle makes of them."""

import functools

import numpy as np

from . import oracle
from .accesses import ID_LIMIT
from .indices import SCALARS
from .source import REGION

GRIDS = [(1, 1), (2, 1), (3, 1), (3, 1), (2, 2), (1, 3), (3, 2)]
#: Where `alias` starts in `out`; None if they are apart.
SHIFTS = [None, None, 0, 0, 0, 1, -1, 3, 8, -16, 64, -100]
PADDING = 128


@functools.cache
def _noise():
    return np.random.default_rng(0).integers(0, 2**31, 2**18, np.int32)


@functools.cache
def _contents(tensor, dtype):
    if tensor == "wild":
        edges = [0.5, 1, 127, 128, 200, 256, 300, 2**15, 40000, 2**16, 2**31, 2**32, 2**63, 2**64]
        edges = np.array([*edges, np.inf, np.nan], np.float64)
        with np.errstate(over="ignore"):
            return np.append(edges, -edges).astype(dtype)[_noise() % (2 * len(edges))]
    if tensor == "own":
        return (_noise() / 7).astype(dtype)
    return (_noise() % ID_LIMIT - 100 * (tensor != "ids")).astype(dtype)


class Inputs:
    """All tensors lie in one array of bytes, so that a stray store shows too."""

    def __init__(self, random, types, used):
        self.grid, self.shift = random.choice(GRIDS), random.choice(SHIFTS)
        self.scalars = {f"{tensor}_stride": count for tensor, count in used.items()}
        self.scalars |= {name: random.choice(values) for name, values in SCALARS.items()}
        programs = self.grid[0] * self.grid[1]
        #: The first byte, the end and the type of each tensor.
        self.places, parts, start = {}, [], 0
        for tensor, name in types.items():
            dtype = oracle.TYPES[name]
            count = used.get(tensor, REGION)
            count = count if tensor in ("x", "ids", "wild", "sums") else programs * count
            padded = (count // PADDING + 3) * PADDING
            first = random.randrange(1000)
            parts.append(np.resize(_contents(tensor, dtype)[first : first + padded], padded))
            middle = start + PADDING * dtype.itemsize
            if tensor == "alias" and self.shift is not None:
                middle = self.places["out"][0] + self.shift * dtype.itemsize
            self.places[tensor] = middle, middle + count * dtype.itemsize, dtype
            start += parts[-1].nbytes
        self.bytes = np.concatenate([part.view(np.uint8) for part in parts])

    def __str__(self):
        return f"grid {self.grid}, alias at {self.shift}, {self.scalars}"

    def tensors(self, memory):
        return {
            name: memory[start:end].view(dtype) for name, (start, end, dtype) in self.places.items()
        }

    def predict(self, source):
        memory = oracle.Memory(self.bytes)
        pointers = [oracle.Tensor(np.int64(at), dtype) for at, _, dtype in self.places.values()]
        scalars = [
            oracle.Tensor(np.array(value, np.int64 if name == "huge" else np.int32))
            for name, value in self.scalars.items()
        ]
        oracle.run(source, self.grid, memory, pointers + scalars)
        return memory

    def compare(self, got, expected):
        """Raises an AssertionError if the bytes `got` are not what the Memory `expected` has."""
        if np.array_equal(got, expected.bytes):
            return
        got, wanted = got.copy(), self.tensors(expected.bytes)
        for name, actual in self.tensors(got).items():
            start, end, dtype = self.places[name]
            with np.errstate(invalid="ignore"):
                both_nan = (actual != actual) & (wanted[name] != wanted[name])
                is_free = expected.unknown[start : end : dtype.itemsize] | both_nan
                wrong = np.flatnonzero((actual != wanted[name]) & ~is_free)
            assert not wrong.size, (
                f"{wrong.size} elements of `{name}` are wrong: at {wrong[:6]} it has "
                f"{actual[wrong[:6]]}, not {wanted[name][wrong[:6]]}"
            )
            actual[:] = wanted[name]
        assert np.array_equal(got, expected.bytes), "bytes between the tensors have changed"
