"""Times real libraries' kernels on a GPU, and their compilation, with errata over without.

python libraries.py compile    fills the cache, side by side, and compares the processor time
python libraries.py time       compares the kernels' times and results

It needs flash-linear-attention and liger-kernel. Each autotuner is given one configuration, so
that both sides run the same.
"""

import contextlib
import multiprocessing
import os
import statistics
import sys
import traceback
from pathlib import Path

os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[2] / "align" / "bench"))

import torch
import torch.nn.functional as F
import triton
from timing import device_times

import triton_graft
import triton_graft_errata  # noqa: F401

MODES = "stock", "errata"
SEQUENCES = ("delta_rule", "gla", "retention", "attn")
ROWS = ("rms_norm", "layer_norm", "swiglu", "geglu", "cross_entropy", "softmax")
WORKLOADS = [*SEQUENCES, *ROWS, "compiled_block", "compiled_loss"]


def keep_one_configuration():
    stock = triton.runtime.Autotuner.__init__

    def init(self, fn, arg_names, configs, *args, **kwargs):
        chosen = sorted(configs, key=lambda it: (it.num_warps != 4, it.num_stages))[:1]
        stock(self, fn, arg_names, chosen, *args, **kwargs)

    triton.runtime.Autotuner.__init__ = init


def random(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def sequence_op(name):
    import fla.ops

    q, k, v = F.normalize(random(3, 4, 4096, 8, 128), dim=-1)
    more = {
        "delta_rule": [random(4, 4096, 8).sigmoid()],
        "gla": [F.logsigmoid(random(4, 4096, 8, 128))],
    }
    op = fla.ops.parallel_attn if name == "attn" else getattr(fla.ops, f"chunk_{name}")
    return op, [q, k, v, *more.get(name, ())]


def row_op(name):
    from liger_kernel import ops

    x, y, w = random(8192, 4096), random(8192, 4096), random(4096)
    labels = torch.randint(32000, (2048,), device="cuda")
    return {
        "rms_norm": (lambda a, b: ops.LigerRMSNormFunction.apply(a, b, 1e-6), [x, w]),
        "layer_norm": (lambda a, b: ops.LigerLayerNormFunction.apply(a, b, b, 1e-6), [x, w]),
        "swiglu": (ops.LigerSiLUMulFunction.apply, [x, y]),
        "geglu": (ops.LigerGELUMulFunction.apply, [x, y]),
        "softmax": (ops.LigerSoftmaxFunction.apply, [x]),
        "cross_entropy": (
            lambda a: ops.LigerCrossEntropyFunction.apply(a, labels, None),
            [random(2048, 32000)],
        ),
    }[name]


def compiled_op(name):
    torch._inductor.config.triton.autotune_pointwise = False
    labels = torch.randint(32000, (2048,), device="cuda")

    def block(x, w):
        x = F.layer_norm(x, x.shape[-1:], w[0], w[1])
        turned = torch.cat([-x[:, 512:], x[:, :512]], 1)
        return (F.gelu(x @ w + w[2]) * turned).softmax(-1) + F.silu(x)

    if name == "compiled_block":
        return torch.compile(block), [random(16384, 1024), random(1024, 1024)]
    return torch.compile(lambda x: F.cross_entropy(x, labels)), [random(2048, 32000)]


def make_step(name):
    torch.manual_seed(0)
    make = sequence_op if name in SEQUENCES else row_op if name in ROWS else compiled_op
    op, inputs = make(name)

    def step(mode):
        leaves = [each.clone().requires_grad_() for each in inputs]
        with triton_graft.disabled("errata") if mode == "stock" else contextlib.nullcontext():
            out = op(*leaves)
            out = out[0] if isinstance(out, tuple) else out
            return [out.detach(), *torch.autograd.grad(out, leaves, out.detach().clone())]

    return step


def compile_seconds(name, mode):
    stock, spent = triton.compile, []

    def compile(*args, **kwargs):
        before = sum(os.times()[:4])
        kernel = stock(*args, **kwargs)
        spent.append(sum(os.times()[:4]) - before)
        return kernel

    triton.compile = triton.compiler.compile = compile
    try:
        make_step(name)(mode)
    except Exception:
        traceback.print_exc()
    return sum(spent)


def compile_all():
    jobs = [(name, mode) for name in WORKLOADS for mode in MODES]
    with multiprocessing.get_context("fork").Pool(
        len(os.sched_getaffinity(0)), maxtasksperchild=1
    ) as pool:
        seconds = pool.starmap(compile_seconds, jobs, 1)
    for name, stock, cured in zip(WORKLOADS, seconds[::2], seconds[1::2]):
        print(f"{name:16}{stock:6.2f} s {cured:6.2f} s")
    print(f"compile time: {sum(seconds[1::2]) / sum(seconds[::2]):.3f}")


def time_all():
    ratios = []
    for name in WORKLOADS:
        step = make_step(name)
        stock, cured = map(step, MODES)
        error = max(
            float((a - b).detach().abs().max() / b.detach().abs().max())
            for a, b in zip(stock, cured)
        )
        times = device_times([{mode: lambda mode=mode, step=step: step(mode) for mode in MODES}])
        ratios.append(sum(times["errata"].values()) / sum(times["stock"].values()))
        print(f"{name:16}{ratios[-1]:.3f}, results differ by {error:.0e}", flush=True)
        for kernel, time in times["stock"].items():
            print(f"    {kernel[:60]:60}{time:8.1f} µs {times['errata'].get(kernel, 0) / time:.3f}")
    print(f"geometric mean: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["compile"], ["time"]):
        sys.exit(__doc__)
    keep_one_configuration()
    compile_all() if sys.argv[1] == "compile" else time_all()
