"""A signal handler that raises stops a running kernel, which says where it was."""

import contextlib
import inspect
import re
import signal
import threading
import time
import traceback

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft_cpu

MOST = 2**31 - 1


class Alarm(Exception):
    pass


def ring(*_):
    raise Alarm


@contextlib.contextmanager
def when_running(handler):
    """Calls `handler` as a signal's, once a kernel has been seen running."""
    done = threading.Event()

    def send():
        while not done.wait(0.01):
            if triton_graft_cpu.running_kernels():
                return signal.raise_signal(signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, handler)
    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGUSR1, previous)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.fn)
    return first + next(n for n, line in enumerate(lines) if text in line)


def interrupt(launch, handler=ring, kind=Alarm):
    with when_running(handler), pytest.raises(kind) as caught:
        launch()
    assert triton_graft_cpu.running_kernels() == []
    return caught.value


@pytest.fixture(params=["1", "3"])
def threads(request, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", request.param)


@triton.jit
def churn(x, trips):
    for _ in range(trips):
        x = x * 1664525 + 1013904223
    return x


@triton.jit
def churn_in_one_program(out, chosen, trips):
    x = tl.arange(0, 16)
    for outer in range(10, 100, 5):
        busy = (tl.program_id(0) == chosen) & (outer == 20)
        x = churn(x, tl.where(busy, trips, 1))
    tl.store(out + 16 * tl.program_id(0) + tl.arange(0, 16), x)


@triton.jit
def wait_for(flag):
    while tl.atomic_add(flag, 0) == 0:
        pass


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("chosen", [0, 5])
def test_says_where_a_long_loop_was(threads, checked, chosen):
    out = np.zeros(96, np.int32)
    error = interrupt(lambda: churn_in_one_program[(6,)](out, chosen, 2**62, cpu_check=checked))
    loop = f"{__file__}:{line_of(churn, 'for _')}"
    call = line_of(churn_in_one_program, "x = churn")
    outer = line_of(churn_in_one_program, "for outer")
    assert re.sub(r"trip \d{4,}", "trip N", error.__notes__[0]).splitlines() == [
        "churn_in_one_program was stopped, and its outputs are incomplete. It was",
        f"  at {loop} in program ({chosen}, 0, 0)",
        f"    called from {__file__}:{call}",
        f"    on trip N of the loop at {loop}",
        f"    on trip 2 of the loop at {__file__}:{outer}",
    ]
    frames = [(frame.name, frame.line) for frame in traceback.extract_tb(error.__traceback__)]
    assert frames[-3:] == [
        ("churn_in_one_program", "x = churn(x, tl.where(busy, trips, 1))"),
        ("churn", "for _ in range(trips):"),
        ("ring", "raise Alarm"),
    ]


@pytest.mark.parametrize("programs", [1, 9])
def test_ctrl_c_stops_a_spin(threads, programs):
    flag = np.zeros(1, np.int32)
    error = interrupt(
        lambda: wait_for[(programs,)](flag), signal.default_int_handler, KeyboardInterrupt
    )
    assert f"at {__file__}:{line_of(wait_for, 'while')} in program (0, 0, 0)" in error.__notes__[0]
    wait_for[(programs,)](flag + 1)


def test_stops_a_while_loop_that_touches_no_memory():
    @triton.jit
    def kernel(out, x):
        while x != 0:
            x += 2
        tl.store(out, x)

    assert "on trip" in interrupt(lambda: kernel[(1,)](np.zeros(1, np.int32), 3)).__notes__[0]


def test_stops_a_huge_grid_of_tiny_programs(threads):
    @triton.jit
    def kernel(out):
        tl.store(out, 1, mask=tl.program_id(0) < 0)

    error = interrupt(lambda: kernel[(MOST, MOST)](np.zeros(1, np.int32)))
    assert "kernel was stopped" in error.__notes__[0]


def test_goes_on_after_a_handler_that_returns(threads):
    """The handler launches a kernel too, while the first one's blocks and sums are live."""

    @triton.jit
    def kernel(flag, data):
        at = data + 256 * tl.program_id(0) + tl.arange(0, 256)
        kept = tl.cumsum(tl.load(at))
        wait_for(flag)
        tl.store(at, kept)

    def handler(*_):
        kernel[(2,)](np.ones(1, np.int32), inner)
        flag[0] = 1

    flag, outer, inner = np.zeros(1, np.int32), np.ones((2, 256), np.int32), np.full((2, 256), 7)
    inner = inner.astype(np.int32)
    with when_running(handler):
        kernel[(2,)](flag, outer)
    np.testing.assert_array_equal(outer, [np.arange(1, 257)] * 2)
    np.testing.assert_array_equal(inner, 7 * outer)


def test_a_fault_stops_a_program_that_would_never_end(monkeypatch):
    @triton.jit
    def kernel(started, trips):
        if tl.program_id(0) == 0:
            tl.atomic_xchg(started, 1)
            tl.store(started + 1, churn(tl.load(started + 1), trips))
        wait_for(started)
        tl.device_assert(trips < 0)

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with pytest.raises(triton_graft_cpu.DeviceAssertionError):
        kernel[(2,)](np.zeros(2, np.int32), 2**62, debug=True, sanitize_overflow=False)


def test_lists_the_kernels_of_other_threads():
    flag = np.zeros(1, np.int32)
    thread = threading.Thread(target=lambda: wait_for[(1,)](flag))
    thread.start()
    while thread.is_alive() and not (running := triton_graft_cpu.running_kernels()):
        time.sleep(0.01)
    flag[0] = 1
    thread.join()
    assert running[0].startswith(f"wait_for is running\n  at {__file__}:")
    assert triton_graft_cpu.running_kernels() == []
