"""`--fix` turns block pointers into masked pointers, or says why it does not."""

import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import triton_graft

HEAD = "import triton\nimport triton.language as tl\n"
MAKE = "tl.make_block_ptr(x, (n,), (1,), (0,), (4,), (0,))"

OLD = """\
import triton
import triton.language as tl

@triton.jit
def matmul(a, b, c, M, K, stride, a_mask, B: tl.constexpr):
    p_a = tl.make_block_ptr(a, (M, K), (stride, 1), (a_mask * B, 0), (B, B), (1, 0))  # é
    b_ptr = tl.make_block_ptr(
        base=b,
        shape=(K, B),  # Its columns are whole.
        strides=(stride + 1, 1),
        offsets=(0, 0),
        block_shape=(B, B),
        order=(1, 0),
    )
    total = tl.zeros((B, B), tl.float32)
    for _ in range(0, K, B):
        x = tl.load(p_a, boundary_check=(0, 1), padding_option="nan", cache_modifier=".cg")
        total += tl.dot(x, tl.load(b_ptr, None, None, (0,), "zero", "", "evict_last"))
        p_a = tl.advance(p_a, (0, B))
        b_ptr = b_ptr.advance((B, 0))
    tl.store(tl.make_block_ptr(c, [B, B], [B, 1], [0, 0], [B, B], [1, 0]), total)
"""
NEW = """\
import triton
import triton.language as tl

@triton.jit
def matmul(a, b, c, M, K, stride, a_mask, B: tl.constexpr):
    a_rows = a_mask * B + tl.arange(0, B).to(tl.int64)[:, None]
    a_cols = tl.arange(0, B).to(tl.int64)[None, :]
    a_row_mask = (a_rows >= 0) & (a_rows < M)
    p_a = a + a_rows * stride + a_cols  # é
    # Its columns are whole.
    b_rows = tl.arange(0, B).to(tl.int64)[:, None]
    b_cols = tl.arange(0, B).to(tl.int64)[None, :]
    b_ptr = b + b_rows * (stride + 1) + b_cols
    total = tl.zeros((B, B), tl.float32)
    for _ in range(0, K, B):
        x = tl.load(p_a, mask=a_row_mask & (a_cols >= 0) & (a_cols < K), other=float("nan"), \
cache_modifier=".cg")
        total += tl.dot(x, tl.load(b_ptr, mask=(b_rows >= 0) & (b_rows < K), other=0.0, \
cache_modifier="", eviction_policy="evict_last"))
        a_cols += B
        p_a += B
        b_rows += B
        b_ptr += tl.cast(B, tl.int64) * (stride + 1)
    c_rows = tl.arange(0, B).to(tl.int64)[:, None]
    c_cols = tl.arange(0, B).to(tl.int64)[None, :]
    c_ptrs = c + c_rows * B + c_cols
    tl.store(c_ptrs, total)
"""


def kernel(body, parameters="x, out, n", before="", head=HEAD):
    body = textwrap.indent(textwrap.dedent(body).strip().replace("MAKE", MAKE), "    ")
    return f"{head}{before}\n@triton.jit\ndef kernel({parameters}):\n{body}\n"


@pytest.mark.parametrize(
    "newline, indent, encoding",
    [("\n", "    ", "utf-8"), ("\r\n", "\t", "utf-8-sig"), ("\r", "  ", "utf-8")],
)
def test_the_text_of_a_rewrite(scan, newline, indent, encoding):
    def saved(text):
        return text.replace("    ", indent).replace("\n", newline).encode(encoding)

    assert all(it["fixable"] for it in scan(saved(OLD))[0]["findings"])
    report, after = scan(saved(OLD), "--fix")
    assert after == saved(NEW) and not report["findings"]
    assert scan(after, "--fix") == ({**report, "fixed": []}, after)


def test_a_release_that_has_them_changes_nothing(scan):
    assert scan(OLD, "--fix", "--to", "3.8")[1] == OLD.encode()


