"""Random matrix products. Their numbers are small integers, so every sum is exact."""

import contextlib
import os
import platform
import random
import warnings
from unittest import mock

import ml_dtypes
import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu

from .case import MODES, scratch_spoiler
from .fence import fenced
from .oracle import WORD

PROCESSORS = [""]
if platform.machine() == "x86_64":
    PROCESSORS += ["", "-amx-bf16", "-avx512bf16,-avx512vnni", "-avx512f", "-avx2"]
TYPES = [np.float32, np.float16, ml_dtypes.float8_e5m2, *[ml_dtypes.bfloat16, np.int8] * 2]
if "amx_model" in os.environ.get("LD_PRELOAD", ""):
    PROCESSORS, TYPES = ["+amx-bf16,+amx-int8"], TYPES[2:]
OPERANDS = ["masked", "masked", "wrapped", "wrapped", "negated", "padded", "diagonal"]
OPERANDS += ["clamped", "gathered", "holed", "shuffled"]
LOOPS = ["forward", "forward", "forward", "backward", "nested", "flipping", "storing"]
DIAGONAL = tl.constexpr(70)
LAUNCHES = 4


@triton.jit
def operand(x, i, d, breadth, k, stride, STYLE: tl.constexpr, ALONG_DEPTH: tl.constexpr):
    """`i` and `d` are a column and a row, or a row and a column."""
    mask = d < k
    if STYLE == "wrapped":
        i %= breadth
    elif STYLE == "clamped":
        i = tl.where(i < breadth, i, 0)
    else:
        mask &= i < breadth
    if STYLE == "holed":
        mask &= i % 5 != 3
    if STYLE == "shuffled":
        d = tl.where(d < k, (d + 7) % k, 0)
    if STYLE == "diagonal":
        mask &= d <= i + DIAGONAL
    if STYLE == "gathered":
        i = tl.where(i < breadth, breadth - 1 - i, 0)
    at = x + (i * stride + d if ALONG_DEPTH else i + d * stride)
    block = tl.load(at, mask, 1.0 if STYLE == "padded" else 0.0)
    return (-block.to(tl.float32)).to(block.dtype) if STYLE == "negated" else block


