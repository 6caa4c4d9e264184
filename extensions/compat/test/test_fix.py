"""A fix keeps behaviour or leaves the line alone."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pytest

import triton_graft

HEAD = "import triton\nimport triton.language as tl\n"
KERNEL = "@triton.jit\ndef k(X):\n    tl.store(X, N)\n"
FIXED = KERNEL.replace("N", "_tl_N")
TWIN = '_tl_N = N if os.getenv("TRITON_INTERPRET") == "1" else tl.constexpr(N)'


def run(path, capsys):
    names = runpy.run_path(str(path))
    return names, capsys.readouterr().out


@pytest.mark.parametrize(
    "host, fixed",
    [
        ('print(f"{N=} {N:>4} {N!r}", "%s" % N, type(N), N is None)', True),
        ("class C:\n    N = N\n    M = [N for _ in range(2)]\nprint(C.N, C.M)", True),
        ("def f(n=N, *, N=N):\n    print(n, N)\nf()", True),
        ("match 64:\n    case int(n) if n == N:\n        print(n)", True),
        ("__all__ = ['N']\nimport json\nprint(json.dumps({N: N}))", True),
        ("print([N for N in range(2)], (lambda N: N)(1), N)", True),
        ('print("{N}".format(**globals()))', False),
        ("print(sorted(vars()), eval('N'))", False),
        ("exec('N = 1')\nprint(N)", False),
        ("import sys\nprint(getattr(sys.modules[__name__], 'N'))", False),
        ("print([N := it for it in range(2)], N)", False),
        ("match {}:\n    case {**N}:\n        print(N)", False),
        ("def f():\n    global N\n    N += 1\nf()\nprint(N)", False),
        ("_tl_N = 3\nprint(_tl_N)", False),
        ("print(k.src.replace('N', '1'))", False),
    ],
)
def test_host_code_computes_the_same(scan, hopper, tmp_path, capsys, host, fixed):
    source, path = f"{HEAD}N = 64\n{KERNEL}{host}\n", tmp_path / "kernel.py"
    path.write_text(source)
    _, before = run(path, capsys)
    report, text = scan(source, "--fix")
    names, after = run(path, capsys)
    assert before and after == before
    assert (text != source.encode(), len(report["findings"])) == (fixed, 1 - fixed)
    if fixed:
        assert type(names["N"]) is int
        with triton_graft.disabled("compat"):
            compiled = names["k"][(1,)](hopper.put(np.zeros(1, np.int32)))
        assert "arith.constant 64 : i32" in compiled.asm["ttir"]


@pytest.mark.parametrize(
    "user, fixed",
    [
        ("from kernel import N", True),
        ("from kernel import *\nrange(N)", True),
        ("import kernel as k\nrange(k.N), getattr(k, 'N')", True),
        ("from . import kernel\nkernel.N = 2", False),
        ("import kernel\nfor it in 'N': setattr(kernel, it, 2)", False),
        ("import kernel\nvars(kernel).update(settings)", False),
        ("import importlib\nimportlib.import_module('kernel').N = 2", False),
        ("from unittest import mock\nmock.patch('kernel.N', 2)", False),
        ("from kernel import k\nk.fn.__globals__['N'] = 2", False),
    ],
)
def test_a_neighbour_may_read_a_global_but_not_set_it(scan, tmp_path, user, fixed):
    (tmp_path / "user.py").write_text(user)
    report, after = scan(f"{HEAD}N = 1\n{KERNEL}", "--fix", only_it=True)
    assert (b"_tl_N" in after, len(report["findings"])) == (fixed, 1 - fixed)


def test_a_file_that_works_without_triton_still_does(scan, tmp_path, monkeypatch, capsys):
    source = (
        "try:\n    import triton\n    import triton.language as tl\n"
        "except ImportError:\n    triton = None\nN = 1\nprint(N)\n"
        "if triton:\n    @triton.jit\n    def k(X):\n        tl.store(X, tl.math.tanh(N))\n"
    )
    report, _ = scan(source, "--fix")
    assert len(report["findings"]) == 2
    monkeypatch.setitem(sys.modules, "triton", None)
    assert run(tmp_path / "kernel.py", capsys)[1] == "1\n"


INTERPRETED = """
N = 3
SCALE = 0.5

@triton.jit
def times(n, x):
    return (n * x).to(tl.float32)

@triton.jit
def k():
    x = tl.arange(0, 4)
    y = (N * x).to(tl.float32) + (1 << N) + 7 % N + (N * SCALE * x).to(tl.float32) + times(N, x)
    print(y)

