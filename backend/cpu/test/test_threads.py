"""Scheduling: programs that wait for each other, Python's threads, fork and thread limits."""

import concurrent.futures
import multiprocessing
import os
import sys
import threading

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft.system
import triton_graft_cpu


@triton.jit
def relay(flags, values):
    """Each program waits for the one before it."""
    pid = tl.program_id(0)
    while tl.atomic_add(flags + pid, 0) == 0:
        pass
    tl.store(values + pid + 1, tl.load(values + pid) + pid)
    tl.atomic_xchg(flags + pid + 1, 1)


def run_relay(programs):
    flags, values = np.zeros((2, programs + 1), np.int32)
    flags[0] = 1
    relay[(programs,)](flags, values)
    assert values[-1] == sum(range(programs))


@pytest.fixture(params=["1", "2", "5"])
def threads(request, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", request.param)


def test_programs_may_wait_for_earlier_ones(threads):
    run_relay(2000)


def test_spin_lock(threads):
    @triton.jit
    def kernel(lock, total):
        i = tl.arange(0, 64)
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(total + i, tl.load(total + i) + i)
        tl.atomic_xchg(lock, 0)

    total = np.zeros(64, np.int32)
    kernel[(5000,)](np.zeros(1, np.int32), total)
    np.testing.assert_array_equal(total, 5000 * np.arange(64))


def test_barrier_across_more_programs_than_threads(threads):
    @triton.jit
    def kernel(arrived, seen):
        tl.atomic_add(arrived, 1)
        while tl.load(arrived, volatile=True) < tl.num_programs(0):
            pass
        tl.store(seen + tl.program_id(0), tl.load(arrived))

    seen = np.zeros(12, np.int32)
    kernel[(12,)](np.zeros(1, np.int32), seen)
    assert (seen == 12).all()


def test_a_failure_frees_the_programs_that_wait(threads):
    @triton.jit(debug=True)
    def kernel(never):
        tl.device_assert(tl.program_id(0) != 1, "gave up")
        while tl.atomic_add(never, 0) == 0:
            pass

    with pytest.raises(triton_graft_cpu.DeviceAssertionError, match="gave up"):
        kernel[(4,)](np.zeros(1, np.int32))


def test_python_runs_during_a_launch():
    @triton.jit
    def kernel(flags):
        tl.atomic_xchg(flags, 1)
        while tl.atomic_add(flags + 1, 0) == 0:
            pass

    def answer():
        while not flags[0]:
            pass
        flags[1] = 1

    flags = np.zeros(2, np.int32)
    threading.Thread(target=answer, daemon=True).start()
    kernel[(1,)](flags)
    assert flags.tolist() == [1, 1]


def test_several_python_threads(threads):
    run_relay(2)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(run_relay, range(1, 100)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_after_a_parallel_launch(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    run_relay(100)
    child = multiprocessing.get_context("fork").Process(target=run_relay, args=(100,), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_thread_limit_follows_affinity_and_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert triton_graft_cpu.num_threads() == 1
    monkeypatch.delenv("OMP_NUM_THREADS")
    cpus = os.sched_getaffinity(0)
    assert 1 <= triton_graft_cpu.num_threads() <= len(cpus)
    os.sched_setaffinity(0, [min(cpus)])
    try:
        assert triton_graft_cpu.num_threads() == 1
    finally:
        os.sched_setaffinity(0, cpus)


def test_thread_limit_obeys_a_quota_unless_told_otherwise(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(triton_graft.system, "cpu_quota", lambda: 1)
            triton_graft_cpu._process.describe()
        assert triton_graft_cpu.num_threads() == 1
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
        assert triton_graft_cpu.num_threads() == min(2, torch_threads())
    finally:
        triton_graft_cpu._process.describe()


def torch_threads():
    return sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 2