@triton.jit(
    do_not_specialize=["m", "n", "k", "a_stride", "b_stride"],
    do_not_specialize_on_alignment=["a", "b"],
)
def product(
    a, b, c, trace, m, n, k, a_stride, b_stride,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, LOOP: tl.constexpr, ATOMIC: tl.constexpr,
    A: tl.constexpr, A_ALONG: tl.constexpr, B: tl.constexpr, B_ALONG: tl.constexpr,
    PERSISTENT: tl.constexpr, START: tl.constexpr,
):  # fmt: skip
    down, trips = tl.cdiv(m, BM), tl.cdiv(k, BK)
    tiles = down * tl.cdiv(n, BN)
    for turn in range(tl.cdiv(tiles - tl.program_id(0), tl.num_programs(0)) if PERSISTENT else 1):
        tile = tl.program_id(0) + turn * tl.num_programs(0)
        i = (tile % down * BM + tl.arange(0, BM))[:, None]
        j = (tile // down * BN + tl.arange(0, BN))[None, :]
        total = tl.full([BM, BN], START, c.dtype.element_ty)
        for part in range(3 if LOOP == "nested" else 1):
            for trip in range(part, trips, 3 if LOOP == "nested" else 1):
                d = (trips - 1 - trip if LOOP == "backward" else trip) * BK + tl.arange(0, BK)
                x = operand(a, i, d[None, :], m, k, a_stride, A, A_ALONG)
                y = operand(b, j, d[:, None], n, k, b_stride, B, B_ALONG)
                total = tl.dot(x, y, -total if LOOP == "flipping" else total, out_dtype=total.dtype)
                if LOOP == "storing":
                    tl.store(trace + tile, trip)
        if ATOMIC:
            tl.atomic_add(c + i * n + j, total, (i < m) & (j < n))
        else:
            tl.store(c + i * n + j, total, (i < m) & (j < n))


def _as_loaded(matrix, style, depth):
    """What `operand` makes of all of `matrix`, whose rows are along the depth."""
    k = matrix.shape[1]
    whole = np.pad(matrix, [(0, 0), (0, depth - k)], constant_values=style == "padded")
    if style == "diagonal":
        whole = np.tril(whole, DIAGONAL.value)
    if style == "holed":
        whole[3::5] = 0
    if style == "shuffled":
        whole[:, :k] = np.roll(matrix, -7, 1)
    return {"gathered": whole[::-1], "negated": -whole}.get(style, whole)


class Product:
    """What one seed stands for. It has the interface of a Case."""

    def __init__(self, seed):
        self.seed, self.draw = seed, random.Random(seed)
        pick = self.draw.choice
        self.dtype, self.threads = pick(TYPES), pick([1, 1, 2, 3])
        self.options = {
            "BM": pick([1, 4, 16, 16, 16, 32, 64, 128]),
            "BN": pick([16, 32, 64, 128]),
            "BK": pick([4, 16, 32, 32, 64, 64, 128, 512]),
            "LOOP": pick(LOOPS),
            "START": pick([0, 0, 3]),
            **{side: pick(OPERANDS) for side in "AB"},
            **{name: self.draw.random() < 0.65 for name in ("A_ALONG", "B_ALONG")},
            **{name: self.draw.random() < 0.25 for name in ("ATOMIC", "PERSISTENT")},
            "cpu_features": pick(PROCESSORS),
            **MODES[pick(["optimised"] * 9 + ["checked"])],
        }

    def __str__(self):
        name = np.dtype(self.dtype).name
        return f"product {self.seed} ({name}, {self.threads} threads): {self.options}\n"

    def _choose_size(self, block, most):
        sizes = [self.draw.randint(1, 9), block * self.draw.randint(1, max(most // block, 1))]
        return self.draw.choice([*sizes, self.draw.randint(1, most)])

    def _make_matrix(self, numbers, breadth, k, style):
        limit = 4 if self.dtype != np.int8 else 127 + (style != "negated")
        matrix = numbers.integers(-limit, limit, (breadth, k)).astype(float)
        # A conversion to fp8 saturates.
        if np.dtype(self.dtype).itemsize > 1 and self.draw.random() < 0.2:
            matrix.flat[self.draw.randrange(matrix.size)] = np.inf
        return matrix

    @contextlib.contextmanager
    def _place(self, matrix, is_along_depth):
        """Gives the memory and the stride. A page that faults lies before it or after it."""
        lines = matrix if is_along_depth else matrix.T
        stride = lines.shape[1] + self.draw.choice([0, 0, 4, -lines.shape[1] % 64])
        padded = np.pad(lines, [(0, 0), (0, stride - lines.shape[1])], constant_values=99)
        data = padded.astype(self.dtype).ravel()[: padded.size - stride + lines.shape[1]]
        start = 4096 + self.draw.choice([0, -data.nbytes % WORD])
        contents = np.pad(data.view(np.uint8), (start, 4096 + -(start + data.nbytes) % WORD))
        touched = np.pad(np.ones((len(contents) - 8192) // WORD, bool), 4096 // WORD)
        with fenced(contents, touched, self.draw) as memory:
            yield memory[start:][: data.nbytes].view(self.dtype), stride

    def _predict(self, a, b):
        step = self.options["BK"]
        trips = triton.cdiv(a.shape[1], step)
        a, b = (_as_loaded(x, self.options[side], trips * step) for x, side in [(a, "A"), (b, "B")])
        sign = -1 if self.options["LOOP"] == "flipping" else 1
        signs = np.repeat(sign ** np.arange(trips)[::-1], step)
        return np.einsum("ik,jk", a * signs, b) + self.options["START"] * sign**trips

    def _launch(self, numbers):
        options = self.options
        m, n = self._choose_size(options["BM"], 150), self._choose_size(options["BN"], 200)
        k = self._choose_size(options["BK"], self.draw.choice([200, 2500]))
        a, b = (self._make_matrix(numbers, x, k, options[side]) for x, side in [(m, "A"), (n, "B")])
        c = np.zeros((m, n), np.int32 if self.dtype == np.int8 else np.float32)
        tiles = triton.cdiv(m, options["BM"]) * triton.cdiv(n, options["BN"])
        spoiler, junk = scratch_spoiler()
        spoiler[2 * self.threads, 1, 1](self.draw.choice(junk), np.zeros(4, np.int32))
        with (
            self._place(a, options["A_ALONG"]) as (a_memory, a_stride),
            self._place(b, options["B_ALONG"]) as (b_memory, b_stride),
        ):
            grid = (min(tiles, 3) if options["PERSISTENT"] else tiles,)
            trace = np.zeros(tiles, np.int32)
            product[grid](a_memory, b_memory, c, trace, m, n, k, a_stride, b_stride, **options)
        np.testing.assert_array_equal(c, self._predict(a, b), f"{self}{m=}, {n=}, {k=}")

    def check(self):
        numbers = np.random.default_rng(self.seed)
        with (
            mock.patch.dict(os.environ, OMP_NUM_THREADS=str(self.threads)),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", triton_graft_cpu.OffsetWrapWarning)
            for _ in range(LAUNCHES):
                self._launch(numbers)
