"""What a kernel's author has told Triton's autotuner still holds."""

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import blocks, increment, launched, over, tuned
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner
from triton.runtime.errors import OutOfResources

from triton_graft import _locks


def ones(device):
    return device.put(np.ones(40, np.int32))


@pytest.mark.parametrize("option, expected", [("restore_value", 2), ("reset_to_zero", 1)])
def test_named_arguments_are_treated_alike_with_and_without_a_record(device, option, expected):
    for _ in range(2):
        tuned(increment, **{option: ["x"]})[over(40)](x := ones(device), 40)
        assert (device.get(x) == expected).all()


def test_hooks_surround_each_trial(device):
    events = []
    kernel = tuned(
        increment,
        pre_hook=lambda named, reset_only=False: events.append("reset" if reset_only else "pre"),
        post_hook=lambda named, exception: events.append(int(device.get(named["x"])[0])),
    )
    with launched() as seen:
        kernel[over(40)](ones(device), 40)
    assert events == ["pre", 2] * (len(seen) - 1) + ["reset"]


def test_a_configurations_hook_acts_once(device):
    def double(named):
        named["x"] *= 2

    for _ in range(2):
        tuned(increment, blocks(16, 32, pre_hook=double))[over(40)](x := ones(device), 40)
        assert (device.get(x) == 3).all()


def test_a_pruner_runs_once_and_the_pruned_never(device):
    calls = []

    def prune(configs, named, **given):
        calls.append(named["n"])
        return configs[1:]

    pruners = {"early_config_prune": prune, "perf_model": lambda BLOCK, **_: BLOCK, "top_k": 2}
    with launched() as seen:
        tuned(increment, blocks(16, 32, 64, 128), prune_configs_by=pruners)[over(40)](
            ones(device), 40
        )
    assert calls == [40] and set(seen) == {32, 64}


def test_a_subclass_prunes_after_its_base():
    class Picky(Autotuner):
        def prune_configs(self, kwargs):
            return super().prune_configs(kwargs)[:2]

    kernel = Picky(
        triton.jit(increment.fn), increment.arg_names, blocks(16, 32, 64), [], None, None
    )
    with launched() as seen:
        kernel[over(40)](np.zeros(40), 40)
    assert set(seen) == {16, 32}


def test_one_survivor_is_not_timed():
    pruners = {"early_config_prune": lambda configs, named, **given: configs[1:]}
    with launched() as seen:
        tuned(increment, prune_configs_by=pruners)[over(40)](np.zeros(40), 40)
    assert seen == [32]


def test_heuristics_on_either_side(device):
    inner = triton.heuristics({"BLOCK": lambda named: 2 * named["HALF"]})

    @triton.jit
    def halves(x, n, HALF: tl.constexpr, BLOCK: tl.constexpr):
        increment(x, n, BLOCK)

    configs = [triton.Config({"HALF": half}) for half in (8, 16)]
    kernel = triton.autotune(configs, ["n"])(inner(halves))
    triton.heuristics({"n": lambda named: len(named["x"])})(kernel)[over(40)](x := ones(device))
    assert (device.get(x) == 2).all() and len(kernel.configs_timings) == 2


def test_the_authors_do_bench_gets_each_in_order_and_decides(device):
    times = iter([[3.0, 0, 0], [1.0, 0, 0], [2.0, 0, 0]])

    def do_bench(call, quantiles):
        call()
        call()
        return next(times)

    with launched() as seen:
        kernel = tuned(increment, blocks(16, 32, 64), do_bench=do_bench)
        kernel[over(40)](x := ones(device), 40)
    assert seen == [16, 16, 32, 32, 64, 64, 32] and (device.get(x) == 2).all()
    assert [each[0] for each in kernel.configs_timings.values()] == [3.0, 1.0, 2.0]


def test_racing_goes_on_inside_a_wrapper_of_the_drivers_timing(device, remarks):
    spans = []

    def wrapper(call, quantiles):
        before = len(seen)
        try:
            return triton.runtime.driver.active.get_benchmarker()(call, quantiles=quantiles)
        finally:
            spans.append(len(seen) - before)

    with launched() as seen:
        tuned(increment, do_bench=wrapper)[over(40)](ones(device), 40)
    assert sum(spans) == len(seen) - 1 and "launches of 2 distinct kernels" in remarks()


def test_a_wrapper_that_changes_the_result_decides(device):
    def wrapper(call, quantiles):
        times = triton.runtime.driver.active.get_benchmarker()(call, quantiles=quantiles)
        return [each + 1000 * (seen[-1] != 32) for each in times]

    with launched() as seen:
        tuned(increment, blocks(16, 32, 64), do_bench=wrapper)[over(40)](x := ones(device), 40)
    assert seen[-1] == 32 and (device.get(x) == 2).all()


@triton.jit
def only_large(x, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK > 16, "too small")
    increment(x, n, BLOCK)


def test_a_static_assertion_passes_over_a_configuration(device, recwarn):
    raised = []
    kernel = tuned(only_large, post_hook=lambda named, exception: raised.append(type(exception)))
    kernel[over(40)](ones(device), 40)
    assert kernel.best_config.kwargs == {"BLOCK": 32} and not recwarn.list
    assert raised.count(CompileTimeAssertionFailure) == 1
    assert kernel.configs_timings[kernel.configs[0]][0] == float("inf")


def test_if_all_are_passed_over_the_error_is_tritons():
    with pytest.raises(CompileTimeAssertionFailure, match="too small"):
        tuned(only_large, blocks(8, 16))[over(40)](np.zeros(40), 40)


def test_equal_configurations_and_conflicts():
    kernel = tuned(only_large, blocks(32, 16, 32) * 2)
    with pytest.raises(ValueError, match="Conflicting meta-parameters: BLOCK"):
        kernel[(1,)](np.zeros(4), 4, BLOCK=32)
    kernel[(1,)](np.zeros(4), 4)
    assert kernel.best_config.kwargs == {"BLOCK": 32}


@pytest.mark.parametrize("place", ["hook", "grid"])
def test_the_authors_code_may_refuse_a_configuration(device, place):
    def refuse(named):
        if named["BLOCK"] == 16:
            raise OutOfResources(2, 1, "scratch memory")
        return (2,)

    kernel = tuned(increment, blocks(16, 32, pre_hook=refuse if place == "hook" else None))
    kernel[refuse if place == "grid" else (2,)](x := ones(device), 40)
    assert kernel.best_config.kwargs == {"BLOCK": 32} and (device.get(x) == 2).all()


def test_a_hook_that_tunes_another_kernel():
    inner, x = tuned(increment, blocks(8, 64)), np.zeros(40)
    outer = tuned(increment, pre_hook=lambda *_, **__: inner[over(9)](np.zeros(9), 9))
    outer[over(40)](x, 40)
    assert (x == 1).all() and not _locks._stuck


def test_a_subclass_that_never_calls_its_bases_pruner():
    class Unpruned(Autotuner):
        def prune_configs(self, kwargs):
            return self.configs

    kernel = Unpruned(triton.jit(increment.fn), increment.arg_names, blocks(16, 32), ["n"], [], [])
    for n in 40, 41:
        with launched() as seen:
            kernel[over(n)](np.zeros(n), n)
        assert set(seen) == {16, 32}
