"""The scanner on changes from Triton 3.3 on. A comment is the rule for its line; `?` is a maybe."""

import re

SOURCE = """\
import numpy as np
import triton
import triton.language as tl
from triton.runtime.jit import TensorDescriptor  # moved
from triton.runtime.driver import LazyProxy  # removed
from triton.tools.ragged_tma import load_ragged
from mine import jitted_elsewhere

def plain(): pass

@triton.autotune([triton.Config({"A": (1, 2)})], key=["n", "gone"])  # autotune-names
@triton.jit(do_not_specialize=["n", "N"])  # do-not-specialize
def kernel(x, y: float, n, N: tl.constexpr, desc, shape):  # annotation
    row = tl.program_id(0)
    lane = tl.arange(0, N)
    v = tl.load(x + lane) + tl.load(y)
    tl.softmax(v, 0, True)  # arguments
    v.softmax(True)  # arguments
    tl.softmax(v, 0), tl.softmax(v, dim=0, ieee_rounding=True), desc.store([0, 0], v)
    load_ragged(desc, batch_offset=0, batch_size=1, coords=[0])  # arguments
    load_ragged(desc, 0, 1, [0]), shape[:], lane[:, None], (x + lane)[None, :]
    row[:, None]  # surplus-index
    v > 0.1  # scalar-operand?
    v > 0.5, v != -100, v.to(tl.float32) > 0.1, lane < 1000, tl.maximum(lane, 0)
    tl.maximum(v, 0.0)  # bfloat16?
    tl.maximum(v.to(tl.float32), 0.0), tl.cumsum(v.to(tl.float32)), tl.cumsum(v, dtype=tl.float32)
    half = v.to(tl.bfloat16)
    tl.cumsum(half)  # bfloat16
    tl.cumsum(lane > 3)  # narrow-scan?
    half = half.to(tl.float32)
    tl.cumsum(half), tl.maximum(half, v)
    if n:
        v = v.to(tl.int8)
        v < 200  # scalar-operand
    v < 200
    before = row
    for _ in range(n):
        before = row  # lost-variable
        row += 1
    after = row
    for _ in range(n):
        row += 1
        after = row
    tl.cdiv(N, 2).to(tl.int64)  # constant-result
    tl.cdiv(n, 2).to(tl.int64), min(n, N).to(tl.int64), jitted_elsewhere(N), triton.cdiv(N, 2)
    np.log2(N)  # plain-function
    plain()  # plain-function
    tl.core.get_int_dtype(32, True)  # plain-function
    tl.core.where(v, v, v), tl.core.constexpr(1)
    unrolled: "VAR_ARGS_ARRAY"
    unrolled[0], v[:, 1] = v, v

@triton.jit
def helper(offsets, scale: float):
    return offsets[:, None] * scale

kernel[(1,)](0, 0, 0, [1], 0, 0)  # list-constexpr
if hasattr(triton.runtime.jit, "canonicalize_dtype"):
    from triton.runtime.jit import canonicalize_dtype
"""


def lines(report, key):
    return sorted({(it["line"], it["rule"]) for it in report[key]})


def test_each_break_is_found_and_nothing_else(scan):
    marks = [re.search(r"# ([\w-]+)(\??)$", it) for it in SOURCE.splitlines()]
    report, _ = scan(SOURCE)
    for key, doubt in (("findings", ""), ("possible", "?")):
        expected = [(k, it[1]) for k, it in enumerate(marks, 1) if it and it[2] == doubt]
        assert lines(report, key) == expected


def test_from_leaves_out_earlier_changes_of_meaning_but_no_error(scan):
    every, _ = scan(SOURCE)
    later, _ = scan(SOURCE, "--from", "3.9")
    assert later["possible"] == []
    assert later["findings"] == [it for it in every["findings"] if not it["silent"]]


def test_a_possible_change_is_no_failure(scan):
    head = "import triton\nimport triton.language as tl\n@triton.jit\ndef k(x):\n"
    report, _ = scan(head + "    tl.cumsum(tl.load(x))\n")
    assert len(report["possible"]) == 1 and not report["findings"]


def test_fixes(scan):
    _, fixed = scan(SOURCE, "--fix")
    assert set(fixed.decode().splitlines()) - set(SOURCE.splitlines()) == {
        "from triton.tools.tensor_descriptor import TensorDescriptor  # moved",
        '@triton.autotune([triton.Config({"A": (1, 2)})], key=["n"])  # autotune-names',
        '@triton.jit(do_not_specialize=["n"])  # do-not-specialize',
        "    tl.softmax(v, 0, keep_dims=True)  # arguments",
    }


def test_a_long_chain_of_assignments_is_no_error(scan):
    head = (
        "import triton\nimport triton.language as tl\n@triton.jit\ndef k(x):\n    v = tl.load(x)\n"
    )
    report, _ = scan(head + "    v = v + v\n" * 400 + "    tl.maximum(v, v)\n")
    assert not report["errors"] and not report["findings"]


MODERN = f"""\
import triton
import triton.language as tl
from mine import add_parameters

@triton.jit
def same(SHAPE: tl.constexpr):
    return SHAPE

@triton.autotune([], key=["added"])
@add_parameters
@triton.jit
def wrapped(program, a, b):
    program.softmax(a, b)

@triton.autotune([], key=["rest"])
@triton.jit
def kernel(x, offset: int, SCALE: tl.constexpr, *rest):
    lane = tl.arange(0, 4)
    v = tl.load(offset + x) + tl.load(offset * 4 + lane + x)
    tl.zeros((*v.shape, 2), tl.int32)[:, :, :, None]
    same((1, 2))[0], same(v.type).shape
    (lane > 1) + 1 < 2, lane.to(tl.int8) * SCALE < 200
    v < 1e-320**-128, v.to(tl.void) < 1, v.to(tl.float32) < {"9" * 400} - 1

kernel[(1,)](0, 0, 0)
"""


def test_code_that_may_be_right_is_neither_a_finding_nor_rewritten(scan):
    report, fixed = scan(MODERN, "--fix")
    assert (report["findings"], report["errors"], fixed.decode()) == ([], [], MODERN)


def test_a_fix_imports_a_module_that_is_no_attribute_of_triton(scan):
    _, fixed = scan("import triton\nkind = triton.runtime.jit.TensorDescriptor\n", "--fix")
    assert fixed.decode().splitlines()[1:] == [
        "from triton.tools import tensor_descriptor",
        "kind = tensor_descriptor.TensorDescriptor",
    ]
