"""What `unproven-axes` takes for proven, held against the values that random kernels compute."""

import os
from pathlib import Path

import numpy as np
import pytest
from cases import same
from index_programs import make_case

import triton_graft
import triton_graft_cpu
import triton_graft_errata

SEEDS = range(int(os.environ.get("ERRATA_AXES_SEEDS", "4")))


@pytest.fixture
def publishing():
    plugin = Path(triton_graft_errata.__file__).with_name("liberrata.so")
    axes = triton_graft.register("axes", __name__, plugin=plugin)
    axes.add_pass("errata-axes", at="ttir")
    with triton_graft_cpu.active():
        yield
    axes.disable()


def holds(value, dim, contiguity, divisibility, constancy):
    lines = np.moveaxis(value, dim, -1)
    runs, groups = lines.reshape(-1, contiguity), lines.reshape(-1, constancy)
    return (
        np.all(np.diff(runs) == 1)
        and np.all(runs[:, 0] % divisibility == 0)
        and np.all(groups == groups[:, :1])
    )


def test_proven_facts_hold_of_what_is_computed(publishing, tmp_path):
    strong = np.zeros(3, int)
    for seed in SEEDS:
        case, values = make_case(seed, 60, tmp_path)
        arguments = case.arguments()
        kernel = case.kernel[(1,)](*arguments)
        assert same(arguments[0], case.want), seed
        facts = triton_graft.kernel_data(kernel, "axes")["axes"]
        for store, (value, dims) in enumerate(zip(values, facts, strict=True)):
            for dim, fact in enumerate(dims):
                assert holds(value, dim, *fact), (seed, store, dim, fact)
                strong += np.greater(fact, 1)
    # An analysis that proved nothing would pass the above.
    assert strong.min() >= 5 * len(SEEDS)


@pytest.mark.gpu
@pytest.mark.parametrize("seed", SEEDS)
def test_cured_kernels_are_right_on_the_gpu(seed, tmp_path):
    case, _ = make_case(seed, 20, tmp_path)
    assert same(case.run_on_gpu(), case.want)
