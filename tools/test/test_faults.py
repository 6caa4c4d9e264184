"""The cause of a failure, from real errors of the installed Triton and from what wraps them."""

import pickle
import subprocess
import sys
import traceback

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language import cdiv as divide_up

from triton_graft_tools._compare.causes import group
from triton_graft_tools._compare.junit import read_junit
from triton_graft_tools._faults import classify, of_result
from triton_graft_tools._portable.exceptions import chains


@triton.jit
def library_directly(x):
    tl.store(x, tl.cdiv(tl.load(x), None))


@triton.jit
def halve(value):
    return tl.cdiv(value, None)


@triton.jit
def library_through_a_helper(source):
    tl.store(source, halve(tl.load(source) + 1))


@triton.jit
def library_by_another_name(x):
    tl.store(x, divide_up(tl.load(x), None))


@triton.jit
def another_of_the_library(x):
    tl.store(x, tl.swizzle2d(tl.load(x), 0, 4, None, 2)[0])


@triton.jit
def builtin_rule(x):
    tl.store(x + tl.arange(0, 3), 0)


@triton.jit
def builtin_rule_again(out):
    lanes = tl.arange(4, 104)
    tl.store(out + lanes, lanes)


@triton.jit
def another_rule_of_that_builtin(x):
    tl.store(x + tl.arange(8, 4), 0)


@triton.jit
def branches(x):
    total = 0
    if tl.load(x) > 0:
        total = tl.zeros([4], tl.float32)
    tl.store(x, total)


@triton.jit
def branches_again(x):
    block = tl.zeros([2, 8], tl.int8)
    if tl.load(x) > 0:
        block = 1.0
    tl.store(x, block)


@triton.jit
def undefined(x):
    tl.store(x, scale)  # noqa: F821


@triton.jit
def undefined_again(x):
    tl.store(x, BLOCK_M)  # noqa: F821


@triton.jit
def keyword(x):
    tl.store(x, tl.sum(tl.load(x + tl.arange(0, 4)), along=0))


@triton.jit
def keyword_again(y):
    values = tl.load(y + tl.arange(0, 8))
    tl.store(y, tl.sum(values, along=0))


@triton.jit
def keyword_of_another(x):
    tl.store(x, tl.max(tl.load(x + tl.arange(0, 4)), along=0))


@triton.jit
def asserts(x):
    tl.static_assert(x.dtype.element_ty == tl.float16)


@triton.jit
def asserts_something_else(x):
    tl.static_assert(x.dtype.element_ty == tl.int8)


CAUSES = [
    ("tl.cdiv", [library_directly, library_through_a_helper, library_by_another_name]),
    ("tl.swizzle2d", [another_of_the_library]),
    ("tl.arange", [builtin_rule, builtin_rule_again]),
    ("tl.arange", [another_rule_of_that_builtin]),
    ("a rule of the front end", [branches, branches_again]),
    ("a rule of the front end", [undefined, undefined_again]),
    ("tl.sum(along=)", [keyword, keyword_again]),
    ("tl.max(along=)", [keyword_of_another]),
    ("a static_assert of asserts", [asserts]),
    ("a static_assert of asserts_something_else", [asserts_something_else]),
]


def build(kernel):
    source = triton.compiler.ASTSource(kernel, {kernel.arg_names[0]: "*i32"})
    triton.compile(source, target=GPUTarget("cuda", 90, 32))


def error_of(action, *arguments):
    with pytest.raises(BaseException) as caught:  # noqa: B017
        action(*arguments)
    return caught.value


def live(error):
    return of_result({"status": "error", "text": "", "chains": chains(error)})


def printed(error):
    return classify("error", "".join(traceback.format_exception(error)))


def causes_of(faults):
    found = group((fault, {"id": name}) for name, fault in faults.items())
    return sorted((each.fault.at_fault, [x["id"] for x in each.members]) for each in found)


@pytest.mark.parametrize("evidence", [live, printed])
def test_a_cause_is_the_function_or_the_rule_whichever_kernel_met_it(evidence):
    # Text does not say where a bare name came from.
    kernels = [
        x for _, each in CAUSES for x in each if evidence is live or "name" not in x.__name__
    ]
    faults = {kernel.__name__: evidence(error_of(build, kernel)) for kernel in kernels}
    expected = [(name, [x.__name__ for x in each if x in kernels]) for name, each in CAUSES]
    assert causes_of(faults) == sorted(expected)


class InductorError(Exception):
    pass


def hidden_behind_its_text(kernel):
    try:
        build(kernel)
    except Exception as error:
        wrapper = InductorError(f"{type(error).__name__}: {error}\n\nSet TORCH_LOGS")
        raise wrapper.with_traceback(error.__traceback__) from None


def sent_as_a_traceback(kernel):
    text = "".join(traceback.format_exception(error_of(build, kernel)))
    raise InductorError(f"SubprocException: An exception occurred in a subprocess:\n\n{text}")


def pickled(kernel):
    raise pickle.loads(pickle.dumps(error_of(build, kernel)))


def expecting_another(kernel):
    with pytest.raises(Exception, match="something else"):
        build(kernel)


def with_a_broken_fallback(kernel):
    try:
        build(kernel)
    except Exception:
        {}["fallback"]


