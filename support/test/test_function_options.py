"""Functions that Triton's ttgir stage compiles with options of their own."""

import re

import corpus
import pytest
import triton
import triton.language as tl
from triton.compiler import ASTSource

import triton_graft
from triton_graft import compilations

pytestmark = pytest.mark.only_if(corpus.RELEASE != "3.3", reason="Triton 3.3 has no such tasks")


@triton.jit(noinline=True)
def double(X):
    at = X + tl.arange(0, 2048)
    tl.store(at, tl.load(at) * 2)


@triton.jit(noinline=True)
def halve(X):
    at = X + tl.arange(0, 2048)
    tl.store(at, tl.load(at) * 0.5)


@triton.jit
def both(X, n):
    at = X + tl.arange(0, 2048)
    tl.store(at, tl.exp(tl.load(at)))
    double(X + n * 2048)
    if n > 1:
        halve(X + 4096)


@triton.jit(noinline=True)
def multiply(a, C, n):
    total = tl.zeros([128, 128], tl.float32)
    for done in range(0, n, 128):
        total = tl.dot(a.load([0, done]), a.load([done, 0]), total)
    tl.store(C + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128), total)


@triton.jit(noinline=True)
def outer(X):
    double(X)
    double(X + 2048)


@triton.jit(noinline=True)
def total_of(X):
    return tl.sum(tl.load(X + tl.arange(0, 2048)))


def build(kernel):
    types = {"X": "*fp32", "H": "*fp16", "n": "i32"}
    hints = {(index,): [["tt.divisibility", 16]] for index in range(len(kernel.arg_names))}
    source = ASTSource(kernel, {name: types[name] for name in kernel.arg_names}, {}, hints)
    return triton.compile(source, corpus.HOPPER, {"num_warps": 4, "num_stages": 3})


@pytest.fixture
def choose(register, probe_plugin):
    """Gives functions options by their names in Python, and may run them as tasks."""

    def make(point="ttir", as_tasks=True, **options):
        extension = register("gpu_ops", plugin=probe_plugin.with_name("libgpu_ops.so"))

        @extension.hook(point)
        def set_options(compilation):
            names = re.findall(r'tt\.func private @"?([^"(]+)', compilation.ir)
            for name, values in options.items():
                mangled = [each for each in names if f"{name}__" in each]
                compilation.set_function_options(mangled or name, **values)

        if as_tasks:
            extension.add_pass("gpu-ops", at="ttgir", options={"action": "tasks"})
        return extension

    return make


def warps_in_layouts(kernel):
    return set(re.findall(r"warpsPerCTA = \[([\d, ]+)\]", kernel.asm["ttgir"]))


@pytest.mark.parametrize("point", ["source", "ttir"])
def test_each_function_has_its_warps_and_knows_its_alignment(choose, point):
    choose(point, double={"num_warps": 8}, halve={"num_warps": 1})
    kernel = build(both)
    assert warps_in_layouts(kernel) == {"1", "4", "8"}
    assert "tt.func private" not in kernel.asm["ttgir"]
    assert set(re.findall(r"sizePerThread = \[(\d+)\]", kernel.asm["ttgir"])) == {"4"}
    assert kernel.asm["ptx"].count("ld.global.v4") == 2048 // 128 * (2 + 8 + 1) // 8
    assert kernel.metadata.num_warps == 12


@pytest.mark.gpu
def test_the_tasks_run(choose):
    import torch

    choose(double={"num_warps": 8}, halve={"num_warps": 1})
    x = torch.rand(4, 2048, device="cuda")
    expected = torch.stack([x[0].exp(), x[1], x[2] / 2, x[3] * 2])
    with triton_graft.disabled("cpu"):
        both[(1,)](x, 3)
    torch.testing.assert_close(x, expected)


@pytest.mark.parametrize("stages", [1, 4])
def test_descriptors_and_pipelining(choose, stages):
    @triton.jit
    def kernel(H, X, n):
        multiply(tl.make_tensor_descriptor(H, [n, n], [n, 1], [128, 128]), X, n)

    choose(multiply={"num_warps": 8, "num_stages": stages})
    compiled = build(kernel)
    assert "8, 1" in warps_in_layouts(compiled)
    assert ("memdesc<4x128x128xf16" in compiled.asm["ttgir"]) == (stages == 4)
    assert "wgmma" in compiled.asm["ptx"]
    assert compiled.metadata.num_stages == 3


def test_anchored_passes_and_skips_apply_to_each_copy(choose, register):
    choose(double={"num_warps": 8}, halve={"num_warps": 8})
    probe, seen, steps = register(), [], []

    def options(compilation):
        seen.append(compilation.options.num_warps)
        return {"action": "double"}

    probe.add_pass("probe", before="ttgpuir.remove_layout_conversions#2", options=options)
    probe.hook("source")(lambda compilation: compilation.skip("ttgpuir.coalesce#1"))
    with compilations.watch(on_step=lambda compilation, step: steps.append(step)):
        text = build(both).asm["ttgir"]
    assert seen == [8, 4]
    assert text.count("arith.addf") == 3
    assert "sizePerThread = [4]" not in text
    assert steps.count("probe:probe") == 1


def test_a_callee_is_compiled_for_each_caller(choose):
    @triton.jit
    def kernel(X):
        double(X)
        outer(X + 2048)

    choose(as_tasks=False, outer={"num_stages": 1})
    assert len(re.findall(r"tt\.func private @\S*double", build(kernel).asm["ttgir"])) == 2


def test_a_result_is_not_made_up(choose):
    @triton.jit
    def kernel(X):
        tl.store(X, total_of(X))

    choose(as_tasks=False, total_of={"num_stages": 1})
    text = build(kernel).asm["ttgir"]
    assert "tt.reduce" in text
    assert re.search(r"(%\w+) = tt.call.*\n\s*tt.store %\w+, \1 ", text)


def test_the_kernels_own_options_change_nothing(choose):
    stock = build(both).asm["ptx"]
    choose(double={"num_warps": 4})
    assert build(both).asm["ptx"] == stock


def test_a_function_that_turns_out_dead(choose):
    @triton.jit
    def kernel(X, n):
        if n * 0 > 0:
            double(X)

    choose("source", double={"num_warps": 8})
    assert build(kernel).metadata.num_warps == 4


def test_a_call_on_the_wrong_warps_is_refused_at_its_line(choose):
    choose(as_tasks=False, double={"num_warps": 8})
    with pytest.raises(triton_graft.CompileError, match="num_warps=8, but is called with 4") as it:
        build(both)
    assert "double(X + n * 2048)" in str(it.value)


def test_such_functions_do_not_nest(choose):
    @triton.jit
    def kernel(X):
        outer(X)

    choose(outer={"num_warps": 8}, double={"num_warps": 2})
    with pytest.raises(triton_graft.CompileError, match="outer.* cannot call .*double"):
        build(kernel)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"both": {"num_warps": 8}}, "'both', which is no private `noinline`.*choices.*double"),
        ({"double": {"num_warps": 3}}, "power of two"),
        ({"double": {"num_warps": "8"}}, "whole number"),
        ({"double": {"num_ctas": 2}}, "the choices are: num_stages, num_warps"),
        ({"point": "ttgir", "double": {"num_warps": 8}}, "only a hook at"),
    ],
)
def test_mistakes(choose, settings, message):
    choose(**settings)
    with pytest.raises(triton_graft.CompileError, match=message):
        build(both)
