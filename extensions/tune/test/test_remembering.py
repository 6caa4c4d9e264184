"""Choices outlast the process, ranks agree on them, and remarks say why work is done again."""

import collections
import dataclasses
import os
import signal

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import blocks, increment, launched, over, tuned, wait_until
from triton.runtime import Autotuner

import triton_graft


def is_timed(kernel, n=40, size=None, dtype=np.int32, **options):
    with launched() as seen:
        kernel[over(n)](np.zeros(size or n, dtype), n, **options)
    return len(seen) > 1


def test_a_choice_is_remembered(device, remarks):
    first, second = tuned(increment), tuned(increment, blocks(32, 16))
    first[over(40)](device.put(np.zeros(40)), 40)
    assert "increment uses BLOCK=" in remarks()
    with launched() as seen:
        second[over(40)](device.put(np.zeros(40)), 40)
    assert seen == [first.best_config.kwargs["BLOCK"]] and "as cached" in remarks()
    assert sorted(second.configs_timings.values()) == sorted(first.configs_timings.values())


@pytest.mark.parametrize(
    "change, reason",
    [
        ({"n": 41}, "the argument n is 41 and was 40"),
        ({"dtype": np.float32}, "the argument x is float32 and was int32"),
        (
            {"size": 1 << 20},
            "the size of the tensors is under 8,388,608 bytes and was under 65,536",
        ),
        ({"enable_fp_fusion": False}, "the option enable_fp_fusion is False and was True"),
    ],
)
def test_what_a_launch_changes(change, reason, remarks):
    assert is_timed(tuned(increment)) and "tuned for the first time" in remarks()
    assert is_timed(tuned(increment), **change)
    assert f"increment is tuned again: {reason}" in remarks()


def test_sizes_outside_the_key_share_a_choice_if_they_are_near():
    assert is_timed(tuned(increment, key=()), n=100_000)
    assert not is_timed(tuned(increment, key=()), n=300_001)


def test_other_configurations_extensions_and_devices(remarks, monkeypatch):
    is_timed(tuned(increment))
    assert is_timed(tuned(increment, blocks(16, 32, 64)))
    assert "tuned again: the list of configurations is 3 long and was 2 long" in remarks()
    other = triton_graft.register("other", __name__)
    try:
        assert is_timed(tuned(increment))
    finally:
        other.disable()
    assert "tuned again: the set of extensions is other and was none" in remarks()
    driver = type(triton.runtime.driver.active)
    monkeypatch.setattr(driver, "get_device_properties", lambda *_: properties)
    properties = {"multiprocessor_count": 999, "max_shared_mem": 1 << 20}
    assert is_timed(tuned(increment))
    assert "tuned again: the device is CPU with 999 processors" in remarks()


def test_why_a_plain_kernel_is_compiled_again(remarks):
    kernel = triton.jit(increment.fn)
    for n in 32, 33:
        kernel[(1,)](np.zeros(64), n, 64)
    assert "compiled again: the argument n is i32 and was i32 with divisibility 16" in remarks()


def test_afresh_times_again_and_replaces_the_record(configure):
    times = iter([1.0, 2.0, 2.0, 1.0])

    def chosen():
        kernel = tuned(increment, do_bench=lambda call, quantiles: next(times))
        is_timed(kernel)
        return kernel.best_config.kwargs["BLOCK"]

    assert chosen() == 16
    configure(remember=False)
    assert chosen() == 32
    configure(remember=True)
    assert chosen() == 32


@pytest.mark.parametrize("text", ["", "{", "[]", '{"chosen": 1}', "\xff\x00"])
def test_a_damaged_record_is_replaced(cache, text):
    is_timed(tuned(increment))
    for file in cache.glob("*/*.graft"):
        file.write_text(text, "latin-1")
    assert is_timed(tuned(increment)) and not is_timed(tuned(increment))


def test_a_choice_that_no_longer_compiles_is_made_again():
    @triton.jit
    def fussy(x, n, LEAST: tl.constexpr, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK >= LEAST)

    for least in 16, 32:
        inner = triton.heuristics({"LEAST": lambda named, least=least: least})(triton.jit(fussy.fn))
        kernel = triton.autotune(blocks(16, 32), ["n"], do_bench=lambda call, quantiles: 1.0)(inner)
        is_timed(kernel)
        assert kernel.best_config.kwargs["BLOCK"] == least


def compilations_in(log):
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def test_eight_ranks_compile_each_kernel_once_and_agree(start_rank, tmp_path):
    ranks = [start_rank() for _ in range(8)]
    outputs = [rank.communicate() for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0] * 8, outputs
    assert len(set(outputs)) == 1
    counts = collections.Counter(key for _, key, _ in compilations_in(tmp_path / "log"))
    assert list(counts.values()) == [1] * 4


def workers_of(log):
    """The living processes that have the rank's variables."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/environ", "rb") as file:
                found += [pid] * (f"LOG={log}\0".encode() in file.read())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_rank_leaves_no_lock_and_no_process(start_rank, tmp_path, how):
    log = tmp_path / "log"
    doomed = start_rank(FAULT_64="spin")
    wait_until(lambda: len(compilations_in(log)) == 3)
    doomed.send_signal(how)
    doomed.wait()
    wait_until(lambda: not workers_of(log))
    output, errors = start_rank().communicate(timeout=100)
    assert output.strip() in ("16", "32", "64") and not errors


@dataclasses.dataclass(frozen=True)
class Settings:
    dtype: str
    block_shape: int


@triton.jit
def with_settings(x, n, BLOCK: tl.constexpr, more, SETTINGS: tl.constexpr):
    increment(x, n, BLOCK)


def test_objects_and_tuples_tell_launches_apart():
    def is_new(item, value):
        return is_timed(tuned(with_settings), more=(np.zeros(1, item), 7), SETTINGS=value)

    assert is_new("f", Settings("fp16", 1)) and not is_new("f", Settings("fp16", 1))
    assert is_new("f", Settings("fp16", 2)) and is_new("i", Settings("fp16", 2))
    assert is_new("f", np.True_) and is_new("f", np.False_)


@pytest.mark.only_if(hasattr(Autotuner, "check_disk_cache"), reason="no cache_results")
def test_triton_reports_a_cached_result_as_its_own(monkeypatch, capsys):
    monkeypatch.setenv("TRITON_PRINT_AUTOTUNING", "1")
    for is_first in True, False:
        is_timed(tuned(increment, cache_results=True))
        assert ("best config selected" in capsys.readouterr().out) == is_first
