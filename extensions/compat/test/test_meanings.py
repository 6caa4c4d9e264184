"""Which meaning a kernel gets, and what it is told. `test_releases.py` checks each value."""

import functools
import operator
import re
import warnings
from types import ModuleType

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.compiler import CompilationError

import triton_graft
from triton_graft_compat import CompatWarning, extension
from triton_graft_compat._numbers import fits
from triton_graft_compat._shims.recent.parameters import _contradicts

narrows = pytest.mark.only_if(hasattr(tl, "atomic_load"), reason="this Triton widens operands")
after_3_3 = pytest.mark.only_if(hasattr(triton, "knobs"), reason="this is the oldest release")
after_3_4 = pytest.mark.only_if(hasattr(triton, "constexpr_function"), reason="it calls anything")


@pytest.fixture
def written_for():
    yield lambda release: extension.configure(written_for=release)
    extension.configure(written_for=None)


@pytest.fixture
def ttir(hopper, tmp_path, monkeypatch):
    """Compiles afresh. Gives the IR and compat's warnings."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))

    def ttir(kernel, dtype, *more):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            compiled = kernel[(1,)](hopper.put(np.zeros(256, dtype)), *more)
        return compiled.asm["ttir"], [it for it in caught if it.category is CompatWarning]

    return ttir


@triton.jit
def compare(x):
    at = x + tl.arange(0, 16)
    tl.store(at, tl.load(at) > 0.1)


@narrows
def test_precision_is_kept_by_default_and_the_line_is_named(ttir):
    text, (warning,) = ttir(compare, np.float16)
    assert "arith.extf" in text
    assert "changed its meaning in Triton 3.9" in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, compare.starting_line_number + 3)


@narrows
def test_code_for_the_installed_release_can_say_so(ttir, written_for):
    ttir(compare, np.float16)
    written_for("3.9")
    text, caught = ttir(compare, np.float16)
    assert "arith.extf" not in text and not caught


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.int32, np.int64])
def test_a_kernel_that_no_change_touches_is_as_on_stock_triton(ttir, dtype):
    @triton.jit
    def kernel(x):
        at = x + tl.arange(0, 16)
        v = tl.load(at)
        w = tl.where((v > 0) & (v != -100), tl.maximum(v, v + 1), v * 2)
        tl.store(at, tl.cumsum(w) + tl.max(w) + tl.sort(w) + min(3, 4) + tl.cdiv(9, 2))

    text, caught = ttir(kernel, dtype)
    with triton_graft.disabled("compat"):
        assert ttir(kernel, dtype)[0] == text and not caught


@narrows
def test_a_kernel_that_needs_the_new_meaning_gets_it(ttir):
    @triton.jit
    def kernel(x):
        at = x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        v = tl.load(at)
        tl.static_assert(tl.minimum(v, 0.5).dtype == tl.float16)
        tl.store(at, tl.dot(tl.maximum(v, 0.0), v))

    text, caught = ttir(kernel, np.float16)
    assert "xf16> * tensor<16x16xf16>" in text and not caught


@triton.jit
def larger(a, b):
    return tl.maximum(a, b)


@narrows
def test_a_combining_function_keeps_its_type_and_nothing_is_printed(ttir, capfd):
    @triton.jit
    def kernel(x):
        tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 16)).to(tl.bfloat16), 0, larger))

    assert not ttir(kernel, np.float32)[1]
    assert capfd.readouterr() == ("", "")


def test_a_kernel_that_needs_an_old_meaning_gets_it(ttir):
    @triton.jit
    def kernel(x, N: tl.constexpr):
        tl.store(x, tl.cdiv(N, 4).to(tl.float32) + min(N, 3).to(tl.float32))

    assert "6.000000e+00" in ttir(kernel, np.float32, 10)[0]


@narrows
@pytest.mark.parametrize("is_old", [False, True])
def test_the_error_is_the_kernels_real_fault(ttir, is_old):
    @triton.jit
    def kernel(x, IS_OLD: tl.constexpr):
        v = tl.load(x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :])
        tl.dot(tl.maximum(v, 0.0), v.to(tl.float32) if IS_OLD else v)
        tl.arange(0, 3)

    with pytest.raises(CompilationError, match="power of 2"):
        ttir(kernel, np.float16, is_old)


@after_3_3
def test_a_gain_is_taken_back_only_on_request(ttir, written_for):
    @triton.jit
    def kernel(x):
        at = x + tl.arange(0, 16)
        tl.store(at, tl.cumsum(tl.load(at)) // 2)

    assert "arith.extsi" in ttir(kernel, np.int8)[0]
    written_for("3.3.1")
    assert "arith.extsi" not in ttir(kernel, np.int8)[0]


@pytest.mark.parametrize("release", ["three", 3.6, "3"])
def test_a_bad_release_is_refused_and_compat_stays_on(release, written_for, ttir):
    with pytest.raises(Exception, match="written_for"):
        written_for(release)
    assert extension.enabled and extension.options["written_for"] is None
    assert ttir(compare, np.float32)[0]


@pytest.mark.parametrize("name", ["float16", "float32", "int8", "uint8", "int32"])
def test_fits_agrees_with_numpy(name):
    numbers = [0, 1, -1, 127, 128, 255, 2049, 65504, 2**24 + 1, 2**31, 0.5, 0.1, 2.0**-14, 1e39]
    with np.errstate(all="ignore"):
        for number in numbers:
            exact = np.array(number).astype(name).item() == number
            assert fits(number, getattr(tl, name)) == exact, number


@after_3_4
def test_a_plain_functions_source_is_in_the_key(ttir, tmp_path, monkeypatch):
    def compiled_with(factor):
        path = tmp_path / f"helpers{factor}.py"
        path.write_text(f"def scale():\n    return {factor}\n")
        module = ModuleType("helpers")
        exec(compile(path.read_text(), path, "exec"), vars(module))
        monkeypatch.setitem(globals(), "helpers", module)

        @triton.jit
        def kernel(x):
            tl.store(x, helpers.scale() + operator.neg(1))  # noqa: F821

        return ttir(kernel, np.int32)[0]

    assert "41 : i32" in compiled_with(42)
    assert "76 : i32" in compiled_with(77)


@after_3_4
@pytest.mark.parametrize("callee", [lambda: 1, functools.partial(abs, 1), {}.__len__])
def test_a_function_whose_result_has_no_key_stays_refused(ttir, callee, monkeypatch):
    monkeypatch.setitem(globals(), "helpers", ModuleType("helpers"))
    helpers.callee = callee  # noqa: F821

    @triton.jit
    def kernel(x):
        tl.store(x, helpers.callee())  # noqa: F821

    with pytest.raises(RuntimeError, match="Unsupported function"):
        ttir(kernel, np.int32)


@after_3_3
def test_a_tensor_of_one_element_may_stand_for_an_annotated_number(ttir, hopper):
    @triton.jit
    def kernel(x, number: float, pointer: float):
        tl.store(x, number * tl.load(pointer))

    one = hopper.put(np.ones(1, np.float32))
    one.shape = (1,)
    head = re.search(r"tt.func.*", ttir(kernel, np.float32, one, one)[0])[0]
    assert re.findall(r"%\w+: ([^ ,)]+)", head) == ["!tt.ptr<f32>", "f32", "!tt.ptr<f32>"]


def test_a_misspelt_name_to_restore_still_stops_the_tuning(hopper):
    configs = [triton.Config({}, num_warps=it) for it in (1, 2)]
    bench = {"do_bench": lambda call, quantiles: [call(), 1, 1]}

    @triton.autotune(configs, [], restore_value=["y"], **bench)
    @triton.jit
    def kernel(x):
        tl.store(x, tl.load(x) + 1)

    with pytest.raises(KeyError, match="y"):
        kernel[(1,)](hopper.put([0]))


@narrows
def test_each_line_with_an_old_meaning_is_named(ttir):
    @triton.jit
    def kernel(x):
        v = tl.load(x)
        tl.store(x, v > 0.1)
        tl.store(x + 1, v > 0.1)

    first, second = ttir(kernel, np.float16)[1]
    assert second.lineno == first.lineno + 1


@narrows
@pytest.mark.parametrize("use", ["join", "atomic", "shared helper"])
def test_an_attempt_that_the_verifier_refuses_prints_nothing(ttir, capfd, use):
    @triton.jit
    def kernel(x, USE: tl.constexpr):
        v = tl.load(x + tl.arange(0, 16)).to(tl.bfloat16)
        if USE == "join":
            tl.store(x, tl.sum(tl.join(tl.maximum(v, v), v)))
        elif USE == "atomic":
            tl.atomic_cas(x, tl.maximum(tl.load(x), 0.0), tl.load(x))
        else:
            tl.store(x, larger(v.sum(), v.sum()) + tl.reduce(v, 0, larger))

    assert not ttir(kernel, np.float16, use)[1]
    assert capfd.readouterr() == ("", "")


@narrows
@pytest.mark.parametrize(
    ("constraints", "pack", "dtype"),
    [("=h,h", 1, "f16"), ("=r,r", 2, "f16"), ("=h,r,~{memory}", 1, "f32"), ("=r,r,r", 2, "f32")],
)
def test_inline_asm_gets_operands_that_fit_its_registers(ttir, constraints, pack, dtype):
    @triton.jit
    def kernel(x, CONSTRAINTS: tl.constexpr, PACK: tl.constexpr):
        at = x + tl.arange(0, 256)
        v = tl.maximum(tl.load(at), 0.0)
        tl.store(at, tl.inline_asm_elementwise("", CONSTRAINTS, [v], tl.float16, True, pack=PACK))

    text, _ = ttir(kernel, np.float16, constraints, pack)
    assert re.search(r"inline_asm.* : tensor<256x(\w+)> ->", text)[1] == dtype


@after_3_3
def test_numpy_numbers_that_do_not_fit_int_keep_their_value():
    values = np.int64(2**33), np.float32(2.5), np.int64(5), True
    assert [_contradicts("i32", it, False) for it in values] == [True, True, False, False]


@after_3_4
def test_what_a_plain_function_reads_is_in_the_key(ttir, monkeypatch):
    monkeypatch.setitem(globals(), "helpers", ModuleType("helpers"))

    def compiled_with(default, attribute):
        def scale(factor=default):
            return factor * helpers.SIZE  # noqa: F821

        vars(helpers).update(scale=scale, SIZE=attribute)  # noqa: F821

        @triton.jit
        def kernel(x):
            tl.store(x, helpers.scale())  # noqa: F821

        return ttir(kernel, np.int32)[0]

    for default, attribute in ((7, 11), (9, 11), (9, 13)):
        assert f"{default * attribute} : i32" in compiled_with(default, attribute)


@triton.jit
def add_floored(a, b):
    return a + tl.maximum(b.to(tl.float16), 0.1)


@narrows
def test_precision_is_kept_inside_a_combining_function(ttir):
    @triton.jit
    def kernel(x):
        tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 16)), 0, add_floored))

    text, caught = ttir(kernel, np.float32)
    assert re.search(r"maxnumf .* : f32", text) and len(caught) == 1
