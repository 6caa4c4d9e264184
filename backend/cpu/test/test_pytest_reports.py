"""What the plugin adds to a run: the count of launches, real cards, and time-outs."""

import re

import pytest
from test_pytest_plugin import PLUGIN, run

HEAD = """
import threading, unittest
import numpy as np, pytest, triton, triton.language as tl

@triton.jit
def fill(x):
    tl.store(x, 1.0)

def launch(grid=(1,), **options):
    fill[grid](x := np.zeros(1, np.float32), **options)
    return x
"""
COUNTED = """
@pytest.fixture(scope="session", autouse=True)
def warm_up(): launch()
@pytest.fixture(scope="module")
def result(): return launch()
@pytest.fixture
def derived(result): return result

def test_idle_first(): pass
def test_twice(): launch(), launch()
def test_fixture(result): pass
def test_shared_fixture(derived): pass
def test_thread(): (thread := threading.Thread(target=launch)).start(), thread.join()
def test_idle_grid(): launch((0,))
def test_idle_warmup(): fill.warmup(np.zeros(1, np.float32), grid=(1,))
@pytest.mark.graft_no_launch
def test_marked(): pass
def test_skipped(): pytest.skip()
@pytest.mark.xfail(strict=True)
def test_expected(): assert False
class Case(unittest.TestCase):
    def test_idle_method(self): pass
"""
IDLE = ["test_idle_first", "test_idle_grid", "test_idle_method", "test_idle_warmup"]


def test_the_summary_names_idle_tests_under_xdist(tmp_path):
    (tmp_path / "test_it.py").write_text(HEAD + COUNTED)
    status, output = run(tmp_path, "-p", PLUGIN, "-n1", "--strict-markers")
    assert status == 0
    assert "= 5 kernel launches on the CPU, in 4 tests =" in output
    assert "4 of 9 passing tests launched no kernel" in output
    assert sorted(re.findall(r"^  test_it.py.*::(\w+)$", output, re.M)) == IDLE


def test_a_flag_fails_idle_tests(tmp_path):
    (tmp_path / "test_it.py").write_text(HEAD + COUNTED)
    _, output = run(tmp_path, "-p", PLUGIN, "--graft-require-launch", "-rf")
    assert sorted(re.findall(r"^FAILED test_it.py.*::(\w+)", output, re.M)) == IDLE
    assert "4 failed, 5 passed, 1 skipped, 1 xfailed" in output


LIBRARY = """
def or_fallback(attempt):
    try:
        attempt()
    except Exception:
        pass
"""
HIDDEN = """
import multiprocessing, subprocess, sys, triton_graft_cpu
from library import or_fallback

def stray(): fill[(1,)](np.zeros(2, np.float32)[:0])
def in_a_child(grid):
    code = f"import triton_graft_cpu, test_it; test_it.launch({grid})"
    subprocess.run([sys.executable, "-c", code], check=True)

def test_forked():
    (child := multiprocessing.get_context("fork").Process(target=launch)).start(), child.join()
def test_child(): in_a_child((1,))
def test_bad_grid_in_a_child(): in_a_child((1, 65536))
def test_bad_swallowed(): or_fallback(stray)
def test_expected():
    with pytest.raises(triton_graft_cpu.OutOfBoundsError): stray()
@pytest.mark.xfail(strict=True)
def test_bad_expectation(): pass
"""


def test_no_child_fallback_or_xfail_hides_a_fault(tmp_path):
    (tmp_path / "test_it.py").write_text(HEAD + HIDDEN)
    (tmp_path / "library.py").write_text(LIBRARY)
    options = "--graft-require-launch", "--graft-target=cuda:89", "-rf"
    _, output = run(tmp_path, "-p", PLUGIN, *options)
    failed = re.findall(r"^FAILED test_it.py::(\w+)", output, re.M)
    assert failed == re.findall(r"test_bad\w+", HIDDEN), output
    assert "the grid (1, 65536, 1) is too large" in output
    assert re.search(r"(?s)OutOfBoundsError: .*caught at \S*library.py:4", output)
    assert "= 4 kernel launches on the CPU, in 4 tests" in output


