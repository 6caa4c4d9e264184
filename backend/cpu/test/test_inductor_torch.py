"""What the back end changes in torch.compile under `cpu_backend="triton"`."""

import math
import platform
import re

import pytest
import torch
import triton
import triton.language as tl
from torch._inductor import config
from torch._inductor.utils import run_and_get_code
from torch.nn import functional

import triton_graft
from triton_graft_cpu._inductor import CpuTarget


@pytest.fixture(autouse=True)
def triton_for_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()
    torch.manual_seed(0)
    with config.patch(cpu_backend="triton", compile_threads=1):
        yield


def code_of(function, *inputs, tolerance=1e-4, **options):
    """Holds the results against eager's in fp64, and returns the generated Python."""
    results, code = run_and_get_code(torch.compile(function, **options), *inputs)
    exact = [x.detach().double().requires_grad_(x.requires_grad) for x in inputs]
    for result, wanted in zip(results, function(*exact), strict=True):
        limit = tolerance * wanted.abs().max().item()
        torch.testing.assert_close(result.double(), wanted, rtol=0, atol=limit)
    return "".join(code)


def blocks_in(code):
    return [eval(text) for text in re.findall(r"'graft_blocks': (\{.*?\})", code)]


def test_blocks_are_long_where_memory_is_contiguous():
    def function(x, scale):
        return x.sum(0), x.t().contiguous() + 1, (x * scale).relu()

    code = code_of(function, torch.randn(5000, 64), torch.randn(64))
    blocks = blocks_in(code)
    assert len(blocks) == code.count("@triton.jit\ndef triton_")
    assert {"XBLOCK": 64, "R0_BLOCK": 8} in blocks
    assert any(each.keys() == {"XBLOCK", "YBLOCK"} for each in blocks)


def test_a_long_sum_across_memory_is_accurate():
    code_of(lambda x: [x.sum(0)], torch.rand(1 << 20, 3) + 1, tolerance=2e-6)


def test_ragged_and_dynamic_rows():
    def function(x, scale):
        return (x * scale).softmax(1), x.var(0), x + scale, x.argmax(0).double()

    for shape in ((301, 700), (17, 1301)):
        code_of(function, torch.randn(shape), torch.randn(shape[1]), dynamic=True)


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
def test_one_token_is_decoded_without_the_libraries(dtype, tolerance):
    def decode(x, weight, bias, keys, values, mask):
        query = functional.linear(x, weight, bias).view(1, 4, 1, 24)
        query = torch.cat([-query[..., 12:], query[..., :12]], -1)
        keys, values = (each.repeat_interleave(2, 1) for each in (keys, values))
        mixed = functional.scaled_dot_product_attention(query, keys, values, mask)
        return mixed, mixed.view(1, 96) @ weight

    mask = torch.zeros(1, 4, 1, 50)
    mask[..., 30:] = mask[:, 2] = -math.inf
    inputs = (
        torch.randn(1, 70),
        torch.randn(96, 70) / 8,
        torch.randn(96),
        *torch.randn(2, 1, 2, 50, 24),
    )
    code = code_of(decode, *(each.to(dtype) for each in (*inputs, mask)), tolerance=tolerance)
    assert not re.search(r"^ +(buf\d+ = torch.ops|extern_kernels)", code, re.MULTILINE)


@pytest.mark.only_if(torch.backends.mkl.is_available(), reason="this PyTorch has no MKL")
def test_matmuls_leave_a_slow_library(monkeypatch):
    monkeypatch.setattr(CpuTarget, "beats_mkl", lambda self: True)
    monkeypatch.setattr(CpuTarget, "thread_count", lambda self: 2)

    def function(x, weight, bias):
        return [functional.linear(x, weight, bias).relu().t() @ x]

    code = code_of(function, torch.randn(333, 201), torch.randn(270, 201), torch.randn(270))
    assert code.count("tl.dot(") == 2 and "extern_kernels." not in code


@pytest.mark.parametrize(
    "dtype, queries, keys, is_causal, tolerance",
    [(torch.float32, 70, 150, False, 1e-5), (torch.bfloat16, 130, 100, True, 3e-2)],
)
def test_gradients_of_attention(dtype, queries, keys, is_causal, tolerance):
    attend = functional.scaled_dot_product_attention
    compiled = torch.compile(attend, dynamic=False)

    def gradients(query, pairs, change):
        is_exact = query.dtype == torch.float64
        leaves = query.transpose(1, 2), *pairs.unbind(3)
        mask = None if is_causal else bias.to(query.dtype)
        output = (attend if is_exact else compiled)(*leaves, mask, is_causal=is_causal)
        return torch.autograd.grad(output, leaves, change)

    bias = torch.randn(2, 1, queries, keys)
    bias[:, :, 5] = bias[..., 90:] = -math.inf
    shapes = (2, queries, 3, 24), (2, 3, keys, 2, 24), (2, 3, queries, 24)
    inputs = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]
    code = code_of(gradients, *inputs, tolerance=tolerance, disable=True)
    assert "def attention_backward" in code


def test_attention_from_one_query_is_laid_out_as_the_query():
    def function(query, keys):
        mixed = functional.scaled_dot_product_attention(query.transpose(0, 1), keys, keys)
        return [mixed.transpose(0, 1).view(6, 8)]

    code_of(function, torch.randn(3, 2, 1, 8), torch.randn(2, 3, 5, 8))


def test_gradients_of_pooling_with_one_number_for_both_axes():
    def pool(x):
        return functional.max_pool2d(x, [2]) + functional.max_pool2d(x, [3], [2], [1], [1])

    x = torch.randn(2, 3, 8, 8, requires_grad=True)
    gradients = (torch.autograd.grad(each(x).sum(), x) for each in (torch.compile(pool), pool))
    torch.testing.assert_close(*gradients)


@triton.jit
def double(x, new):
    tl.store(new, 2 * tl.load(x))


def test_a_kernel_reads_a_tensor_of_no_dimensions():
    def function(x):
        new = torch.empty_like(x)
        double[(1,)](x, new)
        return new + x

    assert torch.compile(function, fullgraph=True)(torch.tensor(1.5)) == 4.5


@pytest.mark.only_if(platform.machine() == "x86_64", reason="Inductor's templates are for x86")
def test_a_template_in_cpp_runs_between_kernels():
    def function(x, y):
        return [torch.bmm(x.sin(), y).relu()]

    options = {
        "max_autotune_gemm": True,
        "max_autotune_gemm_backends": "CPP",
        "cpp.vec_isa_ok": True,
        "cpp_cache_precompile_headers": False,
    }
    code = code_of(function, torch.randn(2, 8, 16), torch.randn(2, 16, 32), options=options)
    assert "async_compile.cpp_pybinding(" in code


def test_max_autotune_gives_a_matmul_its_epilogue():
    options = {
        "max_autotune_gemm": True,
        "max_autotune_gemm_backends": "TRITON",
        "test_configs.max_mm_configs": 2,
    }
    code = code_of(lambda x, y: [(x @ y).relu()], *torch.randn(2, 64, 64), options=options)
    assert code.count("@triton.jit\ndef triton_") == 1


def test_nothing_stays_when_the_back_end_is_off():
    def function(x, weight):
        return [x @ weight]

    inputs = torch.randn(1, 40), torch.randn(40, 30)
    assert "extern_kernels.mm(" not in code_of(function, *inputs)
    torch.compiler.reset()
    with triton_graft.disabled("cpu"):
        assert "extern_kernels.mm(" in code_of(function, *inputs)
