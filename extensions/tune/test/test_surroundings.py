"""Programs that work under stock Triton in an unusual setting work with `tune` too."""

import os
import signal
import sys
import threading
import types

import numpy as np
import pytest
from kernels import increment, over, tuned

from triton_graft_tune import _progress


def is_right(kernel):
    x = np.zeros(40)
    kernel[over(40)](x, 40)
    return (x == 1).all()


@pytest.mark.parametrize("stream", [None, types.SimpleNamespace(write=len, flush=int)])
def test_streams_that_are_missing_or_can_only_write(stream, monkeypatch):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "stderr", stream)
    assert is_right(tuned(increment))


def test_always_compiling_compiles_each_once(start_rank, tmp_path):
    assert start_rank(TRITON_ALWAYS_COMPILE=1).wait() == 0
    assert (tmp_path / "log").read_text().count("troubled") == 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_another_thread_tunes():
    program, is_timing, may_end = os.getpid(), threading.Event(), threading.Event()

    def do_bench(call, quantiles):
        if os.getpid() == program:
            is_timing.set()
            may_end.wait()
        return 1.0

    kernel = tuned(increment, do_bench=do_bench)
    (thread := threading.Thread(target=is_right, args=(kernel,))).start()
    is_timing.wait()
    if not (child := os.fork()):
        try:
            signal.alarm(120)
            os._exit(not is_right(kernel))
        finally:
            os._exit(2)
    may_end.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
