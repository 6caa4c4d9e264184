"""Arithmetic, reductions, scans, changes of shape and atomics, against NumPy."""

import numpy as np
import pytest
import triton
import triton.language as tl
from elementwise import define_kernel, evaluate

import triton_graft
import triton_graft_cpu  # noqa: F401

RANDOM = np.random.default_rng(0)


def apply(expression, x, expected, **options):
    """Checks `expression` of a block `x` of any rank."""

    def offsets(shape):
        return f"tl.reshape(tl.arange(0, {np.prod(shape, dtype=int)}), {shape})" if shape else "0"

    kernel = define_kernel(
        f"{COMBINERS}\n@triton.jit\ndef kernel(source, out):\n"
        f"    x = tl.load(source + {offsets(x.shape)})\n"
        f"    tl.store(out + {offsets(expected.shape)}, {expression})\n"
    )
    out = np.zeros(expected.shape or 1, expected.dtype)
    kernel[(1,)](x, out, **options)
    np.testing.assert_array_equal(out.reshape(expected.shape), expected)


COMBINERS = """
@triton.jit
def affine(a, b, c, d):
    return a * c, b * c + d

@triton.jit
def larger(a, b):
    if a > b:
        return a
    return b
"""


def whole(*shape, dtype=np.int32):
    return RANDOM.integers(-50, 50, shape).astype(dtype)


def test_integer_division_and_shifts_never_trap():
    least = np.iinfo(np.int32).min
    x = np.array([7, -7, 7, least, least, 2**31 - 1, 5, 0], np.int32)
    y = np.array([2, 2, -2, -1, 3, 2**31 - 2, 0, 0], np.int32)
    by = np.array([0, 1, 31, 32, 33, 64, 100, -1], np.int32)
    wide = [x.astype(np.int64) << 32, y.astype(np.int64)]
    results = evaluate(
        {
            "div": ("{0} // {1}", np.int32, [x, y]),
            "rem": ("{0} % {1}", np.int32, [x, y]),
            "udiv": ("{0} // {1}", np.uint32, [x.view(np.uint32), y.view(np.uint32)]),
            "wide": ("{0} // {1}", np.int64, wide),
            "left": ("{0} << {1}", np.int32, [x, by]),
            "right": ("{0} >> {1}", np.int32, [x, by]),
        }
    )
    assert results["div"][:6].tolist() == [3, -3, -3, least, -715827882, 1]
    assert results["rem"][:6].tolist() == [1, -1, 1, 0, -2, 1]
    np.testing.assert_array_equal(
        results["udiv"][:6], x.view(np.uint32)[:6] // y.view(np.uint32)[:6]
    )
    assert results["wide"][3] == np.iinfo(np.int64).min
    assert results["left"].tolist() == [7, -14, least, 0, 0, 0, 0, 0]
    assert results["right"].tolist() == [7, -4, 0, -1, -1, 0, 0, 0]


FLOATS = [np.nan, np.inf, -np.inf, -0.5, -1.5, 128, 200, 256, -129, 40000, -40000, 2**32]
#: What an H100 makes of FLOATS, from any type that holds them; but see the next table.
GPU_CASTS = {
    "int8": [0, -1, 0, 0, -1, -128, -56, 0, 127, -1, 0, -1],
    "uint8": [0, 255, 0, 0, 0, 128, 200, 0, 0, 64, 0, 255],
    "int16": [0, 32767, -32768, 0, -1, 128, 200, 256, -129, 32767, -32768, 32767],
    "uint16": [0, 65535, 0, 0, 0, 128, 200, 256, 0, 40000, 0, 65535],
    "int32": [0, 2**31 - 1, -(2**31), 0, -1, 128, 200, 256, -129, 40000, -40000, 2**31 - 1],
    "uint32": [0, 2**32 - 1, 0, 0, 0, 128, 200, 256, 0, 40000, 0, 2**32 - 1],
    "int64": [-(2**63), 2**63 - 1, -(2**63), 0, -1, 128, 200, 256, -129, 40000, -40000, 2**32],
    "uint64": [2**63, 2**64 - 1, 0, 0, 0, 128, 200, 256, 0, 40000, 0, 2**32],
}
GPU_NAN_FROM_FLOAT64 = {"int16": -(2**15), "uint16": 2**15, "int32": -(2**31), "uint32": 2**31}


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
@pytest.mark.parametrize("form", ["block", "scalar", "constant"])
def test_floats_become_the_integers_that_a_gpu_gives(source, form):
    floats = FLOATS[:-1] if source == "float16" else FLOATS
    if form == "block":
        operands = {"i": f"tl.load(x + i, i < {len(floats)})"}
    elif form == "scalar":
        operands = {k: f"tl.load(x + {k})" for k in range(len(floats))}
    else:
        operands = {k: f"tl.full((), float('{x}'), tl.{source})" for k, x in enumerate(floats)}
    lines = [
        f"    tl.store({name} + {place}, {operand}.to(tl.{name}))\n"
        for name in GPU_CASTS
        for place, operand in operands.items()
    ]
    header = f"@triton.jit\ndef kernel(x, {', '.join(GPU_CASTS)}):\n    i = tl.arange(0, 16)\n"
    results = {name: np.zeros(16, name) for name in GPU_CASTS}
    define_kernel(header + "".join(lines))[(1,)](np.array(floats, source), *results.values())
    for name, (nan, *others) in GPU_CASTS.items():
        nan = GPU_NAN_FROM_FLOAT64.get(name, nan) if source == "float64" else nan
        assert results[name].tolist()[: len(floats)] == [nan, *others][: len(floats)], name


