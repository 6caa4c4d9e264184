"""With the extensions of `standard`, on the CPU back end."""

import pytest
import triton


def test_each_version_is_judged_once_and_then_launched_natively(python):
    done = python(
        """
        import numpy as np, triton, triton.language as tl
        import triton_graft, triton_graft_launch, triton_graft_verify

        facts = triton_graft.register("facts", __name__, launch_facts="divisibility")
        facts.hook("source")(lambda compilation: compilation.divisibility("n"))

        @triton.autotune([triton.Config({"BLOCK": it}) for it in (64, 128)], [])
        @triton.jit
        def increment(x, n, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)

        x = np.zeros(1000, np.int32)
        for _ in range(5):
            held = increment[lambda it: (triton.cdiv(1000, it["BLOCK"]),)](x, 1000)
        print([it.status for it in triton_graft_verify.verdicts()], triton_graft_launch.count() > 0)
        # A kernel that the program holds hands this launch to another version.
        for _ in range(2):
            held[(16, 1, 1)](x, 999, increment.best_config.kwargs["BLOCK"])
        print([it.status for it in triton_graft_verify.verdicts()], x[0], x[-1])
        """,
        "cpu,standard,verify",
    )
    assert done.stdout == "['right'] True\n['right', 'right'] 7 5\n"


@pytest.mark.only_if(
    hasattr(triton.JITFunction, "get_capture_scope"), reason="this Triton has no closures"
)
def test_a_kernel_that_the_cache_takes_for_another_has_a_verdict_of_its_own(python):
    done = python(
        """
        import numpy as np, triton, triton.language as tl

        GAIN = tl.constexpr(1)

        def make(value):
            GAIN = tl.constexpr(value)

            @triton.jit
            def store(out):
                tl.store(out, GAIN)

            return store

        for value in 3, 5:
            make(value)[(1,)](out := np.zeros(1, np.int32))
            print(out[0])
        """,
        "cpu,verify",
    )
    assert done.stdout == "3\n5\n"
