"""Extensions reach torch.compile's workers, and its caches follow them."""

import pytest

SCRIPT = """
import torch, triton_graft
from torch._inductor import config
from torch._inductor.async_compile import AsyncCompile

def main():
    if DEVICE == "cpu":
        import triton_graft_cpu
        config.cpu_backend = "triton"
    config.compile_threads = 2
    AsyncCompile.warm_pool()
    while not AsyncCompile().use_process_pool():
        __import__("time").sleep(0.1)
    compiled = torch.compile(lambda x: x + 1)
    def run():
        print(int(compiled(torch.zeros(64, device=DEVICE))[0]), end="")
    run()
    import doubling
    run()
    with triton_graft.disabled("doubling"):
        run()
    run()

if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_workers_and_caches(python, probe_plugin, device):
    assert python(f"DEVICE = {device!r}" + SCRIPT, PROBE_PLUGIN=str(probe_plugin)) == "1212"


def test_the_write_analysis_sees_an_op_that_writes(python, probe_plugin):
    script = """
import os, torch, triton_graft, triton_graft_cpu
from torch._higher_order_ops import triton_kernel_wrap as wrap
from test_placement import puts

triton_graft.register("probe", __name__, plugin=os.environ["PROBE_PLUGIN"])
module, names = wrap.generate_ttir(puts, {"X": torch.zeros(32)}, {})[:2]
functions = wrap.ttir_to_functions(module)
print(any(op.name == "tt.store" for f in functions.values() for ops in f.values() for op in ops))
"""
    assert python(script, PROBE_PLUGIN=str(probe_plugin)) == "True\n"
