"""What other files do with a file decides what may be rewritten in it."""

import pytest

HEAD = "import triton\nimport triton.language as tl\nOLD = triton.__version__ < '3'\n"
TANH = "@triton.jit\ndef k(x):\n    tl.math.tanh(x)\n"
GLOBAL = "N = 1\n@triton.jit\ndef k(x):\n    x + N\n"


@pytest.fixture
def is_fixed(scan, tmp_path):
    def is_fixed(kernel, *others):
        for name, text in zip(("first", "second"), others):
            (tmp_path / f"{name}.py").write_text(HEAD + text)
        report, after = scan(HEAD + kernel, "--fix", only_it=True)
        assert not report["errors"] and bool(report["findings"]) != bool(report["fixed"])
        return after.decode() != HEAD + kernel

    return is_fixed


@pytest.mark.parametrize(
    "others",
    [
        ["if {test}: from kernel import k"],
        ["if {test}: from . import kernel"],
        ["from kernel import k as f\ndef run():\n    if {test}: f[1,](0)"],
        ["from kernel import *\nf = k if {test} else None"],
        ["import kernel\nf = {test} and kernel.k"],
        ["import kernel", "if {test}: import first"],
        ["from kernel import k", "import first\nif {test}: first.k"],
        ["import kernel\nclass A:\n    def f(s): A, kernel.k", "import first\n{test} and first.A"],
    ],
)
def test_a_kernel_that_only_a_version_test_leads_to_is_left(is_fixed, others):
    assert not is_fixed(TANH, *(it.format(test="OLD") for it in others))
    assert is_fixed(TANH, *(it.format(test="input()") for it in others))


@pytest.mark.parametrize(
    "others",
    [
        ["if OLD: from kernel import k", "from kernel import k"],
        ["import second, kernel", "import first"],
        ["from kernel import k\ndef f(): g()\ndef g(): f(), k"],
    ],
)
def test_one_unguarded_way_is_enough(is_fixed, others):
    assert is_fixed(TANH, *others)


@pytest.mark.parametrize(
    "kernel",
    [
        TANH + "from other import triton_version\nif triton_version() < 3: k",
        "def _old(): k\n" + TANH + "f = _old if OLD else None",
        TANH + "class Old:\n    def f(self): k\nif OLD: Old",
        TANH + "f = {'2': k, '3': None}[triton.__version__[0]]",
        "assert OLD\n" + TANH,
        TANH + "import unittest\n@unittest.skipUnless(OLD, '')\ndef f(): k",
    ],
)
def test_guards_at_a_distance(is_fixed, kernel):
    assert not is_fixed(kernel)


@pytest.mark.parametrize(
    "kernel, others",
    [
        (GLOBAL, ["import kernel as module", "from first import module\nmodule.N = 2"]),
        (GLOBAL, ["from kernel import k\nk.fn.__globals__.update(settings)"]),
        (GLOBAL, ["import sys\nvars(sys.modules['kernel']).update(settings)"]),
        (GLOBAL, ["from kernel import k\nk._unsafe_update_src(k.src.replace(name, '2'))"]),
        (TANH, ["from kernel import *", "from mine import libdevice\nfrom first import *"]),
        ("from triton.language.math import tanh", ["from kernel import tanh\nk[1,](ACT=tanh)"]),
        ("c = triton.Config({}, reg_dec_producer=2)", ["def f(c): return c.reg_dec_producer"]),
    ],
)
def test_a_fix_that_another_file_would_notice_is_left(is_fixed, kernel, others):
    assert not is_fixed(kernel, *others)
    assert is_fixed(kernel, "", "")


HOOK = "from triton import JITFunction\nJITFunction.{0} = print\nassert JITFunction.{0}\n"


@pytest.mark.parametrize("hook", ["cache_hook", "compiled_hook"])
@pytest.mark.parametrize(
    "use",
    [
        "class Mine(JITFunction): pass\nMine.{0}",
        "class Mine(JITFunction):\n    def run(self): self.{0}()",
        "class Mine(JITFunction):\n    {0} = None",
        "def f(kernel): return kernel.{0}, type(kernel).{0}",
        "getattr(JITFunction, '{0}', None)",
        "mock.patch('triton.JITFunction.{0}', None)",
        "f'{{JITFunction.{0}}}'",
    ],
)
def test_a_hook_with_a_use_that_would_stay_is_left(scan, tmp_path, hook, use):
    here, use = HEAD + HOOK.format(hook), use.format(hook)
    assert scan(here + use, "--fix")[1].decode() == here + use
    (tmp_path / "other.py").write_text(f"from triton import JITFunction\n{use}")
    assert scan(here, "--fix")[1].decode() == here


@pytest.mark.parametrize("only_it", [False, True])
def test_a_hook_moves_in_all_files_or_none(scan, tmp_path, only_it):
    (other := tmp_path / "other.py").write_text(text := HEAD + HOOK.format("cache_hook"))
    after = scan(text, "--fix", only_it=only_it)[1].decode()
    assert after == other.read_text()
    assert after.count("knobs.runtime.jit_cache_hook") == (0 if only_it else 2)
