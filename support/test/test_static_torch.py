"""Inductor's static launcher, over a stand-in for its C++, with kernels that read a launch fact."""

import copy
import json
import pickle
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import triton
import triton.language as tl
from torch._dynamo.device_interface import CudaInterface
from torch._inductor.runtime import hints, static_triton_launcher, triton_heuristics

from triton_graft import kernel_data, launches
from triton_graft._triton import dispatch


def store(X, absent, batch, n, BLOCK: tl.constexpr):
    tl.store(X + tl.arange(0, BLOCK), batch + n)


@pytest.fixture
def gpu(register, monkeypatch, tmp_path):
    """Its logs have the divisibility of `n` that each kernel was compiled for."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    gpu = SimpleNamespace(compiled=[], launched=[])

    @register("reader", launch_facts="divisibility").hook("ttir")
    def read(compilation):
        assert "graft.example" not in compilation.ir
        compilation.data["n"] = compilation.divisibility("n")
        gpu.compiled.append(compilation.data["n"])

    class Launcher:
        def _load_kernel(path, name, shared, device):
            (metadata,) = Path(path).parent.glob(f"{name}.json")
            stored = json.loads(metadata.read_text())
            loaded = stored["graft"]["data"]["reader"]["n"], 32, 0
            return (None, *loaded) if hasattr(kind, "close") else loaded

        def _launch_kernel(function, x, y, z, warps, shared, types, arguments, *rest):
            gpu.launched.append((function, *arguments[1:3]))

    kind = static_triton_launcher.StaticallyLaunchedCudaKernel
    monkeypatch.setattr(kind, "C_impl", Launcher)
    monkeypatch.setattr(triton_heuristics.triton_helpers, "set_driver_to_gpu", lambda: None)
    monkeypatch.setattr("torch._dynamo.device_interface.DeviceGuard", lambda *_: nullcontext())
    monkeypatch.setattr(CudaInterface, "synchronize", lambda *_: None)
    monkeypatch.setattr(CudaInterface, "current_device", lambda: 0)
    return gpu


def make_tuner(**inductor_meta):
    meta = {
        "signature": {
            "X": "*i32",
            "absent": "constexpr",
            "batch": "i32",
            "n": "i32",
            "BLOCK": "constexpr",
        },
        "device": hints.DeviceProperties("cuda", 0, 132, 90, warp_size=32),
        "constants": {"absent": None},
        "configs": [{(0,): [["tt.divisibility", 16]], (3,): [["graft.example", 8]]}],
    }
    inductor_meta |= {"grid_type": "FixedGrid", "fixed_grid": [1, 1, 1]}
    configs, kind = [triton.Config({"BLOCK": 4})], hints.HeuristicType.POINTWISE
    return triton_heuristics.CachingAutotuner(
        triton.jit(store), meta, configs, None, [], False, kind, inductor_meta=inductor_meta
    )


def moved(tuner, how):
    """As a worker sends it, or as the graph's cache entry keeps it."""
    old = tuner.prepare_for_pickle()
    other = how(tuner)
    tuner.restore_after_unpickle(old)
    other.restore_after_unpickle(None)
    other._reload_kernel = make_tuner
    return other


def launch_all(tuner, cases):
    (result,) = tuner.compile_results
    assert isinstance(result, triton_heuristics.StaticTritonCompileResult)
    launcher = result.make_launcher()
    # With this, Inductor's fastest launcher would go round the test.
    assert not hasattr(launcher.__globals__["runner"], "__self__")
    for batch, n in cases:
        launcher(torch.zeros(4), None, batch, n, stream=0)


def test_each_launch_gets_its_version_wherever_the_kernel_goes(gpu):
    tuner = make_tuner()
    tuner.precompile(warm_cache_only=True)
    launch_all(tuner, [(6, 24), (7, -8)])
    assert (gpu.compiled, gpu.launched) == ([8], [(8, 6, 24), (8, 7, -8)])
    cases = [(6, 7), (7, 6), (6, 8), (12, 9), (6, 32)]
    for how in None, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it)):
        gpu.launched.clear()
        launch_all(moved(tuner, how) if how else tuner, cases)
        assert gpu.launched == [(by, *case) for by, case in zip((1, 2, 8, 1, 16), cases)]
    assert gpu.compiled == [8, 1, 2, 16]


