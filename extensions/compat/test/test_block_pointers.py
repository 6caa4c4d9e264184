"""The same expectations hold for Triton's own block pointers and for ours."""

import numpy as np
import pytest
import triton
import triton.language as tl

from triton_graft import Patch
from triton_graft_compat._shims import block_pointers

NATIVE = hasattr(tl, "advance")
COMPARABLE = NATIVE and hasattr(triton, "knobs")


@pytest.fixture(autouse=True, params=["installed", "ours"][: 1 + COMPARABLE])
def implementation(request, monkeypatch, tmp_path):
    if request.param == "ours":
        patch = Patch()
        request.addfinalizer(patch.undo)
        block_pointers.replace(patch)
        monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
        for kernel in (window, walk, matmul, describe, add_flags):
            getattr(kernel, "device_caches", {}).clear()


@triton.jit
def window(x, out, rows, columns, top, left, PADDING: tl.constexpr):
    source = tl.make_block_ptr(x, (rows, columns), (columns, 1), (top, left), (8, 16), (1, 0))
    tile = tl.load(source, boundary_check=(0, 1), padding_option=PADDING)
    target = tl.make_block_ptr(out, [7, 13], [16, 1], [0, 0], [8, 16], [1, 0])
    tl.store(target, tile.to(target.dtype.element_ty), boundary_check=(0, 1))


@pytest.mark.parametrize("dtype, padding", [(np.float32, "nan"), (np.int8, "zero")])
def test_windows_over_every_edge(device, dtype, padding):
    random = np.random.default_rng(0)
    for _ in range(12 if device.executes else 1):
        rows, columns, top, left = (int(it) for it in random.choice([3, 5, 9, 11, 21], 4))
        top, left = top - 8, left - 8
        x = random.integers(1, 99, (rows, columns)).astype(dtype)
        out = device.put(np.full((8, 16), -1, dtype))
        window[(1,)](device.put(x), out, rows, columns, top, left, padding)
        padded = np.pad(x, 32, constant_values=np.nan if padding == "nan" else 0)
        expected = np.full((8, 16), -1, dtype)
        expected[:7, :13] = padded[32 + top : 39 + top, 32 + left : 45 + left]
        device.expect(out, expected)


@triton.jit
def step(pointer, far):
    if far:
        pointer = pointer.advance((8,))
    else:
        pointer = tl.advance(pointer, [4])
    return pointer


@triton.jit
def walk(x, out, size, steps):
    pointer = tl.make_block_ptr(x, (size,), (1,), (0,), (4,), (0,))
    total = tl.zeros((4,), tl.int32)
    for i in range(steps):
        total += tl.load(pointer, boundary_check=(0,), padding_option="zero")
        pointer = step(pointer, i % 2 == 1)
    while steps > 3:
        pointer = tl.advance(pointer, (-12,))
        steps -= 1
    tl.store(out + tl.arange(0, 4), total + 100 * tl.load(pointer))


@pytest.mark.only_if(
    hasattr(triton, "knobs"), reason="Triton 3.3's own block pointers cannot compile this"
)
@pytest.mark.parametrize("implementation", ["ours" if NATIVE else "installed"], indirect=True)
def test_carried_through_loops_branches_and_calls(device):
    x, out = np.arange(26, dtype=np.int32), device.put(np.zeros(4, np.int32))
    walk[(1,)](device.put(x), out, 26, 5)
    padded = np.pad(x, (0, 8))
    device.expect(out, sum(padded[at : at + 4] for at in (0, 4, 12, 16, 24)) + 100 * x[4:8])


@triton.jit
def matmul(a, b, c, M, N, K):
    left = tl.make_block_ptr(a, (M, K), (K, 1), (0, 0), (32, 16), (1, 0))
    right = tl.make_block_ptr(b, (K, N), (1, K), (0, 0), (16, 32), (0, 1))
    total = tl.zeros((32, 32), tl.float32)
    for _ in range(0, K, 16):
        x = tl.load(
            left, boundary_check=(0, 1), padding_option="zero", eviction_policy="evict_last"
        )
        total += tl.dot(x, tl.load(right, boundary_check=(0, 1), padding_option="zero"))
        left, right = tl.advance(left, (0, 16)), tl.advance(right, (16, 0))
    tl.store(
        tl.make_block_ptr(c, (M, N), (N, 1), (0, 0), (32, 32), (1, 0)), total, boundary_check=(0, 1)
    )


def test_matmul_with_a_transposed_operand(device):
    random = np.random.default_rng(1)
    a, b = (random.integers(-4, 4, (rows, 40)).astype(np.float16) for rows in (20, 30))
    c = device.put(np.zeros((20, 30), np.float32))
    matmul[(1,)](device.put(a), device.put(b), c, 20, 30, 40)
    device.expect(c, a @ b.T)


