"""Gathers and scatters through descriptors: on cards without them, and at their arrays' edges."""

import itertools
import random
import re

import numpy as np
import pytest
import triton
import triton.language as tl
from cases import BF16, BLACKWELL, E4M3, HOPPER, OUT, RELEASE, Case, Descriptor, same
from triton.backends.compiler import GPUTarget

import triton_graft
from triton_graft import Compilation, GraftWarning, kernel_data

pytestmark = pytest.mark.only_if(RELEASE >= (3, 4), reason="this Triton has no descriptors")

TYPES = [np.float32, np.int8, np.float16, np.uint32, BF16, E4M3]
HEIGHT, STRIDE = 80, 320
_numbers = itertools.count()


@triton.jit
def kernel(out, src, numbers, tiles, FORM: tl.constexpr, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    height, length, column = tl.load(numbers), tl.load(numbers + 1), tl.load(numbers + 2)
    rows = tl.load(numbers + 3 + tl.arange(0, ROWS))
    cells = tl.arange(0, ROWS)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    if FORM == "gather":
        lines = tl.make_tensor_descriptor(src, [height, length], [320, 1], [1, WIDTH])
        tl.store(out + cells, lines.gather(rows, column))
    elif FORM == "scatter":
        lines = tl.make_tensor_descriptor(out, [height, length], [320, 1], [1, WIDTH])
        lines.scatter(tl.load(src + cells), rows, column)
    elif FORM == "host-gather":
        tl.store(out + cells, tiles.gather(rows, column))
    elif FORM == "host-scatter":
        tiles.scatter(tl.load(src + cells), rows, column)
    else:
        tiles.store([0, column], tl.load(src + cells))


def random_case(seed, form, rows=None, widths=(32, 64, 256)):
    """`widths` are in bytes. Rows lie before, within and beyond the array."""
    chance, values = random.Random(seed), np.random.default_rng(seed)
    dtype = np.dtype(TYPES[seed % len(TYPES)])
    granule, width = 16 // dtype.itemsize, chance.choice(widths) // dtype.itemsize
    height = chance.randint(20, 60)
    rows = rows or chance.sample(range(-5, height + 15), chance.choice([8, 32]))
    column = granule * chance.randint(-1, 2)
    length = max(1, column + chance.randint(1, width + granule))
    array = values.integers(-15, 15, (HEIGHT, STRIDE)).astype(dtype)
    tile = values.integers(-15, 15, (len(rows), width)).astype(dtype)
    row, place = np.meshgrid(rows, column + np.arange(width), indexing="ij")
    inside = (row >= 0) & (row < height) & (place >= 0) & (place < length)
    block = [len(rows) if form == "store" else 1, width]
    if "gather" in form:
        source, before, want = array, tile, np.zeros_like(tile)
        if form == "host-gather":
            source = array = array[:height]
            inside = (row >= 0) & (row < height) & (place >= 0)
        want[inside] = array[row[inside], place[inside]]
        tiles = Descriptor(array, block)
    else:
        source, before, want = tile, array, array.copy()
        want[row[inside], place[inside]] = tile[inside]
        tiles = Descriptor(OUT, block, 0, [height, length], [STRIDE, 1])
    numbers = np.int32([height, length, column, *rows])
    inputs = source, numbers, 0 if form in ("gather", "scatter") else tiles
    constants = {"FORM": form, "ROWS": len(rows), "WIDTH": width}
    return Case(form, kernel, want, inputs, constants, initial=before)


@pytest.mark.parametrize(
    "form, arch", [("gather", 90), ("host-gather", 90), ("host-scatter", 90), ("scatter", 120)]
)
def test_a_card_without_the_instruction_moves_row_by_row(form, arch, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    with pytest.warns(GraftWarning, match=f"{form.removeprefix('host-')}ing row by row$"):
        random_case(0, form).compile(GPUTarget("cuda", arch, 32))


@pytest.mark.filterwarnings("ignore:.*unlisted-crash")
@pytest.mark.parametrize("form", ["gather", "scatter"])
@pytest.mark.parametrize("seed", range(len(TYPES)))
def test_rows_one_by_one_on_the_cpu(seed, form, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    remedy = {"names": [f"with descriptors {form}ing row by row"], "stage": "cubin"}
    monkeypatch.setattr(Compilation, "remedy", remedy)
    case = random_case(seed, form)
    assert f"descriptor_{form}" not in case.compile().asm["ttir"]
    assert same(case.run_on_cpu(), case.want)


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore:.*unlisted-crash")
@pytest.mark.parametrize("form", ["gather", "scatter", "host-gather", "host-scatter"])
@pytest.mark.parametrize("seed", range(len(TYPES)))
def test_values_on_the_gpu(seed, form):
    case = random_case(seed, form)
    assert same(case.run_on_gpu(), case.want)


@pytest.mark.parametrize("form", ["scatter", "host-scatter"])
def test_each_of_blackwells_scatters_is_guarded(form):
    compiled = random_case(2, form).compile(BLACKWELL)
    assert {"descriptor-overrun", "descriptor-underrun"} <= kernel_data(compiled, "errata").keys()
    ptx = compiled.asm["ptx"]
    assert 0 < ptx.count("tile::scatter4") == ptx.count("g_by_tma:")
    # The test of offsets alone must not take the place of the one that also reads the rows' length.
    assert ptx.count("g_by_tma:") == ptx.count("g_test, g_a, g_size, g_test")


#: Each four have one before the array, so TMA is never asked.
SCATTERED = [7, -1, 3, 70, 19, 0, 11, -9]
STORE = re.compile(r"(@\S+ cp.async.bulk.tensor.2d)(\S+ \[%\w+, \{%\w+), %\w+\}\], \[(%\w+)\];")


@pytest.fixture
def store_as_scatters():
    """Hopper has no scatter, but can run what `errata` puts in its place."""
    number = next(_numbers)
    before = triton_graft.register(f"scatters{number}", __name__, before=["errata"])
    after = triton_graft.register(f"traps{number}", __name__, after=["errata"])

    @before.edit("ptx")
    def scatter(text, compilation):
        (parameter,) = (it for it in compilation.source.signature.values() if "tensordesc" in it)
        kind, width = re.match(r"tensordesc<\D+(\d+).*,\s*(\d+)", parameter).groups()
        halves = [
            rf"\1.tile::scatter4\2, {str(SCATTERED[at:][:4])[1:-1]}}}], "
            rf"[\3+{at * int(kind) * int(width) // 8}];"
            for at in (0, 4)
        ]
        text, count = STORE.subn("\n".join(halves), text)
        assert count == 1
        return text

    after.edit("ptx")(lambda text, _: re.sub(r"cp\S+scatter4[^;]*", "trap", text))
    yield
    before.disable()
    after.disable()


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(12))
def test_the_warp_scatters_what_tma_cannot(seed, store_as_scatters):
    case = random_case(seed, "store", SCATTERED, widths=(32, 64, 128))
    assert case.compile(HOPPER).asm["ptx"].count("g_by_tma:") == 2
    assert same(case.run_on_gpu(), case.want)
