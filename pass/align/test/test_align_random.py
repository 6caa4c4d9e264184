"""Runs random kernels over rows, with the pass's hints asserted."""

import functools
import os
import random

import pytest
import random_rows


@pytest.mark.filterwarnings("ignore::triton_graft_cpu.OffsetWrapWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAFT_TEST_SEEDS", "14"))))
def test_random_rows(seed, device, launch, configure, load_kernel, remarks):
    rng = random.Random(seed)
    configure(always=True, check=device == "cpu", reorder=rng.random() < 0.6)
    # On a GPU, warps can race, and each thread needs a vector.
    block, warps = (
        (rng.choice([64, 128]), 1) if device == "cpu" else rng.choice([(512, 2), (1024, 4)])
    )
    run = functools.partial(launch, num_warps=warps)
    kernels = (random_rows.compare(rng, block, load_kernel, run) for _ in range(20))
    assert any(each.startswith("peeled") for kernel in kernels for each in remarks(kernel))
