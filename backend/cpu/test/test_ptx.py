"""Inline PTX: each instruction's results, the syntax, packing, and what is refused."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import ptx_forms
import pytest
import triton
import triton.language as tl
from ptx_forms import APPROXIMATE, EXACT, comparable, forms, numbers, run

import triton_graft
import triton_graft_cpu


def test_exact_instructions_give_what_a_gpu_gave():
    """The digests are those of a Hopper GPU's results, as `ptx_forms.py` prints them."""
    recorded = json.loads(Path(__file__).with_name("ptx_digests.json").read_text())
    found = ptx_forms.digests(run(EXACT))
    assert [form for form in found if found[form] != recorded[form]] == []


def assert_approximates(form, actual, expected, x):
    """Within the PTX ISA's bounds, which for `sin` and `cos` hold near zero only."""
    name, info = form.text.partition(".")[0], ml_dtypes.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        actual, expected, x = (each.astype(np.float64) for each in (actual, expected, x))
    counts = np.abs(x) < 4 if name in ("sin", "cos") else np.ones(x.shape, bool)
    relative = 2.0**-10 if name == "tanh" else 2.0**-19 if info.bits == 64 else 0
    absolute = 2.0**-20 if name in ("sin", "cos", "lg2") else 0
    rtol, atol = max(relative, 3 * float(info.eps)), max(absolute, 2 * float(info.tiny))
    np.testing.assert_allclose(actual[counts], expected[counts], rtol, atol, err_msg=form.text)


@pytest.mark.gpu
def test_against_a_real_card():
    torch = pytest.importorskip("torch")
    if torch.version.hip or torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("needs an NVIDIA GPU of sm_90 or later")
    on_cpu = run(EXACT + APPROXIMATE)
    with triton_graft.disabled("cpu"):
        on_gpu = ptx_forms.run_on_gpu(EXACT + APPROXIMATE)
    for form in EXACT:
        np.testing.assert_array_equal(
            comparable(form, on_cpu[form]), comparable(form, on_gpu[form]), form.text
        )
    for form in APPROXIMATE:
        x = ptx_forms.inputs(form.operands)[0]
        assert_approximates(
            form, *(numbers(r, form.result) for r in (on_cpu[form], on_gpu[form], x))
        )


@np.errstate(all="ignore")
def test_approximate_instructions_are_accurate():
    functions = {"rcp": np.reciprocal, "rsqrt": lambda x: 1 / np.sqrt(x), "div": np.divide}
    functions |= {"lg2": np.log2, "ex2": np.exp2}
    for form, bits in run(APPROXIMATE).items():
        name = form.text.partition(".")[0]
        rows = ptx_forms.inputs(form.operands)[: len(form.operands)]
        x = [numbers(row, form.result) for row in rows]
        least = ml_dtypes.finfo(x[0].dtype).tiny if ".ftz" in form.text else 0
        wide = [np.where(abs(each) < least, each * 0, each).astype(np.float64) for each in x]
        if "div.approx" in form.text:
            wide[1] = np.where(abs(wide[1]) > 2.0**126, wide[1] * np.inf, wide[1])
        expected = (functions.get(name) or getattr(np, name))(*wide).astype(x[0].dtype)
        assert_approximates(form, numbers(bits, form.result), expected, x[0])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("e2m1", ml_dtypes.float4_e2m1fn),
        ("e2m3", ml_dtypes.float6_e2m3fn),
        ("e3m2", ml_dtypes.float6_e3m2fn),
    ],
)
@np.errstate(all="ignore")
def test_blackwells_narrow_floats(name, dtype):
    narrow, widen = forms(
        (f"cvt.rn.satfinite.{name}x2.f32", f"{name}x2 f32 f32"),
        (f"cvt.rn.satfinite.{name}x2.f32 t, a, b; cvt.rn.f16x2.{name}x2 d, t;", "f16x2 f32 f32"),
    )
    widen = widen._replace(text=f".reg .b{ptx_forms.width(narrow.result)} t; {widen.text}")
    results, most = run([narrow, widen]), float(ml_dtypes.finfo(dtype).max)
    high, low = (
        np.nan_to_num(numbers(row, "f32")[:, 0], nan=most).clip(-most, most).astype(dtype)
        for row in ptx_forms.inputs(narrow.operands)[:2]
    )
    codes = high.view(np.uint8).astype(int) << ptx_forms.width(name) | low.view(np.uint8)
    np.testing.assert_array_equal(results[narrow], codes)
    np.testing.assert_array_equal(numbers(results[widen], "f16x2").T, np.float16([low, high]))


