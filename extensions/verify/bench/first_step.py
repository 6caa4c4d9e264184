"""Times a training step from an empty cache, with and without verify, and then what it costs later.

It needs a GPU, and transformers, liger-kernel or fla-core. Each run is a process of its own.
"""

import argparse
import collections
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

WORKLOADS = ["gpt2", "llama", "liger", "fla"]
#: The later steps wait on the host, whose speed varies, so the two sides take turns.
TURNS, STEPS_IN_A_TURN = 30, 20


def language_model(name):
    import torch
    import transformers as tf

    if name == "gpt2":
        model = tf.GPT2LMHeadModel(tf.GPT2Config(n_layer=2, use_cache=False))
    else:
        if name == "liger":
            from liger_kernel.transformers import apply_liger_kernel_to_llama

            apply_liger_kernel_to_llama()
        sizes = {"hidden_size": 1024, "intermediate_size": 2816, "num_attention_heads": 16}
        model = tf.LlamaForCausalLM(tf.LlamaConfig(num_hidden_layers=2, use_cache=False, **sizes))
    model = model.to("cuda", torch.bfloat16).train()
    forward = model if name == "liger" else torch.compile(model)
    tokens = torch.randint(30000, (4, 512), device="cuda")
    return lambda: forward(input_ids=tokens, labels=tokens).loss.backward()


def linear_attention():
    import torch
    from fla.ops.simple_gla import chunk_simple_gla

    shape = 1, 1021, 8, 128
    q, k, v = (torch.randn(shape, device="cuda").div(12).bfloat16().requires_grad_() for _ in "qkv")
    return lambda: chunk_simple_gla(q, k, v)[0].sum().backward()


def child(workload):
    import torch

    torch.manual_seed(0)
    step = linear_attention() if workload == "fla" else language_model(workload)

    def timed():
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    report = {"first": timed()}
    step()
    # Unlike a time, this does not depend on what else the machine is doing.
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    step()
    sys.setprofile(None)
    report["later calls"] = events.count("call")
    report["host MiB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    report["device MiB"] = torch.cuda.max_memory_allocated() >> 20
    if verify := sys.modules.get("triton_graft_verify"):
        report["verdicts"] = collections.Counter(each.status for each in verify.verdicts())
    print(json.dumps(report), flush=True)
    for _ in sys.stdin:
        print(statistics.median(timed() for _ in range(STEPS_IN_A_TURN)), flush=True)


def take_first_step(workload, extensions, cache):
    """Gives a process that is ready for later steps, and its report."""
    caches = {"TRITON_CACHE_DIR": f"{cache}/triton", "TORCHINDUCTOR_CACHE_DIR": cache}
    process = subprocess.Popen(
        [sys.executable, __file__, "--child", workload],
        env={**os.environ, **caches, "GRAFT_EXTENSIONS": extensions},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    report = json.loads(next(line for line in process.stdout if line.startswith("{")))
    if "verify" in extensions and not report.get("verdicts"):
        sys.exit("verify judged nothing; install its wheel, or Python will not load it")
    print(workload, extensions or "stock", report, flush=True)
    return process, report


def take_turn(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(workload, options):
    """Each side has a cache of its own, which starts empty and lasts for all runs."""
    sides = options.beside, f"{options.beside},verify".lstrip(",")
    with (
        tempfile.TemporaryDirectory() as caches,
        ThreadPoolExecutor(2 if options.together else 1) as pool,
    ):
        for run in range(1, options.runs + 1):
            started = pool.map(lambda it: take_first_step(workload, it, f"{caches}/_{it}"), sides)
            processes, (theirs, ours) = zip(*started)
            turns = [[take_turn(each) for each in processes] for _ in range(TURNS)]
            for each in processes:
                each.communicate()
            low, middle, high = statistics.quantiles(second / first for first, second in turns)
            print(
                f"{workload}, run {run}: first step {ours['first'] / theirs['first']:.2f}x, "
                f"later steps {middle:.2f}x (quartiles {low:.2f}x and {high:.2f}x)",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--beside", default="", help="extensions for both sides, such as standard")
    parser.add_argument("--runs", type=int, default=2, help="all but the first have a full cache")
    parser.add_argument("--together", action="store_true", help="run both sides at once")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for workload in options.workloads:
        child(workload) if options.child else compare(workload, options)


if __name__ == "__main__":
    main()
