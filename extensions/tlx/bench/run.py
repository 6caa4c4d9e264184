"""Times the examples beside cuBLAS and cuDNN on a GPU, after checking their results."""

import argparse
import functools
import random
import statistics
import sys
from pathlib import Path

import torch
import triton
from torch.nn.attention import SDPBackend, sdpa_kernel

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

from attention import attention
from matmul import matmul

SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192), (16384, 8192, 8192), (8192, 8192, 512)]
STEPS = ["plain", "pipelined", "specialized", "deferred", "clustered"]
TOKENS, HEADS, DIM = 16384, 32, 128


def race(contenders, rounds, milliseconds=25):
    """The median seconds of each. They take turns, since a hot card slows down."""
    graphs, times = {}, {name: [] for name in contenders}
    for name, run in contenders.items():
        count = max(1, round(milliseconds / triton.testing.do_bench(run, warmup=1, rep=3)))
        graphs[name] = torch.cuda.CUDAGraph(), count
        with torch.cuda.graph(graphs[name][0]):
            for _ in range(count):
                run()
    order = random.Random(0)
    for _ in range(rounds):
        for name in order.sample(list(graphs), len(graphs)):
            (graph, count), events = graphs[name], [torch.cuda.Event(True) for _ in range(2)]
            events[0].record()
            graph.replay()
            events[1].record()
            times[name].append((events, count))
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(end) / count for (start, end), count in runs)
        / 1e3
        for name, runs in times.items()
    }


def report(label, flops, seconds):
    """Returns each contender's speed over that of the first."""
    peer = next(iter(seconds.values()))
    cells = (f"{name} {flops / s / 1e12:.0f} ({peer / s:.3f}x)" for name, s in seconds.items())
    print(f"{label}, TFLOP/s:", ", ".join(cells), flush=True)
    return {name: peer / each for name, each in seconds.items()}


def time_matmul(programs, rounds):
    ratios = []
    for m, n, k in SHAPES:
        a, b, c = (torch.randn(it, device="cuda").half() for it in [(m, k), (k, n), (m, n)])
        contenders = {"cuBLAS": functools.partial(torch.mm, a, b, out=c)}
        for step in STEPS:
            contenders[step] = functools.partial(matmul, a, b, c.zero_(), step, programs)
            contenders[step]()
            torch.testing.assert_close(c, a @ b, atol=2e-2, rtol=2e-3)
        ratios.append(report(f"{m}x{n}x{k}", 2 * m * n * k, race(contenders, rounds)))
    means = (f"{it} {statistics.geometric_mean(r[it] for r in ratios):.3f}x" for it in STEPS)
    print("geometric means:", ", ".join(means))


def cudnn(q, k, v, causal):
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def time_attention(programs, rounds):
    for length in 4096, 16384:
        q, k, v, out = torch.randn(4, TOKENS // length, HEADS, length, DIM, device="cuda").half()
        flat = [each.flatten(0, 1) for each in (q, k, v, out)]
        for causal in False, True:
            contenders = {
                "cuDNN": functools.partial(cudnn, q, k, v, causal),
                "tlx": functools.partial(attention, *flat, causal, programs),
            }
            contenders["tlx"]()
            torch.testing.assert_close(out, contenders["cuDNN"](), atol=2e-3, rtol=2e-3)
            flops = 4 * TOKENS * HEADS * length * DIM / (2 if causal else 1)
            report(f"attention {length}{' causal' * causal}", flops, race(contenders, rounds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    rounds = parser.parse_args().rounds
    card = torch.cuda.get_device_properties(0)
    print(f"{card.name}, Triton {triton.__version__}, cuDNN {torch.backends.cudnn.version()}")
    time_matmul(card.multi_processor_count, rounds)
    time_attention(card.multi_processor_count, rounds)


if __name__ == "__main__":
    main()
