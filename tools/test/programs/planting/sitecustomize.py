"""Plants faults for `graft fuzz` to find.

The kernel of each odd seed starts with the lines in PLANTED. With IMITATED_TROUBLE, each worker has
an imitation GPU that gives the model's results, but on which a kernel that has `planted` in it goes
wrong in that way, unless Combine is skipped.
"""

import os
import signal
import sys
import time

from triton_graft._import_hooks import when_imported

TARGET = {"backend": "cuda", "arch": 90, "warp_size": 32}
faults = []


def find_a_gpu():
    kernels = sys.modules["triton_graft_tools._portable.kernels"]
    describe = kernels.describe_environment
    kernels.describe_environment = lambda: {**describe(), "gpu": TARGET}


def imitate():
    tasks = sys.modules["triton_graft_tools._fuzz.tasks"]

    def judge(case, outcome, target, runs, variant):
        class Kernel:
            def __getitem__(self, grid):
                return launch

        def launch(*arguments, **options):
            is_hit = "planted" in case.body and target == TARGET
            is_hit = is_hit and variant.get("skip") != "ttir.combine"
            trouble = os.environ["IMITATED_TROUBLE"] if is_hit else ""
            if trouble == "crash":
                os.abort()
            if trouble == "hang":
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                time.sleep(600)
            if trouble == "memory":
                raise RuntimeError("CUDA error: out of memory")
            faults.extend([trouble] * (trouble == "fault"))
            if faults:
                raise RuntimeError("an unspecified launch failure of the CUDA kind")
            for name in outcome.written:
                tensors[name][:] = 5 if trouble else outcome.after[name]

        tensors = {name: each.copy() for name, each in outcome.before.items()}
        message = tasks._launch(Kernel(), case.with_(descriptors={}), outcome, tensors)
        return {"errata": [], "verdict": "wrong" if message else "right", "message": message}

    tasks._judge = judge


def plant():
    generator = sys.modules["triton_graft_tools._fuzz.generator"]

    def generate(seed, abilities, stock=generator.generate):
        case, _ = stock(seed, abilities)
        case = case.with_(
            body=os.environ["PLANTED"] * (seed % 2) + case.body,
            buffers={**case.buffers, "planted": {"dtype": "int32", "seed": 0, "low": 1, "high": 3}},
        )
        return case, generator.model.run(case)

    generator.generate = generate
    if "failing_extension" in os.environ["PLANTED"]:
        import triton_graft

        triton_graft.register("failing", __name__, on_failure="warn").hook("source")(
            lambda _: 1 / 0
        )


when_imported("triton_graft_tools._fuzz.generator", plant)
if "IMITATED_TROUBLE" in os.environ:
    when_imported("triton_graft_tools._portable.kernels", find_a_gpu)
    when_imported("triton_graft_tools._fuzz.tasks", imitate)