def rows_of(*columns):
    rows = np.zeros((4, -(-max(map(np.size, columns)) // 128) * 128), np.uint64)
    for row, column in zip(rows, columns, strict=False):
        row[:] = np.resize(np.asarray(column).view(np.uint32), len(row))
    return rows


def test_blackwells_scales():
    x = np.float32([0, 2.0**-127, 1.5 * 2.0**-127, 1, 1.01, -3, 3e38, np.inf, np.nan])
    expected = {
        "rz": [0, 0, 0, 127, 127, 128, 254, 255, 255],
        "rp": [0, 0, 1, 127, 128, 129, 255, 255, 255],
        "rp.satfinite": [0, 0, 1, 127, 128, 129, 254, 254, 255],
    }
    some = forms((f"cvt.<{'|'.join(expected)}>.ue8m0x2.f32 d, 0.0, a;", "b16 f32"))
    results = run(some, rows=rows_of(x))
    assert [list(results[form][:9]) for form in some] == list(expected.values())
    (widen,) = forms(("cvt.rn.bf16x2.ue8m0x2", "bf16x2 b16"))
    codes = np.arange(256, dtype=np.uint32)
    np.testing.assert_array_equal(
        numbers(run([widen], rows=rows_of(codes))[widen], "bf16x2")[:, 0].astype(np.float32),
        codes.astype(np.uint8).view(ml_dtypes.float8_e8m0fnu).astype(np.float32),
    )


@pytest.mark.parametrize(
    ("kind", "x", "dtype"),
    [
        ("f16x2", -1 - 2.0**-12, np.float16),
        ("bf16x2", 3 + 2.0**-8, ml_dtypes.bfloat16),
        ("e4m3x4", 2.0**-11, ml_dtypes.float8_e4m3fn),
        ("e2m1x4", 4.25, ml_dtypes.float4_e2m1fn),
    ],
)
def test_stochastic_rounding_has_no_bias(kind, x, dtype):
    """Every element's random bits take all their values, so the mean is exact."""
    operands = "a, a" if kind.endswith("2") else "{a, a, a, a}"
    (form,) = forms((f"cvt.rs.satfinite.{kind}.f32 d, {operands}, b;", f"{kind} f32 b32"))
    low, high = np.mgrid[:256, :256].astype(np.uint32).reshape(2, -1)
    random = low | high << 8 | high << 16 | low << 24
    bits, size = run([form], rows=rows_of(np.float32(x), random))[form], ptx_forms.width(kind[:-2])
    for lane in range(int(kind[-1])):
        codes = (bits >> np.uint64(lane * size)) % 2**size
        values = codes.astype(f"u{np.dtype(dtype).itemsize}").view(dtype).astype(np.float64)
        assert (len(set(values)), values.mean()) == (2, x)


@np.errstate(all="ignore")
def test_blackwells_arithmetic():
    rows = ptx_forms.inputs(("f32",) * 3)
    a, b, c = (numbers(row, "f32")[:, 0] for row in rows[:3])
    half = (rows[0] >> np.uint64(16)).astype(np.uint16).view(ml_dtypes.bfloat16)
    expected = {
        "max.f32 d, a, b, c;": np.fmax(np.fmax(a, b), c),
        ".reg .b16 h; mov.b32 {_, h}, a; sub.f32.bf16 d, h, b;": half.astype(np.float32) - b,
        ".reg .b64 x, y; mov.b64 x, {a, b}; mov.b64 y, {a, c}; mul.f32x2 x, x, y; "
        "mov.b64 {_, d}, x;": b * c,
    }
    results = run([ptx_forms.Form(text, "f32", ("f32",) * 3) for text in expected])
    for form, bits in results.items():
        np.testing.assert_array_equal(numbers(bits, "f32")[:, 0], expected[form.text])


@triton.jit
def apply(x, out, TEXT: tl.constexpr, CONSTRAINTS: tl.constexpr, PACK: tl.constexpr):
    i = tl.arange(0, 4)[:, None] * 32 + tl.arange(0, 32)[None, :]
    operands = [tl.load(x + i)]
    y = tl.inline_asm_elementwise(TEXT, CONSTRAINTS, operands, out.dtype.element_ty, False, PACK)
    tl.store(out + i, y)


def applied(text, x, constraints="=r,r", dtype=None, pack=1, **options):
    out = np.zeros(128, dtype or x.dtype)
    apply[(1,)](x, out, text, constraints, pack, **options)
    return out


X = np.arange(-64, 64, dtype=np.int32)


@pytest.mark.parametrize(
    ("text", "constraints", "expected"),
    [
        ("", "=r,0", X),
        ("add.s32 ${0}, $0, -0x10 + (0b11 << 010) * 2U; // $2;", "=r, 0, ~{memory}", X + 1520),
        (
            """{ .reg .pred %p<2>; .reg.s32 t; /* trap; */ mov.s32 t, 7;
                 { .reg .s32 t; mov.s32 t, 100; setp.lt.s32 %p1, $1, 0; }
               again: @%p1 neg.s32 $0, $1; @!%p1 add.s32 $0, $1, t; }""",
            "=&r,r",
            np.where(X < 0, -X, X + 7),
        ),
        (
            "{ .reg .f32 f; cvt.rn.f32.s32 f, $1; fma.rn.f32 f, f, -2.5e-1, 0f41200000; "
            "add.f32 f, f, 0d3FF0000000000000; cvt.rmi.s32.f32 $0, f; }",
            "=r,r",
            np.floor(11 - X / 4),
        ),
        (
            "griddepcontrol.wait; fence.acq_rel.gpu; bar.sync 0; nanosleep.u32 9; "
            "prefetch.global.L2::evict_last [$1 + 4]; mov.b32 $0, $1;",
            "=r,r",
            X,
        ),
    ],
)
def test_syntax(text, constraints, expected):
    np.testing.assert_array_equal(applied(text, X, constraints), expected)


@pytest.mark.parametrize("options", [{}, {"cpu_check": True}, {"cpu_general": True}])
def test_a_pack_is_a_run_of_neighbours(options):
    x = X.astype(np.int8)
    out = applied("prmt.b32 $0, $1, 0, 0x0123;", x, pack=4, **options)
    np.testing.assert_array_equal(out, x.reshape(-1, 4)[:, ::-1].ravel())
    out = applied("mov.b32 $0, $3; mov.b32 $1, $2;", x, "=r,=r,r,r", pack=8, **options)
    np.testing.assert_array_equal(out, x.reshape(-1, 2, 4)[:, ::-1].ravel())
    text = "cvt.rn.f16x2.f32 $0, $2, $1;"
    out = applied(text, np.float32(X), "=r,f,f", np.float16, pack=2, **options)
    np.testing.assert_array_equal(out, X)


@triton.jit
def ragged(x, out, n, stored, TEXT: tl.constexpr, PACK: tl.constexpr):
    i = tl.arange(0, 64)
    loaded = tl.load(x + i, i < n)
    result = tl.inline_asm_elementwise(TEXT, "=r,r", [loaded], loaded.dtype, True, PACK)
    tl.store(out + i, result, i < stored)


@pytest.mark.filterwarnings("error::triton_graft_cpu.UndefinedValueWarning")
@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("tanh.approx.f16x2 $0, $1;", np.float16),
        ("fma.rn.bf16x2 $0, $1, $1, $1;", np.int16),
        ("{.reg .b16 a, b; mov.b32 {a, b}, $1; neg.s16 b, b; mov.b32 $0, {a, b};}", np.int16),
        ("prmt.b32 $0, $1, 0, 0x3210;", np.int8),
    ],
)
def test_checked_mode_follows_each_element_of_a_pack(text, dtype):
    x, out, pack = np.ones(9, dtype), np.zeros(10, dtype), 4 // dtype().itemsize
    ragged[(1,)](x, out, 9, 9, text, pack, cpu_check=True)
    with pytest.raises(triton_graft_cpu.UndefinedValueError, match="lane 9"):
        ragged[(1,)](x, out, 9, 10, text, pack, cpu_check=True)


def test_several_results_of_scalars_pointers_and_no_operands():
    @triton.jit
    def kernel(x, out):
        text: tl.constexpr = "add.u64 $0, $2, 8; cvt.rn.f16.s32 $1, $3;"
        at, half = tl.inline_asm_elementwise(
            text, "=l,=h,l,r", [x, tl.program_id(0) + 3], (tl.int64, tl.float16), True, 1
        )
        nine = tl.inline_asm_elementwise("mov.u32 $0, 9;", "=r", [], tl.int32, True, 1)
        tl.store(out, tl.load(at.to(x.dtype)) + half + nine)

    out = np.zeros(1, np.float32)
    kernel[(1,)](X, out)
    assert out[0] == X[2] + 3 + 9


def test_a_named_rounding_is_never_fused():
    @triton.jit
    def kernel(x):
        square = tl.load(x) * tl.load(x)
        text: tl.constexpr = "add.rn.f32 $0, $1, -1.0;"
        tl.store(x, tl.inline_asm_elementwise(text, "=f,f", [square], tl.float32, True, 1))

    x = np.float32([1 + 2.0**-13])
    kernel[(1,)](x)
    assert x[0] == 2.0**-12


def test_trap():
    text = "{ .reg .pred p; setp.gt.s32 p, $1, 63; @p trap; mov.b32 $0, $1; }"
    np.testing.assert_array_equal(applied(text, X), X)
    with pytest.raises(triton_graft_cpu.DeviceAssertionError, match="trap"):
        applied(text, X + 1)


@pytest.mark.parametrize(
    ("text", "constraints", "message"),
    [
        ("ld.global.b32 $0, [$1];", "=r,r", "cannot run the PTX instruction 'ld.global.b32'$"),
        ("L: @!$1 bra L;", "=r,b", "cannot hold a value of 32 bits under .* 'b'"),
        ("shfl.sync.idx.b32 $0, $1, 0, 31, -1;", "=r,r", "instruction 'shfl.sync.idx.b32'$"),
        ("add.fancy.s32 $0, $1, 1;", "=r,r", "instruction 'add.fancy.s32'$"),
        ("cvt.rna.tf32.u32 $0, $1;", "=r,r", "instruction 'cvt.rna.tf32.u32'$"),
        ("mov.u32 $0, %tid.x;", "=r,r", "'mov.u32': '%tid.x' is neither a register"),
        ("mov.b16 $0, $1;", "=r,r", r"'mov.b16': '\$1' has 32 bits, not 16"),
        ("add.s32 $0, $1;", "=r,r", "too few operands"),
        ("mov.b32 $0, $1;", "=r,r,r", "1 results and 1 operands .* not for 1 and 2"),
        ("v_rcp_f32 $0, $1", "=v,v", "the AMD instruction 'v_rcp_f32'"),
        ("mov.b32 $0 $1;", "=r,r", r"cannot read the PTX 'mov.b32 \$0 \$1'"),
        ("{ mov.b32 $0, $1;", "=r,r", "never closed"),
        (f"mov.b32 $0, {'(' * 9999};", "=r,r", "at most 64"),
        ("not.b32 $0, $1;" * 5000, "=r,r", "at most 4096 statements"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause_and_the_line(text, constraints, message):
    line = apply.fn.__code__.co_firstlineno + 4
    with pytest.raises(triton_graft.CompileError, match=rf"(?m)test_ptx.py:{line}\b.*{message}"):
        applied(text, X, constraints)