def test_random_kernels_compute_the_same():
    script = Path(__file__).with_name("random_block_pointers.py")
    done = subprocess.run([sys.executable, script, "0", "12"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("12 rewritten kernels agree")


@pytest.fixture
def expect(scan, tmp_path, device):
    """Rewrites a kernel, and runs it without compat on 1 to 16, for a result of four values."""

    def expect(text, expected, *arguments, x=np.arange(1, 17, dtype=np.int32)):
        report, after = scan(text, "--fix")
        assert not report["findings"] and not report["errors"], after.decode()
        out = device.put(np.zeros(4, np.int32))
        with triton_graft.disabled("compat"):
            fixed = runpy.run_path(str(tmp_path / "kernel.py"))["kernel"]
            fixed[(1,)](device.put(x), out, *arguments)
        device.expect(out, expected)

    return expect


KEEP = "tl.store(out + tl.arange(0, 4), {})"
CHECKED = KEEP.format("tl.load(p, boundary_check=(0,))")


def test_offsets_and_steps_are_multiplied_in_64_bits(expect):
    body = f"""
        far = tl.cast(n, tl.int64) * n * 2
        p = tl.make_block_ptr(x - far, (n * 4, 4), (n, 1), (n, 0), (1, 4), (1, 0))
        p = tl.advance(p, (n, 1))
        {KEEP.format("tl.sum(tl.load(p, boundary_check=(0, 1)), 0)")}
    """
    expect(kernel(body), [2, 3, 4, 0], 70001)


def test_booleans_still_add_as_bytes(expect):
    body = f"p = MAKE\nv = tl.load(p, boundary_check=(0,))\n{KEEP.format('v + v')}"
    expect(kernel(body), [2, 0, 2, 0], 3, x=np.array([True, False, True, True]))


@pytest.mark.parametrize(
    "use, is_converted",
    [
        ("v + v", True),
        ("-v", True),
        ("v * 100", True),
        ("tl.sum(v)", True),
        ("n.to(v.dtype)", True),
        ("n.to(p.dtype.element_ty)", True),
        ("tl.exp((v + v) * 0.5)", True),
        ("tl.exp(v) if C else v + v", True),
        ("v.to(tl.int32) + 1", False),
        ("v * 0.5 + v", False),
        ("tl.exp(v - v)", False),
        ("tl.exp(v) + tl.cumsum(v)", False),
        ("tl.where(v, 1, 2)", False),
    ],
)
def test_booleans_are_converted_only_where_it_could_show(scan, use, is_converted):
    text = kernel(f"p = MAKE\nv = tl.load(p)\n{KEEP.format(use)}", "x, out, n, C: tl.constexpr")
    assert (b"tl.int8" in scan(text, "--fix")[1]) == is_converted


def test_operands_that_are_not_written_as_tuples(expect):
    body = f"""
        sizes: tl.constexpr = (3, 3)
        at = (n - 2, n - 3)
        p = tl.make_block_ptr(x, sizes, STRIDES, at, [1, 4], ORDER)
        row = tl.sum(tl.load(p, boundary_check=BOTH), 0)
        p = tl.make_block_ptr(x, n, 1, START, 4, 0)
        {KEEP.format("row * 10 + tl.load(p, boundary_check=[0])")}
    """
    constants = {"ORDER": "(1, 0)", "BOTH": "(0, 1)", "START": "1"}
    before = "".join(f"{name} = tl.constexpr({it})\n" for name, it in constants.items())
    text = kernel(body, "x, out, n, STRIDES: tl.constexpr", before)
    expect(text, [52, 63, 70, 0], 3, (4, 1))


@pytest.mark.parametrize("is_given, expected", [(True, [7, 2, 3, 0]), (False, [1, 2, 3, 0])])
def test_a_pointer_that_may_be_none_through_a_helper(expect, is_given, expected):
    helpers = f"""
@triton.jit
def made(x, n):
    return {MAKE}

@triton.jit
def add(first, second=None):
    total = tl.load(first, boundary_check=(0,))
    if second is not None:
        total += tl.load(tl.advance(second, (5,)), boundary_check=(0,))
    return total
"""
    body = f"""
        p = tl.make_block_ptr(x, (n + 3,), (1,), (0,), (4,), (0,)) if GIVEN else None
        {KEEP.format("add(made(x, n), second=p) + add(made(x, 0))")}
    """
    expect(kernel(body, "x, out, n, GIVEN: tl.constexpr", helpers), expected, 3, is_given)


@pytest.mark.parametrize("is_given, expected", [(True, [3, 0, 0, 0]), (False, [0] * 4)])
def test_zero_in_the_place_of_a_pointer(expect, is_given, expected):
    helper = f"""
@triton.jit
def copy(p, out, GIVEN: tl.constexpr):
    for _ in range(2):
        if GIVEN:
            p = tl.advance(p, (1,))
            {CHECKED}
"""
    body = "if GIVEN:\n    p = MAKE\nelse:\n    p = 0\ncopy(p, out, GIVEN)"
    expect(kernel(body, "x, out, n, GIVEN: tl.constexpr", helper), expected, 3, is_given)


def test_a_variable_that_holds_blocks_of_two_shapes(expect):
    body = f"""
        p = tl.make_block_ptr(x, (n,), (1,), (0,), (8,), (0,))
        total = tl.zeros([4], tl.int32) + tl.sum(tl.load(p, boundary_check=(0,)))
        p = MAKE
        total += tl.load(p)
        if n > 2: p = MAKE; total += tl.load(p, boundary_check=(0,))
        {KEEP.format("total")}
    """
    expect(kernel(body), [8, 10, 12, 10], 3)


def test_an_offset_with_an_effect_is_computed_once(expect):
    body = "p = tl.make_block_ptr(x, (n,), (1,), (tl.atomic_add(x, 1),), (4,), (0,))"
    expect(
        kernel(f"{body}\n{CHECKED.replace(', tl.load', ', tl.load(x) + tl.load')}"), [4, 5, 2, 2], 3
    )


def test_other_spellings_and_other_fixes_in_the_operands(expect):
    head = "import triton\nfrom triton.language import advance as move, make_block_ptr\n"
    body = """
        p = move(make_block_ptr(x, (n,), (STEP,), (0,), (4,), (0,)), (1,))
        q = make_block_ptr(out, (4,), (1,), (0,), (4,), (0,))
        q.store(p.load(boundary_check=(0,)).to(q.type.element_ty.element_ty))
    """
    expect(kernel(body, before="STEP = 2\n", head=head), [3, 5, 0, 0], 3)


def test_triton_imported_through_a_library(scan):
    direct = kernel(f"p = MAKE\n{CHECKED}")
    head = "from library.triton_utils import tl, triton\n"
    report, after = scan(direct.replace(HEAD, head), "--fix")
    assert len(report["fixed"]) == 2
    assert after.decode() == scan(direct, "--fix")[1].decode().replace(HEAD, head)
    assert not scan("from scanpy import tl\nfrom . import triton\ntl.advance(triton.ops)")[0][
        "findings"
    ]


HELPER = "@triton.jit{}\ndef helper(p):\n    return tl.load(p, boundary_check=(0,))\n"


@pytest.mark.parametrize(
    "body, before, reason",
    [
        ("p = MAKE\nhelper(p)", "from other import helper", "no kernel of this file"),
        ("p = MAKE\nhelper(p)", HELPER.format("(noinline=True)"), "is not inlined"),
        ("p = MAKE\nhelper(p)", HELPER.format("") + "alias = helper", "not only called"),
        ("p = MAKE\nhelper(p)\nhelper(x + 1)", HELPER.format(""), "it may be `x + 1`"),
        ("p = MAKE\nhelper(*(p,))", HELPER.format(""), "kept in a tuple|unpacks"),
        ("p = MAKE\nif n:\n    p = x + 1\ntl.load(p)", "", "it may be `x + 1`"),
        ("p = MAKE\np += 1", "", "treats it as a plain pointer"),
        ("p = MAKE\ntl.advance(p, (1,))", "", "is not used, which may be a bug"),
        ("p = MAKE\ntl.device_print('p', p)", "", "given to `tl.device_print`"),
        ("p = MAKE\nv = [tl.load(p) for _ in (1, 2)]", "", "comprehension"),
        ("p = MAKE\nv = p.dtype.element_ty == tl.int8", "", "not meant the same"),
        ("p = MAKE\ntl.load(p, boundary_check=(0))", "", "0 checks nothing"),
        ("p = MAKE\ntl.load(p, boundary_check=n)", "", "is not written out"),
        ("p = MAKE\ntl.load(p, boundary_check=(1,))", "", "not a list of its dimensions"),
        ("p = MAKE\ntl.load(p, mask=n > 0)", "", "which block pointers refuse"),
        ("p = MAKE\ntl.load(p, **n)", "", "unpacks its arguments"),
        ("p = MAKE\np = p.advance((tl.atomic_add(out, 1),))", "", "may have an effect"),
        ("p = tl.make_block_ptr(f(x), (4,), (1,), (f(n),), (4,), (0,))", "", "may have an effect"),
        ("p = tl.make_block_ptr(x, (f(n),), (1,), (0,), (4,), (0,))", "", "may have an effect"),
        ("v = f(x) + tl.load(tl.make_block_ptr(x, 4, 1, tl.load(x), 4, 0))", "", "before `f(x)`"),
        ("p = MAKE\ntl.store(p.advance((tl.load(x),)), f(x))", "", "may have an effect"),
        ("p = MAKE\np = p.advance((1, 2))", "", "not a list of 1 entries"),
        (
            "p = MAKE\nv = tl.load(p)\nfor i in range(n):\n    p = MAKE\n    f(p)",
            "",
            "given to `f`",
        ),
        ("v = tl.load(MAKE) if n else 0", "", "one arm of a conditional"),
        ("while tl.sum(tl.load(MAKE)):\n    pass", "", "in the head of"),
        ("p = tl.make_block_ptr(x, n, n, n, n, n)", "", "number of dimensions"),
        ("p = tl.make_block_ptr(x, n, (1,), (0,), (4,), (0,))", "", "tuple or a scalar"),
        ("p = tl.make_block_ptr(x)", "", "lacks an argument"),
        ("try:\n    p = MAKE\nfinally:\n    pass", "", "does not compile"),
    ],
)
def test_what_is_left_says_why(scan, body, before, reason):
    text = kernel(body, before=before)
    report, after = scan(text, "--fix")
    assert after == text.encode() and report["findings"] and not report["errors"]
    for finding in report["findings"]:
        assert any(it in finding["reason"] for it in reason.split("|")), finding


def test_a_helper_that_another_file_uses_keeps_its_signature(scan, tmp_path):
    (tmp_path / "user.py").write_text("from kernel import helper")
    text = kernel("helper(MAKE)", before=HELPER.format(""))
    report, after = scan(text, "--fix", only_it=True)
    assert after == text.encode() and "other files use" in report["findings"][0]["reason"]


def test_the_other_pointers_of_a_kernel_are_rewritten(scan):
    report, after = scan(kernel(f"q = MAKE\nf(q)\np = MAKE\n{CHECKED}"), "--fix")
    assert [it["line"] for it in report["findings"]] == [6]
    assert after.count(b"make_block_ptr") == 1 and b"boundary_check" not in after


@pytest.mark.parametrize(
    "old, new",
    [
        ("a, b = n, n + 1, tl.program_id(2), 4", "a, b = n, n + 1"),
        ("a, b = (n, n, n,)", "a, b = (n, n,)"),
        ("a, b = n, n, tl.atomic_add(x, 1)", None),
        ("a, b = n, (n), n", None),
        ("a, b = (n, n,  # why\n n)", None),
        ("a, = n, n", None),
    ],
)
def test_extra_values_which_3_9_also_refuses_are_dropped(scan, old, new):
    report, after = scan(kernel(old), "--fix")
    assert after == kernel(new or old).encode() and len(report["findings"]) == (new is None)


def test_deep_loops_take_no_longer_than_shallow_ones(scan):
    loops = "".join(f"{' ' * it}for i{it} in range(n):\n" for it in range(60))
    report, _ = scan(kernel(f"p = MAKE\n{loops}{' ' * 60}p = p.advance((1,))\n{CHECKED}"), "--fix")
    assert len(report["fixed"]) == 3 and not report["findings"]
