"""tlx kernels under torch.compile, which copies their source and works out what they write."""

import pytest
import torch
import triton
import triton.language as tl
from torch._inductor import config
from torch.utils._triton import has_triton_tensor_descriptor_host_tma
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft
import triton_graft_cpu
import triton_graft_tlx as tlx


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def where(request):
    # A cached graph would hide what is under test.
    settings = {"cpu_backend": "triton", "compile_threads": 1, "force_disable_caches": True}
    is_cpu = request.param == "cpu"
    with (
        triton_graft_cpu.active() if is_cpu else triton_graft.disabled("cpu"),
        config.patch(settings),
    ):
        if not is_cpu:
            triton.set_allocator(
                lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda")
            )
        yield request.param
    torch.compiler.reset()


@triton.jit
def add_rank(source, target):
    """A producer and a consumer. Only tlx's ops touch either descriptor."""
    buffer = tlx.local_alloc((8, 64), tl.float32, 1)[0]
    full = tlx.alloc_barriers(1)[0]
    at = [tl.program_id(0) * 8, 0]
    with tlx.async_tasks():
        with tlx.async_task("default"):
            tlx.barrier_expect_bytes(full, 8 * 64 * 4)
            tlx.async_descriptor_load(source, buffer, at, full)
        with tlx.async_task(num_warps=2):
            tlx.barrier_wait(full, 0)
            tlx.local_store(buffer, tlx.local_load(buffer) + tlx.cluster_cta_rank())
            tlx.fence_async_shared()
            tlx.async_descriptor_store(target, buffer, at)


@triton.jit
def from_pointers(X, Y):
    source = tl.make_tensor_descriptor(X, [32, 64], [64, 1], [8, 64])
    add_rank(source, tl.make_tensor_descriptor(Y, [32, 64], [64, 1], [8, 64]))


def ranks(size, where):
    return (torch.arange(32, device=where) // 8 % size)[:, None]


def test_descriptors_made_in_the_kernel_and_clusters(where):
    tuned = triton.autotune([triton.Config({}, ctas_per_cga=(4, 1, 1))], key=[])(from_pointers)

    @torch.compile(fullgraph=True)
    def compiled(x):
        # If a write went unseen, its zeros would be folded into the result.
        outputs = [torch.zeros_like(x) for _ in range(3)]
        from_pointers[(4,)](x + 1, outputs[0])
        from_pointers[(4,)](x + 1, outputs[1], ctas_per_cga=(2, 1, 1))
        tuned[(4,)](x + 1, outputs[2])
        return [2 * each for each in outputs]

    x = torch.arange(32 * 64.0, device=where).view(32, 64)
    torch.testing.assert_close(compiled(x), [2 * (x + 1 + ranks(n, where)) for n in (1, 2, 4)])


def test_only_the_target_counts_as_written(where):
    from torch._higher_order_ops import triton_kernel_wrap as wrap

    arguments = dict.fromkeys("XY", torch.zeros(32, 64)), {}
    if hasattr(wrap, "identify_accessed_tensors"):
        found = wrap.identify_accessed_tensors(from_pointers, *arguments).read_writes
        assert "X" in {each.name for each in found.reads}
        assert [each.name for each in found.writes] == ["Y"]
    else:
        assert wrap.identify_mutated_tensors(from_pointers, *arguments) == ["Y"]


@pytest.fixture
def host_descriptors(monkeypatch):
    """Some releases of PyTorch trace them only if there is a GPU."""
    monkeypatch.setattr(torch.utils._triton, "_device_supports_tma", lambda: True, raising=False)
    has_triton_tensor_descriptor_host_tma.cache_clear()
    yield
    has_triton_tensor_descriptor_host_tma.cache_clear()


def test_descriptors_made_on_the_host(where, host_descriptors):
    @torch.compile(fullgraph=True)
    def compiled(x):
        y = torch.zeros_like(x)
        source, target = (TensorDescriptor.from_tensor(each, [8, 64]) for each in (x + 1, y))
        add_rank[(4,)](source, target, ctas_per_cga=(2, 1, 1))
        return 2 * y

    x = torch.arange(32 * 64.0, device=where).view(32, 64)
    torch.testing.assert_close(compiled(x), 2 * (x + 1 + ranks(2, where)))