def test_a_version_that_cannot_be_static_goes_through_tritons_launcher(gpu, monkeypatch):
    def load(kernel):
        kernel.function = kernel_data(kernel, "reader")["n"]
        kernel._run = lambda *values: gpu.launched.append((values[4], *values[10:]))

    tuner = make_tuner()
    tuner.precompile(warm_cache_only=True)
    monkeypatch.setattr(triton.compiler.CompiledKernel, "_init_handles", load)
    with torch._inductor.config.patch(use_static_triton_launcher=False):
        launch_all(tuner, [(6, 7), (6, 8)])
    assert gpu.launched == [(1, None, 6, 7, None), (8, 6, 8)]


def test_a_watch_sees_the_version_that_runs(gpu):
    def note(launch):
        seen.append((kernel_data(launch.kernel, "reader")["n"], launch.arguments["n"]))
        launch.run()

    tuner, seen = make_tuner(), []
    tuner.precompile(warm_cache_only=True)
    tuner.launchers = [tuner.compile_results[0].make_launcher()]
    with launches.watch(note):
        for n in 8, 6:
            tuner.run(torch.zeros(4), None, 3, n, stream=0)
    for n in 8, 6:  # Inductor now makes its fastest launcher, if it can.
        tuner.run(torch.zeros(4), None, 3, n, stream=0)
    assert seen == [(8, 8), (2, 6)]
    assert gpu.launched == [(8, 3, 8), (2, 3, 6)] * 2


def test_a_stored_binary_takes_no_example_for_granted(gpu):
    make_tuner(store_cubin=True).precompile(warm_cache_only=True)
    assert gpu.compiled == [1]


@pytest.fixture
def examined(register):
    """The divisibility that each examined binary was compiled for, and the launch's `n`."""
    seen = []

    def examine(launch):
        seen.append((kernel_data(launch.kernel, "reader")["n"], launch.arguments["n"]))
        launch.run()
        launch.settle()

    register("examiner", in_cache_key=False).patcher(lambda it: launches.examine(it, examine))
    return seen


def test_an_examiner_sees_each_version_once_wherever_the_kernel_goes(gpu, examined):
    tuner = make_tuner()
    tuner.precompile()
    for each in moved(tuner, lambda it: pickle.loads(pickle.dumps(it))), tuner:
        examined.clear()
        each._make_launchers()
        for n in 8, 8, 6, 6, 24:
            each.run(torch.zeros(4), None, 3, n, stream=0)
        assert examined == [(8, 8), (2, 6)]
    assert [launch[0] for launch in gpu.launched] == [8, 8, 2, 2, 8] * 2


def test_an_examiner_leaves_inductor_its_own_launcher_or_a_substitute(gpu, register, monkeypatch):
    monkeypatch.setattr(dispatch, "is_needed", lambda *args, **kwargs: False)
    substitutes = [None]

    def examine(launch):
        substitute = substitutes[0] and substitutes[0](launch.kernel)
        launch.run(substitute)
        launch.settle(substitute)

    def stand_in(kernel):
        kernel._init_handles = lambda: None
        kernel._run = lambda *values: gpu.launched.append(values[10:])
        return kernel

    register("examiner", in_cache_key=False).patcher(lambda it: launches.examine(it, examine))
    for substitutes[0] in None, stand_in:
        (tuner := make_tuner()).precompile()
        scope = tuner.launchers[0].__globals__
        assert not hasattr(scope["runner"], "__self__")
        for n in 8, 16:
            tuner.launchers[0](torch.zeros(4), None, 3, n, stream=0)
        assert hasattr(scope["runner"], "__self__") == (substitutes[0] is None)
    assert gpu.launched == [(8, 3, 8), (8, 3, 16), (None, 3, 8, 4), (None, 3, 16, 4)]
