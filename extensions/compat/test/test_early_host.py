"""Launching, tuning and compiling as Triton 2.0 to 3.2 did."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime import Autotuner
from triton.runtime.jit import JITFunction

import triton_graft
from triton_graft_compat._shims.early import benchmarks


def scale(out, STEP: tl.constexpr, start, N: tl.constexpr = 4):
    tl.store(out + tl.arange(0, N), start + STEP * tl.arange(0, N))


@pytest.fixture
def launches(hopper, monkeypatch):
    """The grid, the stream and the arguments of each launch."""
    seen = []

    def launcher(source, metadata):
        def launch(*values):
            assert len(values[9:]) == len(source.signature)
            seen.append((values[:3], values[3], values[9:]))

        return launch

    monkeypatch.setattr(hopper, "launcher_cls", launcher)
    return seen


@pytest.fixture
def out(hopper):
    return hopper.put(np.zeros(4, np.int32))


def test_old_launch_options(launches, out):
    kernel = triton.jit(interpret=False)(scale)
    kernel[(2,)](out, 3, 5, enable_warp_specialization=False, device=0, device_type="cuda")
    kernel.run(out, 3, start=5, grid=lambda meta: (meta["N"],), stream=9, num_warps=4)
    kernel.warmup(out, 3, 5)
    assert launches == [((2, 1, 1), 7, (out, 3, 5, 4)), ((4, 1, 1), 9, (out, 3, 5, 4))]
    with pytest.raises(ValueError, match="on device 1 while device 0 is current"):
        kernel[(1,)](out, 3, 5, device=1)


def test_launching_a_compiled_kernel_without_its_constexprs(launches, out):
    compiled = triton.jit(scale)[(1,)](out, 3, 5, num_warps=2)
    compiled[(1, 1, 1)](out, 6)
    compiled[(1, 1, 1)](out, 3, 7, 4)
    compiled.c_wrapper(
        2,
        1,
        1,
        compiled.num_warps,
        compiled.shared,
        9,
        compiled.cu_function,
        None,
        None,
        compiled,
        out,
        8,
    )
    assert [it[2] for it in launches] == [(out, 3, start, 4) for start in (5, 6, 7, 8)]
    assert launches[-1][:2] == ((2, 1, 1), 9)
    assert compiled.num_warps == compiled.metadata["num_warps"] == 2
    assert compiled.metadata[0] == next(iter(compiled.metadata))
    assert not hasattr(compiled, "num_warps")


@triton.jit
def value():
    return 41


def test_assigning_the_source_reaches_compiled_callers(hopper, out):
    @triton.jit
    def kernel(out):
        tl.store(out, value())

    assert "constant 41" in kernel[(1,)](out).asm["ttir"]
    value.src = value.src.replace("41", "42")
    assert "constant 42" in kernel[(1,)](out).asm["ttir"]


def test_compiling_by_hand(launches, out):
    from triton.compiler import AttrsDescriptor, instance_descriptor

    kernel, target = triton.jit(scale), GPUTarget("cuda", 90, 32)
    signature = {at: JITFunction._type_of(kernel._key_of(it)) for at, it in ((0, out), (2, 1))}
    assert signature == {0: "*i32", 2: "i32"}
    described = kernel._get_config(out, 3, 1, 4)
    assert (described.divisible_by_16, described.equal_to_1) == ((0,), (2,))
    every = [
        triton.compile(ASTSource(kernel, signature, {1: 3, 3: 4}, attrs), target)
        for attrs in (described, eval(repr(described), {"AttrsDescriptor": AttrsDescriptor}))
    ]
    configs = [instance_descriptor(divisible_by_16=(0,), equal_to_1=(2,))]
    every += [
        triton.compile(kernel, signature=signature, constants={1: 3, 3: 4}, configs=configs, cc=90)
    ]
    for compiled in every:
        assert compiled.asm["ttir"].count("tt.divisibility = 16") == 1
        # The 1 is compiled in, so the launcher must not pass it.
        assert [it for it in compiled.src.signature.values() if it != "constexpr"] == ["*i32"]
        compiled[(1, 1, 1)](out, 1)
    assert len(launches) == 3


def test_any_text_is_a_cache_key(monkeypatch, tmp_path):
    from triton.runtime.cache import get_cache_manager

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    get_cache_manager("../mine").put("text", "file")
    assert get_cache_manager("../mine").get_file("file").startswith(str(tmp_path))
    assert get_cache_manager("another").get_file("file") is None


def test_config():
    hook = print
    assert triton.Config({}, 8, 2, hook).all_kwargs() == triton.Config({}, 8, 2).all_kwargs()
    assert (
        triton.Config({}, 8, 2, hook).pre_hook is triton.Config({}, 8, 2, 1, False, hook).pre_hook
    )
    assert triton.Config({}, 8, 2, 2, True).all_kwargs() == triton.Config({}, 8, 2, 2).all_kwargs()
    assert triton.Config({}, enable_warp_specialization=True).enable_warp_specialization
    assert triton.Config({}).enable_persistent is False


CONFIGS = [triton.Config({"N": 2}), triton.Config({"N": 4})]
PRUNING = {"early_config_prune": lambda configs, named: configs[1:], "top_k": 1}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "rest", [(PRUNING,), (PRUNING, 5, 10), (None, PRUNING), (None, PRUNING, 5, 10)]
)
def test_a_subclass_of_the_old_autotuner(launches, out, hopper, rest):
    hopper.get_benchmarker = lambda: None

    class Tuner(Autotuner):
        def _bench(self, *args, config, **meta):
            self.pre_hook(args)
            self.post_hook(args)
            return [0.0]

    out.zero_ = lambda: out.array.fill(0)
    kernel = triton.jit(scale)
    tuner = Tuner(kernel, kernel.arg_names, CONFIGS, ["start"], ["out"], *rest)
    tuner[(1,)](out, 3, 5)
    assert tuner.get_best_config() is CONFIGS[1] and launches[-1][2] == (out, 3, 5, 4)
    assert (tuner.key_idx, tuner.reset_idx, tuner.restore_idx) == ([2], [0], [])
    out.array.fill(1)
    tuner.hook((out, 3, 5))
    assert not out.array.any()


def test_hooks_that_count_arguments(launches, out):
    seen = []
    tuner = triton.autotune(
        CONFIGS,
        [],
        pre_hook=lambda args, reset_only=False: seen.append((args[2], args["start"])),
        do_bench=lambda call, quantiles: [call() or 0.0],
    )(triton.jit(scale))
    tuner[(1,)](out, 3, 5)
    assert seen == [(5, 5)] * 3


def test_do_bench(monkeypatch):
    def do_bench(fn, warmup=25, rep=100, grad_to_none=None, quantiles=None, return_mode="mean"):
        return return_mode if quantiles is None else list(quantiles) if quantiles[1:] else 0.5

    monkeypatch.setattr(triton.testing, "do_bench", do_bench)
    patch = triton_graft.Patch()
    benchmarks.install(patch)
    bench = triton.testing.do_bench
    try:
        assert bench(print, fast_flush=True, percentiles=None) == "mean"
        assert bench(print, percentiles=[0.5, 0.2]) == (0.5, 0.2)
        assert bench(print, percentiles=[0.5]) == (0.5,)
        assert bench(print, 25, 100, None, None, True, "min") == "min"
    finally:
        patch.undo()