def test_libdevice_makes_the_same_integers_of_nan():
    expected = {"float2int_rn": 0, "float2ll_rz": -(2**63), "double2int_rd": -(2**31)}
    results = evaluate(
        {
            name: (
                f"libdevice.{name}({{0}})",
                np.int64,
                [np.full(1, np.nan, "f8" if "double" in name else "f4")],
            )
            for name in expected
        }
    )
    assert {name: int(result[0]) for name, result in results.items()} == expected


@pytest.mark.parametrize(
    "shape, axis", [((256,), 0), ((8, 64), 0), ((64, 8), 1), ((4, 2, 16), 1), ((16, 8, 2), 1)]
)
def test_reductions_and_scans(shape, axis):
    x = whole(*shape)
    both = x.sum(axis, np.int32) * 1000 + x.argmin(axis).astype(np.int32)
    apply(f"tl.sum(x, {axis}) * 1000 + tl.argmin(x, {axis})", x, np.asarray(both))
    backward = np.flip(np.flip(x, axis).cumsum(axis, np.int32), axis)
    expression = f"tl.cumsum(x, {axis}) * 3 + tl.cumsum(x, {axis}, reverse=True)"
    apply(expression, x, x.cumsum(axis, np.int32) * 3 + backward)


def test_a_scan_keeps_the_order_of_its_combiner():
    x, state, expected = whole(64), 0, []
    for value in x.tolist():
        expected.append(state := state * (value % 3 - 1) + value)
    expression = "tl.associative_scan(((x + 51) % 3 - 1, x), 0, affine)[1]"
    apply(expression, x, np.array(expected, np.int32))


def test_combiners_with_branches():
    x = whole(8, 16)
    apply("tl.reduce(x, 0, larger)", x, x.max(0))
    apply("tl.associative_scan(x, 1, larger)", x, np.maximum.accumulate(x, 1))


def test_half_precision_sums_do_not_stall():
    apply("tl.sum(x, 0)", np.ones((4096, 8), np.float16), np.full(8, 4096, np.float16))
    counts = np.arange(1, 4097).astype(np.float16)[:, None].repeat(8, 1)
    apply("tl.cumsum(x, 0)", np.ones_like(counts), counts)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
def test_transposes(dtype):
    x = whole(32, 16, dtype=dtype)
    apply("tl.trans(x)", x, x.T)
    x = whole(8, 2, 32, dtype=dtype)
    apply("tl.permute(x, (2, 0, 1))", x, x.transpose(2, 0, 1))


def test_rearrangements():
    x = whole(4, 32)
    apply("tl.sort(x, descending=True)", x, -np.sort(-x))
    apply("tl.flip(x, 1)", x, x[:, ::-1])
    apply("tl.interleave(x, -x)", x, np.stack([x, -x], -1).reshape(4, 64))
    apply("tl.split(tl.reshape(tl.trans(x), (64, 2)))[1]", x, x.T.reshape(64, 2)[:, 1])
    apply("tl.gather(x, x & 31, 1)", x, np.take_along_axis(x, x & 31, 1))
    counts = np.bincount((x & 15).ravel(), minlength=16).astype(np.int32)
    apply("tl.histogram(tl.ravel(x) & 15, 16)", x, counts)


@pytest.mark.only_if(hasattr(tl, "map_elementwise"), reason="this Triton has no map_elementwise")
def test_map_elementwise():
    x = whole(4, 16)
    apply("tl.map_elementwise(larger, x, -x)", x, abs(x))


@triton.jit
def update(totals, values, seen):
    i = tl.arange(0, 16)
    x = tl.load(values + tl.program_id(0) * 16 + i)
    tl.atomic_add(totals + i % 4, x, mask=i < 12)
    tl.atomic_max(totals + 4 + i % 4, x)
    tl.atomic_min(totals + 8 + i % 4, x)
    tl.atomic_add(seen, tl.atomic_xchg(seen + 1, tl.program_id(0)))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "float32", "float64"])
def test_atomics(dtype):
    values, totals = whole(500, 4, 4, dtype=dtype), np.zeros((3, 4), dtype)
    update[(500,)](totals, values, seen := np.zeros(2, np.int32))
    expected = [values[:, :3].sum((0, 1), dtype), values.max((0, 1)), values.min((0, 1))]
    np.testing.assert_array_equal(totals, expected)
    assert seen.sum() == sum(range(500))


@pytest.mark.only_if(hasattr(tl, "atomic_poll"), reason="this Triton has no atomic_poll")
def test_polling_with_a_timeout():
    @triton.jit
    def poll(flags, out):
        i = tl.arange(0, 2)
        tl.atomic_store(flags, 5)
        tl.store(out + i, tl.atomic_poll(flags + i, 5, timeout_ns=10000) + tl.atomic_load(flags))

    poll[(1,)](np.zeros(2, np.int32), out := np.zeros(2, np.int32))
    assert out.tolist() == [6, 5]


@triton.jit
def with_assembly(x):
    y = tl.inline_asm_elementwise("ld.b32 $0, [$1];", "=r,r", [tl.load(x)], tl.int32, True, 1)
    tl.store(x, y)


def test_an_op_that_is_lacking_is_named_with_its_line():
    line = with_assembly.fn.__code__.co_firstlineno + 2
    with pytest.raises(triton_graft.CompileError, match=rf"(?s)py:{line}.*'ld.b32'"):
        with_assembly[(1,)](np.zeros(1, np.int32))
