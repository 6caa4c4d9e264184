"""Host time for one launch, in microseconds, with the extension and without, in the same process.

It runs on the GPU, or on the CPU back end with `--cpu`.
"""

import argparse
import contextlib
import ctypes
import itertools
import time

import torch
import triton
import triton.language as tl

import triton_graft
import triton_graft_launch
from triton_graft import features

ROUNDS, LAUNCHES = 100, 100


@triton.jit
def five(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) - tl.load(y + i, i < n), i < n)


@triton.heuristics(
    {"GATED": lambda it: it["gate"] is not None, "BIASED": lambda it: it["bias"] is not None}
)
@triton.autotune(
    [triton.Config({"BLOCK": 64}, num_warps=warps) for warps in (1, 2)], ["n", "HEADS"]
)
@triton.jit
def twenty(
    q,
    k,
    v,
    gate,
    bias,
    state,
    out,
    scale,
    n,
    s0,
    s1,
    s2,
    s3,
    s4,
    s5,
    HEADS: tl.constexpr,
    WIDTH: tl.constexpr,
    GATED: tl.constexpr,
    BIASED: tl.constexpr,
    BLOCK: tl.constexpr,
):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, scale * tl.load(q + i, i < n), i < n)


@triton.jit
def described(a, b, c):
    c.store([0, 0], a.load([0, 0]) + b.load([0, 0]))


def bare_launch(x, y, out):
    """A loop in C around `cuLaunchKernel`, which gives microseconds for each launch."""
    from triton.runtime.build import compile_module_from_src

    source = """
    #include <Python.h>
    typedef int (*Launch)(void *, int, int, int, int, int, int, int, void *, void **, void **);
    void loop(Launch launch, void *function, void **parameters, int count) {
      while (count--) launch(function, 1, 1, 1, 128, 1, 1, 0, 0, parameters, 0);
    }
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "bare"};
    PyMODINIT_FUNC PyInit_bare(void) { return PyModule_Create(&module); }
    """
    loop = ctypes.CDLL(compile_module_from_src(source, "bare").__file__).loop
    values = [ctypes.c_uint64(it) for it in (x.data_ptr(), y.data_ptr(), out.data_ptr(), 64, 0, 0)]
    parameters = (ctypes.c_void_p * 6)(*map(ctypes.addressof, values))
    function = ctypes.c_void_p(five[(1,)](x, y, out, 64, BLOCK=64).function)
    driver = ctypes.CDLL("libcuda.so.1")
    return lambda count: values and loop(driver.cuLaunchKernel, function, parameters, count)


def repeated(launch):
    def loop(count):
        for _ in range(count):
            launch()

    return loop


def cases(device):
    x, y, out = torch.randn(3, 64, device=device).unbind()
    x, y, out = x.clone(), y.clone(), out.clone()
    found = {
        "five arguments": lambda: five[(1,)](x, y, out, 64, BLOCK=64),
        "twenty arguments": lambda: twenty[lambda it: (triton.cdiv(64, it["BLOCK"]),)](
            q=x,
            k=y,
            v=x,
            gate=y,
            bias=None,
            state=y,
            out=out,
            scale=0.5,
            n=64,
            s0=64,
            s1=1,
            s2=128,
            s3=7,
            s4=4096,
            s5=32,
            HEADS=8,
            WIDTH=128,
        ),
    }
    if features.has("host_descriptors"):
        from triton.tools.tensor_descriptor import TensorDescriptor

        tiles = torch.randn(3 * 2000, 16, 32, device=device)
        every = [TensorDescriptor.from_tensor(each, [16, 32]) for each in tiles]
        fresh = itertools.cycle(zip(every[::3], every[1::3], every[2::3]))
        found["three descriptors"] = lambda: described[(1,)](*every[:3])
        found["three descriptors, always new"] = lambda: described[(1,)](*next(fresh))
    return found, (x, y, out)


def best(settings, synchronize, rounds=ROUNDS):
    """The least time of each loop in its surroundings. They take turns."""
    times = dict.fromkeys(settings, float("inf"))
    for _ in range(rounds):
        for name, (surroundings, loop) in settings.items():
            with surroundings():
                loop(20)
                synchronize()
                start = time.perf_counter()
                loop(LAUNCHES)
                times[name] = min(times[name], (time.perf_counter() - start) / LAUNCHES * 1e6)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    on_cpu = parser.parse_args().cpu
    others = "errata", "compat", "widen"
    triton_graft.enable(*["cpu"] * on_cpu, *others)
    synchronize = int if on_cpu else torch.cuda.synchronize
    launches, tensors = cases("cpu" if on_cpu else "cuda")
    surroundings = {
        "stock": lambda: triton_graft.disabled("launch", *others),
        "launch": lambda: triton_graft.disabled(*others),
        "with others": contextlib.nullcontext,
    }
    for name, launch in launches.items():
        before = triton_graft_launch.count()
        times = best({key: (it, repeated(launch)) for key, it in surroundings.items()}, synchronize)
        assert triton_graft_launch.count() - before >= 2 * ROUNDS * LAUNCHES
        figures = ", ".join(f"{key} {value:.2f}" for key, value in times.items())
        print(f"{name}: {figures}; {times['stock'] / times['launch']:.1f}x", flush=True)
    peers = {"torch.add": repeated(lambda: torch.add(*tensors[:2], out=tensors[2]))}
    if not on_cpu:
        peers["cuLaunchKernel"] = bare_launch(*tensors)
    for name, value in best(
        {k: (contextlib.nullcontext, v) for k, v in peers.items()}, synchronize
    ).items():
        print(f"{name}: {value:.2f}")


if __name__ == "__main__":
    main()
