"""Checks on a real GPU, in a process that the stub of NVIDIA's library has not entered."""

import os
import threading

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from triton_graft_launch import count


@triton.jit(do_not_specialize=["a", "b", "c"])
def echo(out, a, b, c, flag, real, pair, small: tl.int16, wide: tl.float64):
    tl.store(out + 0, a)
    tl.store(out + 1, b)
    tl.store(out + 2, c.to(tl.int64, bitcast=True))
    tl.store(out + 3, flag)
    tl.store(out + 4, real.to(tl.int32, bitcast=True))
    tl.store(out + 5, tl.load(pair[0]) + pair[1])
    tl.store(out + 6, small)
    tl.store(out + 7, wide.to(tl.int64, bitcast=True))


@triton.jit
def bump(x):
    tl.atomic_add(x, 1)


@triton.jit
def tiled(a, b, c):
    at = [tl.program_id(0) * 16, 0]
    c.store(at, a.load(at) + b.load(at))


def natively(launch):
    launch()
    before = count()
    launch()
    assert count() == before + 1


def check_bytes():
    theirs, ours = torch.zeros(2, 8, dtype=torch.int64, device="cuda")
    five = torch.tensor([5], device="cuda")
    for flag in True, False:
        values = -7, -(2**40), 2**64 - 3, flag, 0.1, (five, 33), -300, 0.1
        echo.device_caches.clear()
        echo[(1,)](theirs, *values)
        natively(lambda values=values: echo[(1,)](ours, *values))
        assert ours.equal(theirs) and ours[:4].tolist() == [-7, -(2**40), -3, flag]


def check_streams_and_graphs():
    x, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    natively(lambda: bump[(3,)](x))
    before = count()
    with torch.cuda.graph(graph):
        bump[(3,)](x)
    assert count() == before + 1 and x.item() == 6
    graph.replay()
    assert x.item() == 9
    for options in {"launch_pdl": True}, {"launch_cooperative_grid": True}:
        natively(lambda options=options: bump[(1,)](x, **options))
    thread = threading.Thread(target=lambda: bump[(3,)](x))
    thread.start()
    thread.join()
    with torch.profiler.profile() as profile:
        natively(lambda: bump[(3,)](x))
        assert x.item() == 22
    assert sum(event.name == "bump" for event in profile.events()) == 2


def check_host_memory():
    pinned = torch.zeros(1).pin_memory()
    natively(lambda: bump[(1,)](pinned))
    torch.cuda.synchronize()
    assert pinned.item() == 2
    with pytest.raises(ValueError, match="cpu tensor"):
        bump[(1,)](torch.zeros(1))
    with pytest.raises(RuntimeError, match=r"Triton Error \[CUDA\]: invalid argument"):
        bump[(1, 2**16)](pinned)


def check_descriptors():
    for rows in 64, 40, 64:
        a, b, c = torch.randn(3, rows, 32, device="cuda")
        described = [TensorDescriptor.from_tensor(each, [16, 32]) for each in (a, b, c)]
        tiled[(4,)](*described)
        for _ in range(2):
            c.zero_()
            before = count()
            tiled[(4,)](*described)
            assert count() == before + 1 and c.equal(a + b)


def check_fork():
    x = torch.zeros(1, device="cuda")
    if not (pid := os.fork()):
        try:
            bump[(1,)](x)
        except RuntimeError as error:
            os._exit(7 if "forked subprocess" in str(error) else 1)
        os._exit(2)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7


def check_torch_compile():
    def function(x):
        y = x + 1
        bump[(2,)](y)
        return y

    x = torch.zeros(1, device="cuda")
    assert function(x).item() == torch.compile(function, fullgraph=True)(x).item() == 3


if __name__ == "__main__":
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
            print(name, "passed")
