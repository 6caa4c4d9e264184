"""The first step and the steady step of flash-linear-attention, with `standard` and without.

It needs a GPU and fla-core. Each mode runs in a process of its own, from an empty cache. The steady
steps of the two then take turns, so that neither disturbs the other.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time

from triton_graft import program

#: Batch, length, heads and the size of a head. The first step has the first.
SHAPES = [(1, 1021, 8, 128), (4, 2045, 8, 128)]
ROUNDS = 7


def make_step(shape):
    import torch
    from fla.ops.delta_rule import chunk_delta_rule

    def tensor(*sizes):
        return torch.randn(*sizes, device="cuda", dtype=torch.bfloat16).div(12)

    torch.manual_seed(0)
    inputs = [tensor(*shape), tensor(*shape), tensor(*shape), tensor(*shape[:3]).sigmoid()]
    inputs = [each.requires_grad_() for each in inputs]

    def step():
        output = chunk_delta_rule(*inputs)[0]
        return [output, *torch.autograd.grad(output.sum(), inputs)]

    return step


def serve(pipe):
    """Answers (shape, count) with the seconds of one step, and a sample of its results."""
    import torch

    wait, steps = torch.cuda.synchronize, {}
    while True:
        try:
            shape, count = pipe.recv()
        except EOFError:
            return
        step = steps[shape] = steps.get(shape) or make_step(shape)
        wait()
        start = time.perf_counter()
        for _ in range(count):
            results = step()
        wait()
        seconds = (time.perf_counter() - start) / count
        pipe.send((seconds, [it.detach().flatten()[::97].float().cpu().numpy() for it in results]))


class Mode:
    def __init__(self, extensions, cache):
        self._pipe, theirs = multiprocessing.Pipe()
        before = dict(os.environ)
        os.environ.update(program.environment(*extensions), TRITON_CACHE_DIR=cache)
        # Not a daemon, since `tune` starts processes.
        multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,)).start()
        os.environ.clear()
        os.environ.update(before)
        theirs.close()

    def run(self, shape, count=1):
        self._pipe.send((shape, count))
        return self._pipe.recv()

    def close(self):
        self._pipe.close()


def compare(standard, stock, steps):
    first = {}
    for name, mode in ("standard", standard), ("stock", stock):
        first[name] = mode.run(SHAPES[0])[0]
        print(f"first step, {name}: {first[name]:.1f} s", flush=True)
    print(f"first step: {first['stock'] / first['standard']:.1f}x sooner", flush=True)
    for shape in SHAPES:
        (_, ours), (_, theirs) = standard.run(shape), stock.run(shape)
        difference = max(abs(a - b).max() / abs(b).max() for a, b in zip(ours, theirs))
        rounds = [[it.run(shape, steps)[0] for it in (standard, stock)] for _ in range(ROUNDS)]
        new, old = (statistics.median(each) * 1000 for each in zip(*rounds))
        print(
            f"steady step at {shape}: {new:.3f} ms against {old:.3f} ms, {old / new:.2f}x; "
            f"results differ by {difference:.1e}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, help="in each round")
    options = parser.parse_args()
    os.environ.pop("GRAFT_EXTENSIONS", None)  # Stock is to have none.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        standard = Mode(["standard"], f"{folder}/standard")
        stock = Mode([], f"{folder}/stock")
        try:
            compare(standard, stock, options.steps)
        finally:
            standard.close()
            stock.close()


if __name__ == "__main__":
    main()
