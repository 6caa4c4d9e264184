"""PyTorch's tensors, its threads, and torch.compile with cpu_backend="triton"."""

import concurrent.futures
import copy
import multiprocessing
import os
import subprocess
import sys

import pytest
import torch
import triton
import triton.language as tl
from torch._inductor.utils import run_and_get_code

import triton_graft_cpu


@triton.jit
def double(x, n):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(x + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


def run_double():
    x = torch.ones(1 << 20)
    double[(1024,)](x, len(x))
    assert (x == 2).all()


def test_tensor_on_another_device_is_refused():
    with pytest.raises(ValueError, match="argument 'x': the tensor is on meta"):
        double[(1,)](torch.ones(4, device="meta"), 4)


def test_checked_mode_sees_through_views_and_reinterpret():
    x = triton.reinterpret(torch.ones(4, 8, dtype=torch.int16)[:, :5], tl.float16)
    double[(1,)](x, 5, cpu_check=True)
    with pytest.raises(triton_graft_cpu.OutOfBoundsError, match="offset 5 of argument 'x'"):
        double[(1,)](x, 6, cpu_check=True)


def test_a_view_with_a_stride_of_zero_reaches_to_the_end_of_its_storage():
    x = torch.ones(8).as_strided((3, 2), (0, 1), 1)
    double[(1,)](x, 7, cpu_check=True)
    with pytest.raises(triton_graft_cpu.OutOfBoundsError, match=r"offset 7 .* strides \(0, 1\)"):
        double[(1,)](x, 8, cpu_check=True)


def test_a_loaded_pointer_is_held_to_a_tensor_that_is_no_argument():
    @triton.jit
    def fill(table, n):
        i = tl.arange(0, 16)
        tl.store(tl.load(table).to(tl.pointer_type(tl.float32)) + i, 1.0, i < n)

    memory = torch.zeros(16)
    part = memory[2:9]
    fill[(1,)](torch.tensor([part.data_ptr()]), 7, cpu_check=True)
    with pytest.raises(triton_graft_cpu.OutOfBoundsError, match=r"offset 7 .*shape \(7,\)"):
        fill[(1,)](torch.tensor([part.data_ptr()]), 8, cpu_check=True)
    assert memory.sum() == 7


def test_launches_use_torchs_threads():
    threads = torch.get_num_threads()
    torch.ones(1 << 20).add_(1)
    double.warmup(torch.ones(1), 1 << 20, grid=(1,))
    before = set(os.listdir("/proc/self/task"))
    run_double()
    assert set(os.listdir("/proc/self/task")) <= before
    torch.set_num_threads(1)
    try:
        assert triton_graft_cpu.num_threads() == 1
        with concurrent.futures.ThreadPoolExecutor(1) as new_thread:
            assert new_thread.submit(triton_graft_cpu.num_threads).result() == 1
    finally:
        torch.set_num_threads(threads)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_does_not_wait_for_torchs_lost_threads():
    run_double()
    x = torch.ones(1 << 20)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=double[(1024,)], args=(x, len(x)), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


FORK_THEN_IMPORT = """
import os, signal, numpy, torch, triton, triton.language as tl

@triton.jit
def fill(x):
    tl.store(x + tl.program_id(0), 1)

torch.set_num_threads(2)
torch.ones(1 << 22).exp()
if os.fork() == 0:
    signal.alarm(60)
    import triton_graft_cpu
    fill[(64,)](x := numpy.zeros(64, numpy.int32))
    print(x.sum())
else:
    os.wait()
"""


def test_a_child_may_be_the_first_to_import_the_back_end(tmp_path):
    (script := tmp_path / "fork.py").write_text(FORK_THEN_IMPORT)
    assert subprocess.check_output([sys.executable, script], text=True) == "64\n"


def test_compiled_transformer_trains_like_eager(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Embedding(50, 32),
        torch.nn.TransformerEncoderLayer(32, 2, 64, 0.0, "gelu", batch_first=True),
        torch.nn.Linear(32, 50),
    )
    tokens = torch.randint(50, (4, 13))

    def train(model, wrap):
        @wrap
        def loss_of(tokens):
            logits = model(tokens[:, :-1]).flatten(0, 1)
            return torch.nn.functional.cross_entropy(logits, tokens[:, 1:].flatten())

        optimiser, losses = torch.optim.SGD(model.parameters(), lr=0.3), []
        for _ in range(10):
            optimiser.zero_grad()
            (loss := loss_of(tokens)).backward()
            optimiser.step()
            losses.append(loss.item())
        return losses

    expected = train(copy.deepcopy(model), lambda function: function)
    with torch._inductor.config.patch(cpu_backend="triton"):
        losses, code = run_and_get_code(train, model, torch.compile)
    assert all("@triton.jit" in module for module in code) and len(code) == 2
    assert losses == pytest.approx(expected, rel=1e-4) and losses[-1] < 0.7 * losses[0]


def test_a_broadcast_along_a_dynamic_dimension():
    add = torch.compile(lambda x, b: x + b)
    with torch._inductor.config.patch(cpu_backend="triton"):
        for length in (16, 64, 50):
            x, b = torch.randn(4, length, 8), torch.randn(4, 1, 8)
            assert torch.equal(add(x, b), x + b)
