import pytest

from triton_graft_compat._scan.command import main

OLD = """\
import triton
import triton.language as tl
from triton.compiler.compiler import ASTSource, triton_key

SIZE: tl.constexpr = 4  # café
NAME = "é"
GOOD = tl.constexpr(1)
\f
@triton.autotune([triton.Config({}, num_consumer_groups=2, num_warps=4)], [])
@triton.jit
def kernel(x, GOOD2: tl.constexpr = SIZE):
    y = ("é", tl.math.tanh(tl.libdevice.exp(x)))  # tl.math.pow
    z = tl.dot(tl.flip(x), x + SIZE, trans_b=True)
    return NAME, GOOD, tl.math.exp(z)

def host(NAME):
    return ASTSource(kernel, {}, constants={"a": SIZE}), NAME
"""
NEW = """\
import triton
import triton.language as tl
from triton.runtime.cache import triton_key
from triton.compiler.compiler import ASTSource
from triton.language.extra import libdevice
import os

SIZE: tl.constexpr = 4  # café
_tl_SIZE = SIZE if os.getenv("TRITON_INTERPRET") == "1" else tl.constexpr(SIZE)
NAME = "é"
_tl_NAME = NAME if os.getenv("TRITON_INTERPRET") == "1" else tl.constexpr(NAME)
GOOD = tl.constexpr(1)
\f
@triton.autotune([triton.Config({}, num_warps=4)], [])
@triton.jit
def kernel(x, GOOD2: tl.constexpr = SIZE):
    y = ("é", libdevice.tanh(libdevice.exp(x)))  # tl.math.pow
    z = tl.dot(tl.flip(x, dim=-1), tl.trans(x + _tl_SIZE))
    return _tl_NAME, GOOD, tl.math.exp(z)

def host(NAME):
    return ASTSource(kernel, {}, constexprs={"a": SIZE}), NAME
"""
HEAD = "import triton\nimport triton.language as tl\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_fix_keeps_everything_else(scan, newline, encoding):
    def encode(text):
        cookie = "# coding: latin-1\n" if encoding == "latin-1" else ""
        return (cookie + text).replace("\n", newline).encode(encoding)

    report, after = scan(encode(OLD), "--fix", "--to", "3.8")
    assert after == encode(NEW)
    assert not report["findings"] and len(report["fixed"]) == 9


def test_lines_and_no_change_without_fix(scan):
    report, after = scan(OLD, "--to", "3.3")
    assert [it["line"] for it in report["findings"]] == [12, 12, 13, 13, 14, 17]
    assert after == OLD.encode()


@pytest.mark.parametrize(
    "code, rule, works, fails",
    [
        ("from triton.language import advance as a", "block-pointer", "3.8", "3.9"),
        ("@triton.jit\ndef k(p): tl.load(p, boundary_check=(0,))", "block-pointer", "3.8", "3.9"),
        ("import triton.tools.experimental_descriptor", "host-descriptor", "3.3", "3.4"),
        ("L = triton.language\nL._experimental_descriptor_load", "descriptor", "3.3", "3.4"),
        ("@tl.core.extern\ndef f(_builder=None): pass", "builder", "3.3", "3.4"),
        ("triton.JITFunction.cache_hook = print", "hook", "3.3", "3.4"),
        ("@triton.jit\ndef k(t): t[0] = 1", "tuple-item", "3.4", "3.5"),
        ("@triton.jit\ndef k(): a, b = 1, 2, 3", "extra-values", "3.8", "3.9"),
        ("k.metadata.cluster_dims", "cluster-dims", "3.5", "3.6"),
        ("@triton.jit\ndef k(x): x.flip()", "flip-dim", "3.9", "3.8"),
    ],
)
def test_findings_depend_on_the_release(scan, code, rule, works, fails):
    assert not scan(HEAD + code, "--to", works)[0]["findings"]
    assert [it["rule"] for it in scan(HEAD + code, "--to", fails)[0]["findings"]] == [rule]


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from triton.ops import matmul\nexcept ImportError:\n    pass",
        "if hasattr(tl, 'advance'):\n    f = tl.advance",
        "def f(tl): return tl.math.tanh",
        "N = 1\n@triton.jit\ndef k(N): return N",
        "A = tl.constexpr(1)\nB: tl.constexpr = A + 1\nT = tl.int8\n@triton.jit\ndef k(): B, T",
        "'tl.math.tanh'; raise SystemExit",
    ],
)
def test_working_code_is_not_reported(scan, code):
    assert not scan(HEAD + code)[0]["findings"]


def write_package(folder):
    (folder / "pkg").mkdir()
    (folder / "pkg/__init__.py").write_text("from .sizes import N\nfrom . import cycle")
    (folder / "pkg/cycle.py").write_text("from .cycle import *\nfrom . import *")
    (folder / "pkg/sizes.py").write_text(HEAD + "N = 4\nWRAPPED = tl.constexpr(4)")


@pytest.mark.parametrize(
    "line, found",
    [
        ("from pkg.sizes import N", True),
        ("from pkg import N", True),
        ("from .pkg import N", True),
        ("from pkg.cycle import *", True),
        ("from pkg.sizes import WRAPPED as N", False),
        ("from pkg.sizes import N; N = tl.constexpr(N)", False),
        ("from sizes import N", False),
        ("from pkg.cycle import M as N", False),
    ],
)
def test_imported_globals(scan, tmp_path, line, found):
    write_package(tmp_path)
    report, _ = scan(f"{HEAD}{line}\n@triton.jit\ndef k(): return N")
    expected = [(5, "the plain global N (sizes.py:3)", False)] * found
    assert [(it["line"], it["api"], it["fixable"]) for it in report["findings"]] == expected


@pytest.mark.parametrize(
    "bad", [b"def (:", b"\xff\xfe", b"\0", b"# coding: nope", b"x=" + b"-" * 99999 + b"1"], ids=len
)
def test_bad_file_does_not_stop_the_scan(scan, tmp_path, bad):
    (tmp_path / "bad.py").write_bytes(bad)
    report, _ = scan(HEAD + "tl.advance")
    assert [it["file"] for it in report["errors"]] == [str(tmp_path / "bad.py")]
    assert len(report["findings"]) == 1


def test_text_report(tmp_path, capsys):
    (tmp_path / "k.py").write_text(HEAD + "tl.advance")
    assert main([str(tmp_path)]) == 1
    assert f"{tmp_path}/k.py:3: tl.advance fails from Triton 3.9" in capsys.readouterr().out
