"""Code that only another release reaches is neither reported nor rewritten."""

import pkgutil

import pytest
import triton

import triton_graft
from triton_graft_compat import _catalog
from triton_graft_compat._scan.guards import presence

HEAD = """\
import contextlib, functools, importlib.metadata, importlib.util, operator, os, re, sys
import pkg_resources, pytest, triton
import triton.language as tl
from packaging import version
from packaging.specifiers import SpecifierSet
from packaging.version import Version
V = triton.__version__
"""
OLD = "from triton.language.math import tanh"
HELPER = """\
import importlib
from packaging.version import Version
def compare(package, operator, target):
    try:
        module = importlib.import_module(package)
    except ImportError:
        return False
    return operator(Version(module.__version__), Version(target))
import triton
VERSION = Version(triton.__version__)
IS_NEW = VERSION.major >= 3
"""


@pytest.fixture
def verdict(scan, tmp_path):
    def verdict(code, *options):
        (tmp_path / "helpers.py").write_text(HELPER)
        source = HEAD + code.replace("OLD", OLD) + "\n"
        report, after = scan(source, "--fix", *options, only_it=True)
        assert not report["errors"]
        if after.decode() != source:
            return "rewritten"
        return "reported" if report["findings"] else "skipped"

    return verdict


@pytest.mark.parametrize(
    "setup, test",
    [
        ("", 'int(triton.__version__.split(".")[0]) >= 3'),
        ("", 'V >= "3.0.0"'),
        ("", 'not V.startswith(("1.", "2."))'),
        ("", 'V[0] == "3"'),
        ("", "float(V[:3]) > 2.3"),
        ("", 'version.parse(V) >= version.parse("3.0.0")'),
        ("", 'Version(Version(V).base_version) > Version("2.3.1")'),
        ("", "Version(V).major not in (1, 2)"),
        ("", 'Version("2.1") < Version(V) < Version("4")'),
        ("", 'V in SpecifierSet(">=3")'),
        ("", 'tuple(map(int, V.split(".")[:2])) >= (3, 0)'),
        ("", '[int(it) for it in V.split("+")[0].split(".") if it.isdigit()] >= [3]'),
        ("", r'int(re.match(r"(\d+)\.", V).group(1)) > 2'),
        ("", 'importlib.metadata.version("triton") >= "3"'),
        ("", 'pkg_resources.get_distribution("triton").parsed_version.major > 2'),
        ("", 'getattr(triton, "__version__", "0") >= "3"'),
        ("", '(major := V.partition(".")[0]) != "2"'),
        ("", 'os.getenv("FORCE") or V >= "3"'),
        ("from distutils.version import LooseVersion", 'LooseVersion(V) >= "3.0"'),
        ("from triton import __version__ as v", 'v > "3"'),
        ('a, b, *_ = map(int, V.split("."))', "a * 100 + b >= 300"),
        ('NEW = V >= "3"\nLEGACY = not NEW', "not LEGACY"),
        ('NEW = False\nif V >= "3":\n    NEW = True', "NEW"),
        ('NEW = True\nif V < "3":\n    NEW = False', "NEW is True"),
        ("try:\n    import triton.ops\n    A = 1\nexcept ImportError:\n    A = 0", "not A"),
        ("try:\n    from triton import knobs\nexcept ImportError:\n    knobs = None", "knobs"),
        ('@functools.cache\ndef at_least(it="3"):\n    return V >= it', "at_least()"),
        ('def new():\n    if V < "3":\n        return False\n    return True', "new()"),
        ('class Flags:\n    new = V >= "3"', "Flags.new"),
        ("from helpers import compare", 'compare("triton", operator.ge, "3.0.0")'),
        ("from helpers import *", "IS_NEW"),
        ("from helpers import VERSION", "VERSION.release >= (3,)"),
        ("from . import helpers", "helpers.IS_NEW"),
        ("", 'not hasattr(tl.math, "tanh")'),
        ("", 'hasattr(tl, "extra") and hasattr(tl.extra, "libdevice")'),
        ("", 'hasattr(tl, "make_tensor_descriptor")'),
        ("", 'getattr(tl, "libdevice", None) is None'),
        ("", '"tanh" not in dir(tl.math)'),
        ("", 'not importlib.util.find_spec("triton.ops")'),
    ],
)
def test_spellings_of_a_new_release(verdict, setup, test):
    assert verdict(f"{setup}\nif {test}:\n    pass\nelse:\n    OLD") == "skipped"
    assert verdict(f"{setup}\nif {test}:\n    OLD") == "reported"


