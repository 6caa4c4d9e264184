"""Launches before the best is known, and waits that show on a terminal."""

import gc
import io
import sys
import threading
import weakref

import numpy as np
import pytest
from kernels import blocks, increment, launched, over, troubled, tuned, wait_until

import triton_graft
import triton_graft_tune
from triton_graft_tune import _progress


@pytest.fixture
def gate(tmp_path, monkeypatch, configure):
    """Block 32 compiles once this file exists."""
    configure(background=True, workers=2)
    monkeypatch.setenv("FAULT_32", f"wait:{tmp_path / 'gate'}")
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


def test_the_first_that_is_ready_runs_until_the_best_is_known(device, gate, cache):
    times, x = iter([2.0, 1.0]), device.put(np.ones(40, np.int32))
    kernel = tuned(troubled, reset_to_zero=["x"], do_bench=lambda f, quantiles: f() or next(times))
    with launched() as seen:
        kernel[over(40)](x, 40)
        kernel[over(40)](x, 40)
        assert seen == [16, 16] and not list(cache.glob("*/*.tuned.graft"))
        gate.touch()
        triton_graft_tune.wait()
        kernel[over(40)](x, 40)
        kernel[over(40)](x, 40)
    assert seen == [16, 16, 16, 32, 32, 32] and (device.get(x) == 4).all()
    assert list(cache.glob("*/*.tuned.graft")) and "run" not in vars(kernel)


def test_it_holds_no_argument(gate):
    kernel, x = tuned(troubled), np.zeros(40)
    kernel[over(40)](x, 40)
    held = weakref.ref(x)
    del x
    gc.collect()
    assert held() is None and "run" in vars(kernel)


def test_a_later_launch_may_need_other_code(gate):
    kernel, x = tuned(troubled, key=()), np.zeros(64, np.int32)
    kernel[over(40)](x, 40)
    gate.touch()
    for _ in range(2):
        triton_graft_tune.wait()
        kernel[over(64)](x, 64)
    assert x.tolist() == [3] * 40 + [2] * 24 and "run" not in vars(kernel)


def test_switching_off_keeps_the_choice(gate):
    kernel, x = tuned(troubled), np.zeros(40)
    kernel[over(40)](x, 40)
    with triton_graft.disabled("tune"):
        kernel[over(40)](x, 40)
    assert (x == 2).all() and "run" not in vars(kernel)


def test_a_warm_up_compiles_all_and_decides_nothing(device, cache):
    kernel, x = tuned(increment), device.put(np.zeros(40))
    with launched() as seen:
        assert len(kernel.warmup(x, 40, grid=(1,))) == 2
        kernel.run(x, 40, grid=(1,), warmup=True)
        assert not seen and not list(cache.glob("*/*.tuned.graft"))
        kernel[over(40)](x, 40)
    assert set(seen) == {16, 32} and (device.get(x) == 1).all()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(gate, configure, monkeypatch, is_terminal):
    configure(background=False)
    screen = io.StringIO()
    screen.isatty = lambda: asked.append(1) or is_terminal
    asked = []
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    opener = threading.Thread(target=lambda: (wait_until(lambda: asked), gate.touch()))
    opener.start()
    tuned(troubled, blocks(16, 32))[over(40)](np.zeros(40), 40)
    opener.join()
    text = screen.getvalue()
    assert ("of 2 configurations of troubled" in text and text.endswith("\r\033[K")) == is_terminal
    assert is_terminal or not text