@triton.jit
def describe(x, out, ELEMENT: tl.constexpr):
    pointer = tl.make_block_ptr(x, (4, 8), (8, 1), (0, 0), (2, 8), (1, 0))
    for _ in range(tl.load(out)):
        pointer = pointer.advance((2, 0))
    tile = tl.load(pointer)
    tl.static_assert(tile.dtype == ELEMENT.value)
    tl.static_assert(pointer.dtype.is_ptr())
    tl.static_assert(pointer.type.is_ptr())
    tl.static_assert(pointer.type.is_block() is False)
    tl.static_assert(pointer.dtype.element_ty == tile.type)
    tl.static_assert(pointer.type.element_ty == tile.type)
    tl.static_assert(pointer.dtype.element_ty.element_ty == ELEMENT.value)
    tl.static_assert(pointer.type.element_ty.scalar == ELEMENT.value)
    tl.static_assert(pointer.dtype.element_ty.shape[1] == 8)
    tl.static_assert(len(pointer.shape) == 0)
    tl.static_assert(pointer.numel == 1)
    pointer.store((tile + 1).to(pointer.dtype.element_ty), None, (0,))


@triton.jit
def add_flags(x, out):
    block = tl.make_block_ptr(x, (3,), (1,), (0,), (4,), (0,))
    flags = tl.load(block, boundary_check=(0,), padding_option="zero")
    tl.store(out + tl.arange(0, 4), (flags + flags).to(tl.int32) + (-flags).to(tl.int32) * 10)


# Triton 3.8 has block pointers with other types, which compat leaves alone.
OLD_TYPES = NATIVE and not hasattr(tl.core, "_block_ptr")
WITH_OLD_TYPES = ["installed"] * (OLD_TYPES or not NATIVE) + ["ours"] * COMPARABLE


@pytest.mark.parametrize("implementation", WITH_OLD_TYPES, indirect=True)
@pytest.mark.parametrize(
    "dtype, element", [(np.float16, tl.float16), (np.uint32, tl.uint32), (np.bool_, tl.int8)]
)
def test_types_are_those_of_triton_3_6(device, dtype, element):
    x = device.put(np.zeros((4, 8), dtype))
    describe[(1,)](x, device.put(np.ones(1, np.int32)), element)
    device.expect(x, np.repeat([0, 1], 16).reshape(4, 8).astype(dtype))


@pytest.mark.parametrize("implementation", WITH_OLD_TYPES, indirect=True)
def test_booleans_load_as_bytes(device):
    out = device.put(np.zeros(4, np.int32))
    add_flags[(1,)](device.put(np.array([True, False, True, True])), out)
    device.expect(out, [-8, 0, -8, 0])


@pytest.mark.parametrize("implementation", WITH_OLD_TYPES, indirect=True)
def test_a_bare_zero_checks_nothing(device):
    @triton.jit
    def kernel(x, out):
        block = tl.make_block_ptr(x, (3,), (1,), (0,), (4,), (0,))
        tl.store(out + tl.arange(0, 4), tl.load(block, boundary_check=0))

    out = device.put(np.zeros(4, np.int32))
    kernel[(1,)](device.put(np.arange(1, 5, dtype=np.int32)), out)
    device.expect(out, [1, 2, 3, 4])


@pytest.mark.only_if(not NATIVE, reason="this Triton has block pointers itself")
@pytest.mark.parametrize("implementation", ["installed"], indirect=True)
def test_the_block_type_stands_for_its_element_as_in_3_8(device):
    @triton.jit
    def kernel(x, n):
        pointer = tl.make_block_ptr(x, (4,), (1,), (0,), (4,), (0,))
        tl.store(pointer, tl.zeros((4,), pointer.dtype.element_ty) + n.to(pointer.dtype.element_ty))

    x = device.put(np.zeros(4, np.float16))
    kernel[(1,)](x, 3)
    device.expect(x, [3] * 4)


@pytest.mark.only_if(not NATIVE, reason="this Triton has block pointers itself")
@pytest.mark.parametrize("implementation", ["installed"], indirect=True)
@pytest.mark.parametrize(
    "case, cause",
    list(
        enumerate(
            ["not mask", "below 1", "needs floats", "needs 1 offsets", "changed type", "needs a"]
        )
    ),
)
def test_mistakes_are_named(hopper, case, cause):
    @triton.jit
    def kernel(x, n, CASE: tl.constexpr):
        pointer = tl.make_block_ptr(x, (n,), (1,), (0,), (4,), (0,))
        if CASE == 0:
            tl.load(pointer, mask=n > 0)
        if CASE == 1:
            tl.load(pointer, boundary_check=(1,))
        if CASE == 2:
            tl.load(pointer, boundary_check=(0,), padding_option="nan")
        if CASE == 3:
            pointer = tl.advance(pointer, (1, 1))
        if CASE == 4:
            for _ in range(n):
                pointer = tl.make_block_ptr(x, (n,), (1,), (0,), (8,), (0,))
        if CASE == 5:
            tl.load(x, boundary_check=(0,))

    with pytest.raises(triton.CompilationError, match=cause):
        kernel[(1,)](hopper.put(np.zeros(4, np.int32)), 4, case)