ON_CARDS = """
import os, sys, triton_graft_cpu as cpu
from triton.runtime.errors import OutOfResources

@triton.jit
def product(x, out, n, K: tl.constexpr):
    i, k = tl.arange(0, 32), tl.arange(0, K)
    total = tl.zeros((32, 32), tl.float32)
    for step in range(n):
        a = tl.load(x + step * 64 + i[:, None] * K + k[None, :])
        total = tl.dot(a, tl.load(x + step * 16 + k[:, None] * 32 + i[None, :]), total)
    tl.store(out + i[:, None] * 32 + i[None, :], total)

X, OUT = np.ones(1 << 15, np.float16), np.zeros(1024, np.float32)

def test_fits():
    assert launch(num_warps=16, maxnreg=64, waves_per_eu=1) == 1

def test_shared_memory():
    for _ in range(2):
        with pytest.raises(OutOfResources, match=r"test_it.py:\\d+: product would fail on "
                r"cuda:89: it needs \\d+ bytes of shared memory, but the limit is 101376"):
            product[(1,)](X, OUT, 2, 128, num_stages=8)
    assert not OUT.any()

def test_pruning():
    tuned = triton.autotune([triton.Config({"K": 128}, num_stages=n) for n in (8, 1)], [])(product)
    tuned[(1,)](X, OUT, 2)
    assert tuned.best_config.num_stages == 1 and OUT[0] == 256
    tuned = triton.autotune([triton.Config({"K": 128}, num_stages=8)] * 2, [])(product)
    with pytest.raises(cpu.TargetError, match="shared memory"):
        tuned[(1,)](X, OUT, 2)

def test_grid_and_threads():
    launch((1, 65535))
    with pytest.raises(cpu.TargetError, match=r"cuda:89: the grid .1, 65536, 1. is too large"):
        launch((1, 65536))
    with pytest.raises(cpu.TargetError, match=r"gfx942: the grid .* axis 0 takes at most 16777215"):
        launch((1 << 24,))
    with pytest.raises(cpu.TargetError, match="gfx942: it needs 2048 threads"):
        launch(num_warps=32)

def vendor(**_):
    backend = triton.runtime.driver.active.get_current_target().backend
    return os.abort() if backend == "hip" else tl.constexpr(backend)
vendor.__triton_builtin__ = True

@triton.jit
def picky(x):
    VENDOR: tl.constexpr = vendor()
    tl.static_assert(VENDOR == "cpu", "only here")

def test_errors_and_crashes():
    with pytest.raises(cpu.TargetError, match="(?s)gfx942.*SIGABRT.*cuda:89.*only here"):
        picky[(1,)](X)
"""


@pytest.mark.parametrize(
    ("targets", "tests", "tuning"),
    [
        # AMD's compiler takes minutes over so deep a pipeline.
        ("cuda:89,hip:gfx942", "not memory and not pruning", "first"),
        ("cuda:89", "memory or pruning", "first"),
        ("cuda:89", "pruning", "timed -n1"),
    ],
)
def test_kernels_are_held_against_cards(tmp_path, targets, tests, tuning):
    (tmp_path / "test_it.py").write_text(HEAD + ON_CARDS)
    options = f"--graft-target={targets}", *f"--graft-autotune={tuning}".split(), "-k", tests
    status, output = run(tmp_path, "-p", PLUGIN, *options)
    assert status == 0, output
    assert f"also compiled for {targets.replace(',', ', ')}" in output


def test_an_unknown_card(tmp_path):
    status, output = run(tmp_path, "-p", PLUGIN, "--graft-target=cuda:91")
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "'cuda:91' is not a known target" in output


STUCK = """
import time, triton_graft_cpu

@triton.jit
def take(lock):
    while tl.atomic_cas(lock, 0, 1) != 0:
        pass

take[(1,)](np.zeros(1, np.int32))

@pytest.mark.timeout(0.3, method="signal")
def test_signal():
    take[(1,)](np.ones(1, np.int32))

@pytest.fixture
def stuck():
    threading.Thread(target=take[(1,)], args=[np.ones(1, np.int32)], daemon=True).start()
    while not triton_graft_cpu.running_kernels():
        time.sleep(0.01)

@pytest.mark.timeout(0.1, method="thread", func_only=True)
def test_thread(stuck):
    time.sleep(100)
"""


@pytest.mark.parametrize(
    ("method", "words"), [("signal", "take was stopped"), ("thread", "take is running")]
)
def test_a_time_out_says_where_the_kernel_was(tmp_path, method, words):
    (tmp_path / "test_it.py").write_text(HEAD + STUCK)
    status, output = run(tmp_path, "-p", PLUGIN, f"test_it.py::test_{method}")
    assert status == 1
    assert re.search(rf"{words}.*\n.* at .*test_it.py:17 in program \(0, 0, 0\)", output), output