@pytest.mark.parametrize(
    "shape",
    [
        "if {new}: pass\nelif os.name: OLD",
        "f = None if {new} else tl.math.tanh",
        "f = {new} or tl.math.tanh",
        "def f():\n    if {new}:\n        return\n    OLD",
        "def f():\n    if {new}:\n        raise ValueError\n    OLD",
        "def f():\n    with open(0):\n        if {new}: return\n        OLD",
        "for _ in 'ab':\n    if {new}: continue\n    OLD",
        "match {new}:\n    case True: pass\n    case _: OLD",
        "def f():\n    if NEW: return\n    OLD\nNEW = {new}",
        "class C:\n    def f(s):\n        if not s.up: OLD\n    def g(s): s.up = {new}",
        "def _old(): OLD\nf = None if {new} else _old",
        "@pytest.mark.skipif({new}, reason='')\ndef test(): OLD",
        "A = tl.constexpr({new})\n@triton.jit\ndef k(x):\n    if not A: tl.math.tanh(x)",
        "if {new}:\n    N = tl.constexpr(1)\nelse:\n    N = 1\n@triton.jit\ndef k(): N",
        "N = 1\nif {new}:\n    N = tl.constexpr(N)\n@triton.jit\ndef k(): N",
        "if {new}:\n    import mine as m\nelse:\n    import triton.language.math as m\nm.tanh",
        "if not {new}:\n    triton.Config({{}}, num_consumer_groups=1)",
    ],
)
def test_shapes_of_a_branch(verdict, shape):
    assert verdict(shape.format(new='(V >= "3")')) == "skipped"
    assert verdict(shape.format(new='(V >= "4")')) != "skipped"


NEW = "from triton.language.extra.libdevice import tanh"


@pytest.mark.parametrize(
    "code, expected",
    [
        (f"try: {NEW}\nexcept ImportError: OLD", "skipped"),
        ("try: from triton.ops import a, b\nexcept ImportError: pass", "skipped"),
        (f"try: OLD\nexcept ImportError: {NEW}", "skipped"),
        (f"try: {NEW}\nexcept Exception:\n    try: OLD\n    except: tl.libdevice", "skipped"),
        ("try: import triton.ops\nexcept ImportError: pass\nelse: OLD", "skipped"),
        ("with contextlib.suppress(AttributeError):\n    tl.advance\n    OLD", "skipped"),
        (f"def f():\n  try:\n    {NEW}\n    return tanh(1)\n  except ImportError: OLD", "skipped"),
        (
            f"def f():\n  try:\n    {NEW}\n    return 1\n  except ImportError: pass\n  OLD",
            "skipped",
        ),
        ("try: triton.compiler.ASTSource(f, s, constants=c)\nexcept TypeError: pass", "skipped"),
        ("if hasattr(k.metadata, 'cluster_dims'): k.metadata.cluster_dims", "skipped"),
        ("if not hasattr(tl.math, 'tanh'): tl.math.tanh = f\ntl.math.tanh", "skipped"),
        ("try: import triton.ops\nexcept ImportError: OLD", "reported"),
        ("try: import apex\nexcept ImportError: triton.ops", "reported"),
        # The name is there, and fails when it is called.
        ("if hasattr(tl, 'make_block_ptr'): tl.make_block_ptr", "reported"),
        # What cannot be decided may be either.
        ("from elsewhere import triton_version\nif triton_version() < 3: OLD", "reported"),
        ("from elsewhere import older\nif older('triton', '3.0'): OLD", "reported"),
        ("def f(old):\n    if old: OLD\nf(V < '3')", "reported"),
        ("def f(a):\n    if a and V >= '3': return\n    OLD", "reported"),
        ("if V == '3.9.1': OLD", "reported"),
        ("if V >= '3': raise ImportError\nOLD", "reported"),
        ("a = []\nfor _ in b:\n    if a and V > '3': OLD\n    a.append(1)", "reported"),
        ("if V > '3': m = tl.math\nelse: import mine as m\nm.tanh", "reported"),
        # These have nothing to do with the version.
        ("DEBUG = False\nif DEBUG: OLD", "rewritten"),
        ("if triton.knobs.runtime.interpret: pass\nelse: OLD", "rewritten"),
        ("try: OLD\nexcept ModuleNotFoundError: pass", "rewritten"),
        ("try: OLD\nexcept ImportError: raise", "rewritten"),
        ("if V < '3': raise ImportError\nOLD", "rewritten"),
        ("def f():\n    with pytest.raises(OSError): raise OSError\n    OLD", "rewritten"),
    ],
)
def test_probes_and_doubts(verdict, code, expected):
    assert verdict(code) == expected


def test_the_release_decides(verdict):
    code = "if Version(V) < Version('3.6'):\n    triton.runtime.cache.default_cache_dir()"
    found = [verdict(code, "--to", it) for it in ("3.3", "3.5", "3.6")]
    assert found == ["skipped", "reported", "skipped"]


@pytest.mark.parametrize(
    "code",
    [
        "a = V\n" + "a = a + a\n" * 99,
        "if V * 10**10 or 9**9**9 or re.match('(a*)*b', 'a' * 99 + V): pass",
        "def f(): return f() + f() + f() + f() + f()\nif f(): pass",
        "a = " + " + ".join(["V"] * 400),
    ],
    ids=len,
)
def test_costly_expressions_are_not_computed(verdict, code):
    assert verdict(f"{code}\nimport triton.ops") == "reported"


def test_the_table_of_names_matches_this_release():
    def exists(name):
        try:
            with triton_graft.disabled("compat"):
                return pkgutil.resolve_name(name) is not NotImplemented
        except AttributeError:
            return False

    # This one imports PyTorch.
    names = {*presence.ADDED, *_catalog.NAMES} - {"triton.tools.experimental_descriptor"}
    assert [it for it in names if presence.has(it, triton.__version__) != exists(it)] == []
