"""Launches share a kernel if their facts differ only where its compilation never looked."""

import json

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu
from triton_graft import compilations


def store(X, batch, n, UNROLL: tl.constexpr = 1):
    tl.store(X, batch + n)


@pytest.fixture
def compiled(register, tmp_path, monkeypatch):
    """The facts that each compilation has read: that of `n`, and for an odd one that of `batch`."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    log = []

    @register("reader", launch_facts="divisibility").hook("source")
    def read(compilation):
        found = [compilation.divisibility("n")]
        found += [compilation.divisibility("batch")] if found == [1] else []
        compilation.data["read"] = found
        log.append(found)

    with triton_graft_cpu.active():
        yield log


def launch(function, batch, n):
    kernel = function[(1,)](x := np.zeros(1, np.int32), batch, n)
    assert x[0] == batch + n
    return kernel


def test_only_the_facts_that_were_read_tell_versions_apart(compiled):
    function = triton.jit(store)
    kernels = [launch(function, batch, 8) for batch in (6, 7, 12, 24)]
    assert all(each is kernels[0] for each in kernels)
    cases = [(6, 3), (7, 3), (10, 5), (7, 24)]
    expected = [[1, 2], [1, 1], [1, 2], [8]]
    # The second function has nothing in memory.
    for each in function, triton.jit(store):
        found = [triton_graft.kernel_data(launch(each, *case), "reader") for case in cases]
        assert [data["read"] for data in found] == expected
    assert compiled == [[8], [1, 2], [1, 1]]


def test_a_held_kernel_loads_each_version_once(compiled):
    held, loaded = launch(triton.jit(store), 6, 8)[(1, 1, 1)], []
    with compilations.watch(loaded.append):
        for batch in 6, 7, 12:
            held(np.zeros(1, np.int32), batch, 4, 1)
    assert len(loaded) == 1


def test_an_autotuner_compiles_each_configuration_once(compiled):
    configs = [triton.Config({"UNROLL": count}) for count in (1, 2)]
    timer = lambda call, quantiles: call() or [1.0] * 3  # noqa: E731
    tuned = triton.autotune(configs, key=["batch"], do_bench=timer)(triton.jit(store))
    for batch in 6, 7, 12:
        launch(tuned, batch, 8)
    assert compiled == [[8], [8]]


@pytest.mark.parametrize("damage", ["nothing was read", "no list"])
def test_a_wrong_list_gives_no_wrong_kernel(compiled, tmp_path, damage):
    launch(triton.jit(store), 6, 8)
    (path,) = tmp_path.glob("*/versions.graft")
    ((codes, _),) = json.loads(path.read_text())
    path.write_text(json.dumps([[codes, [0, 0, 0]]] if damage == "nothing was read" else [7]))
    assert triton_graft.kernel_data(launch(triton.jit(store), 6, 4), "reader")["read"] == [4]