k[(1,)]()
"""


def test_a_fixed_kernel_runs_the_same_in_the_interpreter(scan, tmp_path):
    def interpret():
        variables = {**os.environ, "TRITON_INTERPRET": "1"}
        command = [sys.executable, tmp_path / "kernel.py"]
        return subprocess.check_output(command, env=variables, text=True)

    scan(HEAD + INTERPRETED)
    before = interpret()
    report, _ = scan(HEAD + INTERPRETED, "--fix")
    assert report["fixed"] and not report["findings"]
    assert "31.5" in before and interpret() == before


def in_kernel(*lines):
    return "@triton.jit\ndef k(x):\n" + "".join(f"    {it}\n" for it in lines)


@pytest.mark.parametrize(
    "code",
    [
        "N = 1\nN = 2\n" + KERNEL,
        "N = 1\nfrom settings import *\n" + KERNEL,
        "N = 1; M = 2\n" + KERNEL,
        "os = 'linux'\nN = 1\n" + KERNEL,
        "if tl: N = 1\n" + KERNEL,
        "M = (1, 2)\nN = M\n" + KERNEL,
        "N = 'ab'\n" + in_kernel("N.startswith('a')"),
        "N = 1\n" + in_kernel("tl.static_print(f'{N=}')"),
        "libdevice = 1\n" + in_kernel("tl.math.tanh(x)"),
        "from mine import *\n" + in_kernel("tl.math.tanh(x)"),
        "def f():\n    global tl\n    tl = None\n" + in_kernel("tl.math.tanh(x)"),
        "table = {'tanh': tl.math.tanh}",
        "from triton.language.math import tanh\nk[1,](ACTIVATION=tanh)",
        "from triton.language import libdevice\n" + in_kernel("libdevice.max(x, x)"),
        in_kernel("tl.math.max(x, 1e-8)"),
        in_kernel("tl.libdevice.div_rn(x, 3.0)"),
        in_kernel("tl.libdevice.fdiv(x, x)"),
        in_kernel("tl.math.pow(2, x)", "tl.math.pow(x, 1 / 3)", "tl.math.atan2(x, arg1=1.0)"),
        "N = None\n" + in_kernel("x = N is None", "isinstance(N, int)", "float(N)"),
        "N = divmod(7, 2)\n" + in_kernel("a, b = N"),
        "N = 1\n" + in_kernel("return x * N") + "k.fn(3)",
        in_kernel("tl.dot(*x, x, trans_b=True)"),
        in_kernel("tl.dot(x, x, True, trans_b=True)"),
        in_kernel("x.flip()"),
        in_kernel("tl.flip(x,  # why", ")"),
        "c = triton.Config({}, num_consumer_groups=2)\nprint(c.num_consumer_groups)",
        "triton.Config({}, num_consumer_groups=2)\n@triton.jit\ndef k(num_consumer_groups): pass",
        "triton.compiler.ASTSource(f, s, constexprs=a, constants=b)",
        "print(f'{triton.compiler.compiler.triton_key()=}')",
        "unset = triton.compiler.CompiledKernel.launch_enter_hook is None",
        "tl.core._constexpr_to_value([1])",
        "def helper(): pass\n@tl.constexpr_function\ndef f(): return helper()",
    ],
)
def test_unsafe_fixes_are_left_to_a_person(scan, code):
    report, after = scan(HEAD + code, "--fix", "--to", "3.8")
    assert report["findings"] and not report["errors"]
    assert after.decode() == HEAD + code


@pytest.mark.parametrize(
    "old, new",
    [
        (f"{KERNEL}N = 1", f"import os\n{FIXED}N = 1\n{TWIN}"),
        (f"import os\nN = 1\n{TWIN}\n{KERNEL}", f"import os\nN = 1\n{TWIN}\n{FIXED}"),
        (f"import os.path\nN = 1\n{KERNEL}", f"import os.path\nN = 1\n{TWIN}\n{FIXED}"),
        (
            "from triton.language import libdevice as ld\n" + in_kernel("ld.exp(x)"),
            "from triton.language.extra import libdevice as ld\n" + in_kernel("ld.exp(x)"),
        ),
        (
            "from triton.language.math import tanh, exp, pow as p",
            "from triton.language.extra.libdevice import tanh\n"
            "from triton.language.extra.libdevice import pow as p\n"
            "from triton.language.math import exp",
        ),
        (
            "if tl: \\\nfrom triton.language.math import tanh, exp",
            "if tl: \\\nfrom triton.language.extra.libdevice import tanh; "
            "from triton.language.math import exp",
        ),
        (
            "triton.Config({},\n  reg_dec_producer=1,\n  reg_inc_consumer=2)",
            "triton.Config({})",
        ),
        (
            "@tl.constexpr_function\ndef f(n): return max(n, 1)",
            "@triton.constexpr_function\ndef f(n): return max(n, 1)",
        ),
    ],
)
def test_rewrites(scan, old, new):
    report, after = scan(HEAD + old, "--fix")
    assert after.decode() == HEAD + new
    assert not report["findings"] and not report["errors"]


def test_a_fixed_libdevice_call_is_still_libdevice(scan, hopper, tmp_path, capsys):
    body = "v = tl.load(x)", "tl.store(x, tl.libdevice.div_rn(tl.libdevice.sqrt(v), v))"
    scan(HEAD + in_kernel(*body), "--fix")
    kernel = run(tmp_path / "kernel.py", capsys)[0]["k"]
    with triton_graft.disabled("compat"):
        ttir = kernel[(1,)](hopper.put(np.ones(1))).asm["ttir"]
    assert '"__nv_sqrt"' in ttir and '"__nv_ddiv_rn"' in ttir
