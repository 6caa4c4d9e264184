"""Random stores and atomics through descriptors, at every edge of their arrays."""

import os
import random
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
import triton
from cases import BF16, BLACKWELL, HOPPER, OUT, RELEASE, Case, Descriptor, same

from triton_graft_errata._tile_writes import PLACES, SWIZZLE_BIT, TYPE_BIT

pytestmark = pytest.mark.only_if(RELEASE >= (3, 4), reason="this Triton has no descriptors")

WORDS = [np.int32, np.uint32, np.int64, np.uint64]
UPDATES = {
    "store": (lambda old, new: new, [np.int8, np.float16, np.int16, np.float32, np.float64]),
    "atomic_add": (np.add, [np.int32, np.uint32, np.uint64, np.float16, BF16, np.float32]),
    "atomic_min": (np.minimum, [*WORDS, np.float16, BF16]),
    "atomic_max": (np.maximum, [*WORDS, np.float16, BF16]),
    "atomic_and": (np.bitwise_and, WORDS),
    "atomic_or": (np.bitwise_or, WORDS),
    "atomic_xor": (np.bitwise_xor, WORDS),
}
FORMS = [(name, dtype) for name, (_, dtypes) in UPDATES.items() for dtype in dtypes]
SEEDS = range(int(os.environ.get("ERRATA_TILE_SEEDS", "40")))
MARGIN = 64
KERNEL = """\
import triton
import triton.language as tl


@triton.jit
def kernel(out, src, numbers, tiles):
    {making}
    tiles.{name}([{starts}], tl.reshape(tl.load(src + tl.arange(0, {cells})), {block}))
"""


def random_case(seed, folder, may_be_on_host=True):
    chance, values = random.Random(seed), np.random.default_rng(seed)
    name, dtype = FORMS[seed // 2 % len(FORMS)] if seed % 2 else FORMS[seed // 2 % 5]
    granule, rank = 16 // np.dtype(dtype).itemsize, chance.choice([1, 2, 2, 2, 3, 4, 5])
    block = [chance.choice([1, 8, 16, 512] if rank == 2 else [1, 2, 8]) for _ in range(rank - 1)]
    room = max(1, 2048 // int(np.prod(block)))
    block.append(granule * min(room, chance.choice([1, 2, 4, 8, 16, 64])))
    on_host = may_be_on_host and chance.random() < 0.5
    shape = [chance.randint(1, 2 * size) for size in block]
    starts = [chance.randint(-size // 2, extent - 1) for size, extent in zip(block, shape)]
    starts = starts if chance.random() < 0.5 else [max(start, 0) for start in starts]
    starts[-1] -= starts[-1] % granule
    padded = [extent + 1 for extent in shape[:-1]] + [(shape[-1] // granule + 2) * granule]
    strides = [int(np.prod(padded[dim + 1 :])) for dim in range(rank)]
    if not on_host and chance.random() < 0.1:
        shape[chance.randrange(rank)] = 0

    before = values.integers(-99, 99, np.prod(padded) + 2 * MARGIN).astype(dtype)
    tile, want = values.integers(-99, 99, block).astype(dtype), before.copy()
    cells = tuple(
        slice(max(start, 0), max(min(start + size, extent), start, 0))
        for start, size, extent in zip(starts, block, shape)
    )
    own = tuple(slice(it.start - start, it.stop - start) for it, start in zip(cells, starts))
    array = want[MARGIN:-MARGIN].reshape(padded)
    array[cells] = UPDATES[name][0](array[cells], tile[own])

    loads = [f"tl.load(numbers + {place})" for place in range(3 * rank - 1)] + ["1"]
    at, extents, steps = (", ".join(loads[first:][:rank]) for first in range(0, 3 * rank, rank))
    making = f"tiles = tl.make_tensor_descriptor(out + {MARGIN}, [{extents}], [{steps}], {block})"
    text = {"name": name, "starts": at, "cells": tile.size, "block": block}
    (folder / "kernel.py").write_text(KERNEL.format(making="" if on_host else making, **text))
    kernel = runpy.run_path(folder / "kernel.py")["kernel"]
    tiles = Descriptor(OUT, block, MARGIN, shape, strides) if on_host else 0
    inputs = tile, np.int32([*starts, *shape, *strides]), tiles
    options = {"num_warps": chance.choice([1, 4, 8])}
    return Case(name, kernel, want, inputs, options=options, initial=before)


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_the_expected_values_are_those_of_the_cpu(seed, tmp_path):
    case = random_case(seed, tmp_path, may_be_on_host=False)
    assert same(case.run_on_cpu(), case.want)


# Triton takes the least and the greatest of 16-bit floats only if a GPU is at hand.
@pytest.mark.parametrize("seed", [0, 2, 4, 11, 13, 17, 23, 35, 47, 61, 67])
def test_each_write_is_guarded(seed, tmp_path):
    ptx = random_case(seed, tmp_path).compile(BLACKWELL if seed % 3 == 2 else HOPPER).asm["ptx"]
    assert 0 < ptx.count("async.bulk.tensor") == ptx.count("g_by_tma:")


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(max(len(SEEDS), 2 * len(FORMS))))
def test_values_on_the_gpu(seed, tmp_path):
    case = random_case(seed, tmp_path)
    assert same(case.run_on_gpu(), case.want)


def compile_setting(field, value, arch, folder):
    """The machine code that sets one field of a descriptor."""
    (folder / "set.ptx").write_text(
        f".version 8.7\n.target {arch}\n.address_size 64\n"
        ".visible .entry setting(.param .u64 place) { .reg .b64 map; .reg .b32 size; "
        "ld.param.u64 map, [place]; cvt.u32.u64 size, map; "
        f"tensormap.replace.tile.{field} [map], {value}; }}"
    )
    tools = Path(triton.__file__).parent / "backends/nvidia/bin"
    subprocess.check_call([tools / "ptxas", f"-arch={arch}", "set.ptx", "-o", "set"], cwd=folder)
    return subprocess.check_output([tools / "nvdisasm", "-c", "set"], cwd=folder, text=True)


@pytest.mark.parametrize("arch", ["sm_90a", "sm_100a", "sm_120a"])
@pytest.mark.parametrize(
    "field, value, places, mask",
    [
        ("global_address.global.b1024.b64", "map", {PLACES["base"]}, None),
        ("global_dim.global.b1024.b32", "4, 9", {PLACES["extents"] + 16}, None),
        ("box_dim.global.b1024.b32", "0, size", {PLACES["box"] - 3}, 0xFF000000),
        ("box_dim.global.b1024.b32", "1, size", {PLACES["box"] + 1}, 0xFF),
        (
            "global_stride.global.b1024.b64",
            "3, map",
            {PLACES["strides"] + 12, PLACES["stride_tops"]},
            0xF000,
        ),
        ("elemtype.global.b1024.b32", "10", {PLACES["flags"]}, 10 << TYPE_BIT),
        ("swizzle_mode.global.b1024.b32", "2", {PLACES["flags"]}, 2 << SWIZZLE_BIT),
    ],
)
def test_the_fields_are_where_ptxas_puts_them(arch, field, value, places, mask, tmp_path):
    code = compile_setting(field, value, arch, tmp_path)
    stores = re.findall(r"STG\S* \S*\[R\d+\.64(?:\+(0x\w+))?\]", code)
    assert {int(place or "0", 16) for place in stores} == places
    assert mask is None or f" {mask:#x}," in code