def after_a_miss_in_a_cache(kernel):
    try:
        {}["kernel"]
    except KeyError:
        build(kernel)


@pytest.mark.parametrize("evidence", [live, printed])
@pytest.mark.parametrize("kernel", [library_directly, builtin_rule, branches])
def test_what_wraps_an_error_does_not_change_its_cause(kernel, evidence):
    wrappers = [build, hidden_behind_its_text, sent_as_a_traceback, pickled, expecting_another]
    wrappers += [with_a_broken_fallback, after_a_miss_in_a_cache]
    faults = {each.__name__: evidence(error_of(each, kernel)) for each in wrappers}
    assert causes_of(faults) == [(faults["build"].at_fault, list(faults))]


def test_a_failure_that_lost_its_details_joins_no_cause_if_several_fit():
    faults = {
        x.__name__: live(error_of(build, x)) for x in (builtin_rule, another_rule_of_that_builtin)
    }
    faults["lost"] = classify(
        "error", "CompilationError: at 2:4:\ndef f():\n    tl.arange(1)\n    ^"
    )
    assert [name for name, _ in causes_of(faults)] == ["tl.arange"] * 3


SUITE = """
import numpy as np, pytest, test_faults as kernels
def test_a(): kernels.build(kernels.library_directly)
def test_b(): kernels.build(kernels.library_through_a_helper)
def test_c(): kernels.expecting_another(kernels.library_directly)
def test_d(): kernels.build(kernels.undefined)
def test_e(): kernels.build(kernels.undefined_again)
def check(value): np.testing.assert_allclose(value, 0)
def test_f(): check(1)
def test_g(): check(2)
class Launcher:
    def __getitem__(self, grid): return float
scale = Launcher()
def test_h(): assert np.allclose(scale[(1,)](1), 0)
def test_i(): assert np.allclose(scale[(2,)](2), 0)
"""


@pytest.mark.parametrize("style", ["auto", "short"])
def test_pytests_own_tracebacks_in_junit_xml(style, graft, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(request.path.parent))
    (tmp_path / "test_s.py").write_text(SUITE)
    subprocess.run([sys.executable, "-m", "pytest", f"--tb={style}", "--junitxml=new.xml"])
    cases = "".join(f'<testcase classname="test_s" name="test_{x}"/>' for x in "abcdefghi")
    (tmp_path / "old.xml").write_text(f"<testsuite>{cases}</testsuite>")
    causes = graft("compare", "--old", "old.xml", "--new", "new.xml")[1]["causes"]
    assert {each["at_fault"]: "".join(x[-1] for x in each["tests"]) for each in causes} == {
        "tl.cdiv": "abc",
        "a rule of the front end": "de",
        "test_s.py:test_f": "f",
        "test_s.py:test_g": "g",
        "the kernel scale": "hi",
    }


@pytest.mark.parametrize(
    "attributes, expected",
    [
        ('classname="tests.GPU.test_a"', "tests/GPU/test_a.py::t"),
        ('classname="tests.GPU.test_a.TestB.Inner"', "tests/GPU/test_a.py::TestB::Inner::t"),
        ('classname="v1.2.Checks.lower"', "v1.2/Checks.py::lower::t"),
        ('classname="KernelTests" file="inductor/test_k.py"', "inductor/test_k.py::KernelTests::t"),
    ],
)
def test_the_ids_of_junit_xml_are_pytests(attributes, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v1.2").mkdir()
    (tmp_path / "v1.2/Checks.py").touch()
    (tmp_path / "r.xml").write_text(f'<testsuite><testcase {attributes} name="t"/></testsuite>')
    assert list(read_junit([tmp_path / "r.xml"])) == [expected]


def traceback_of(message, function="run"):
    return f'Traceback (most recent call last):\n  File "/a/b.py", line 1, in {function}\n{message}'


def test_removed_apis_are_told_apart_and_families_kept_together():
    messages = [
        "AttributeError: module 'triton.language' has no attribute '_experimental_descriptor_load'",
        "ModuleNotFoundError: No module named 'triton.tools.experimental_descriptor'",
        "AttributeError: type object 'CompiledKernel' has no attribute 'launch_enter_hook'",
        "AttributeError: type object 'CompiledKernel' has no attribute 'launch_exit_hook'",
        "AttributeError: module 'triton.language' has no attribute 'one'",
        "AttributeError: module 'triton.language' has no attribute 'other'",
    ]
    ids = [classify("error", traceback_of(each)).id for each in messages]
    assert [ids.index(each) for each in ids] == [0, 0, 2, 2, 4, 5]


def test_one_generic_message_may_have_several_causes():
    text = traceback_of("RuntimeError: PassManager::run failed", "make_llir")
    log = "k.py:{}:1: error: '{}' op is wrong\nnote: Pipeline failed while executing [`{}` on x]: y"
    cases = [(1, "tt.dot", "A"), (2, "tt.dot", "A"), (1, "tt.load", "A"), (1, "tt.dot", "B")]
    ids = [classify("error", text, log.format(*each)).id for each in cases]
    assert [ids.index(each) for each in ids] == [0, 0, 2, 3]
    places = {classify("error", traceback_of("AssertionError", name)).id for name in ("f", "g")}
    assert len(places) == 2
