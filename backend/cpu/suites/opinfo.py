"""Runs PyTorch's OpInfo database through torch.compile on the CPU back end, against eager.

Shapes are dynamic. A sample that fails is run again on Inductor's C++ back end, to tell whose
fault it is. Needs `pip install expecttest`.
"""

import argparse
import collections
import fnmatch
import logging
import multiprocessing
import multiprocessing.connection
import os
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

# Before PyTorch reads them: each operator gets one process, with one compiling thread.
os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="2")

import torch
import torch._inductor.config
import torch._inductor.metrics
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree

import triton_graft_cpu  # noqa: F401
from triton_graft.system import usable_cpus

RIGHT = "right"
NO_KERNEL = "right, with no Triton kernel"
NOT_COMPARABLE = "not comparable: eager refuses the samples or does not repeat itself"
PYTORCH = "fails on Inductor's C++ too"
FAILED = "failed"
# An operator gets the last of these that one of its samples got.
VERDICTS = (NOT_COMPARABLE, NO_KERNEL, RIGHT, PYTORCH, FAILED)
TOLERANCES = {torch.float16: 2e-2, torch.bfloat16: 1e-1, torch.float64: 1e-7}


def with_gradients(function: Callable[..., Any], arguments: Any) -> Any:
    """The outputs on a copy of `arguments`, then the gradients of those that ask for one."""
    arguments = _pytree.tree_map_only(
        torch.Tensor, lambda x: torch.clone(x.detach()).requires_grad_(x.requires_grad), arguments
    )
    outputs = function(*arguments)
    inputs, results = (
        [x for x in _pytree.tree_leaves(tree) if getattr(x, "requires_grad", False)]
        for tree in (arguments, outputs)
    )
    if not inputs or not results:
        return outputs
    generator = torch.Generator().manual_seed(0)
    weights = [torch.randn(x.shape, generator=generator).to(x.dtype) for x in results]
    return outputs, torch.autograd.grad(results, inputs, weights, materialize_grads=True)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:600]}"


def difference(actual: Any, expected: Any, dtype: torch.dtype) -> str | None:
    for pair in zip(*map(_pytree.tree_leaves, (actual, expected)), strict=True):
        is_exact = not (torch.is_tensor(pair[1]) and pair[1].is_floating_point())
        is_exact &= not (torch.is_tensor(pair[1]) and pair[1].is_complex())
        tolerance = 0 if is_exact else TOLERANCES.get(dtype, 1e-4)
        try:
            torch.testing.assert_close(*pair, rtol=tolerance, atol=tolerance, equal_nan=True)
        except (AssertionError, TypeError) as error:
            return describe(error)
    return None


def judge_sample(op: Any, sample: Any, dtype: torch.dtype) -> tuple[str, str]:
    def call(first: Any, others: Any, keywords: Any) -> Any:
        return op.op(first, *others, **keywords)

    def compiled_problem(backend: str) -> str | None:
        torch._dynamo.reset()
        try:
            with torch._inductor.config.patch(cpu_backend=backend):
                actual = with_gradients(torch.compile(call, dynamic=True), arguments)
            return difference(actual, expected, dtype)
        except Exception as error:
            return describe(error)

    arguments = (sample.input, sample.args, sample.kwargs)
    try:
        expected = with_gradients(call, arguments)
        if difference(with_gradients(call, arguments), expected, dtype):
            return NOT_COMPARABLE, ""
    except Exception as error:
        return NOT_COMPARABLE, describe(error)
    torch._inductor.metrics.reset()
    if problem := compiled_problem("triton"):
        return PYTORCH if compiled_problem("cpp") else FAILED, f"{sample.summary()}: {problem}"
    return RIGHT if torch._inductor.metrics.generated_kernel_count else NO_KERNEL, ""


def judge(op: Any, dtype: torch.dtype, options: argparse.Namespace) -> tuple[str, str]:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    torch.set_num_threads(2)
    torch.manual_seed(options.seed)
    backward = options.backward and op.supports_autograd
    backward &= dtype in op.supported_backward_dtypes("cpu")
    samples = list(op.sample_inputs("cpu", dtype, requires_grad=backward))
    # Half are the largest, which reach the vector loops, and half are drawn at random.
    samples.sort(key=lambda s: -sum(x.numel() for x in tensors_of(s)))
    largest = (options.samples + 1) // 2
    others = samples[largest:]
    random.Random(options.seed).shuffle(others)
    chosen = (samples[:largest] + others)[: options.samples]
    verdicts = [judge_sample(op, sample, dtype) for sample in chosen]
    return max(verdicts, key=lambda v: VERDICTS.index(v[0]), default=(NOT_COMPARABLE, ""))


def tensors_of(sample: Any) -> list[torch.Tensor]:
    leaves = _pytree.tree_leaves((sample.input, sample.args, sample.kwargs))
    return list(filter(torch.is_tensor, leaves))


def is_comparable(op: Any) -> bool:
    """Not if it gives uninitialised memory, or random numbers, which Inductor draws its own way."""
    code = getattr(op.op, "__code__", None)
    is_seeded = code is not None and "wrapper_set_seed" in code.co_names
    return not is_seeded and "empty" not in op.name


def run_apart(jobs: list[Any], options: argparse.Namespace) -> Iterator[tuple[Any, str, str]]:
    """Forks for each job, so that a crash or a hang costs only its own result."""
    context = multiprocessing.get_context("fork")
    waiting, running = collections.deque(jobs), {}
    while waiting or running:
        while waiting and len(running) < options.workers:
            job = waiting.popleft()
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=lambda j=job, s=sender: s.send(judge(*j, options)))
            process.start()
            sender.close()
            running[receiver] = job, process, time.monotonic() + options.timeout
        for receiver in multiprocessing.connection.wait(list(running), timeout=1):
            job, process, _ = running.pop(receiver)
            try:
                yield job, *receiver.recv()
            except EOFError:
                process.join()
                yield job, FAILED, f"the process ended with status {process.exitcode}"
        for _, process, deadline in running.values():
            if time.monotonic() > deadline:
                process.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="operators, such as 'nn.*pool*'")
    parser.add_argument("--dtypes", default="float32", help="between commas")
    parser.add_argument("--samples", type=int, default=2, help="for each operator")
    parser.add_argument("--backward", action="store_true", help="compare gradients too")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=usable_cpus())
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each operator")
    options = parser.parse_args()
    dtypes = [getattr(torch, name) for name in options.dtypes.split(",")]
    jobs = [
        (op, dtype)
        for dtype in dtypes
        for op in filter(is_comparable, op_db)
        if dtype in op.supported_dtypes("cpu")
        and any(fnmatch.fnmatch(op.full_name, pattern) for pattern in options.patterns)
    ]
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=folder, TMPDIR=folder)
        # A child would wait for OpenMP threads that this process had started.
        torch.set_num_threads(1)
        # Each child would otherwise repeat the work of a first compilation and a first sample.
        next(op_db[0].sample_inputs("cpu", torch.float32))
        with torch._inductor.config.patch(cpu_backend="triton"):
            torch.compile(lambda x: x.sin().sum(0), dynamic=True)(torch.ones(3, 5))
        for (op, dtype), verdict, detail in run_apart(jobs, options):
            counts[verdict] += 1
            print(f"{op.full_name} {dtype}: {verdict} {detail}", flush=True)
    for verdict in VERDICTS:
        print(f"{counts[verdict]:5} {verdict}")
    return int(counts[FAILED] > 0 or not counts[RIGHT])


if __name__ == "__main__":
    sys.exit(main())
