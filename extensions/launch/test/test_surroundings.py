"""What else a program does around its launches keeps working."""

import functools
import gc
import inspect
import os
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
import triton
import triton.language as tl
from stub_gpu import Tensor
from triton.compiler import CompiledKernel
from triton.runtime import Autotuner

import triton_graft
from triton_graft import launches
from triton_graft.language import builtin
from triton_graft_launch import count

STEP = tl.constexpr(1)


def add(x, n, BLOCK: tl.constexpr = 16):
    i = tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, i < n) + STEP, i < n)


def is_native(kernel, x=None, **options):
    """Launches once, and checks the result."""
    x = np.zeros(9, np.int32) if x is None else x
    before = count()
    kernel[(1,)](x, 9, **options)
    assert (x == 1).all()
    return count() - before == 1


@pytest.fixture
def kernel():
    made = triton.jit(add)
    vars(add).clear()
    assert not is_native(made) and is_native(made)
    return made


def tuned(kernel):
    configs = [triton.Config({"BLOCK": size}) for size in (16, 32)]
    return triton.autotune(configs, ["n"], do_bench=lambda call, quantiles: 1.0)(kernel)


def test_it_returns_the_compiled_kernel_and_can_be_switched_off(kernel):
    x = np.zeros(9, np.int32)
    held = kernel[(1,)]
    assert held(x, 9) is kernel.warmup(x, 9, grid=(1,))
    with triton_graft.disabled("launch"):
        before = count()
        for _ in range(3):
            held(x, 9)
        assert count() == before and "__getitem__" not in vars(triton.JITFunction)
    assert (x == 4).all()
    assert "grid" in inspect.signature(triton.JITFunction.run).parameters


def test_a_hook_that_is_added_later(kernel, monkeypatch, remarks):
    seen = []
    owner = triton.knobs.runtime if hasattr(triton, "knobs") else CompiledKernel
    hook = lambda metadata: seen.append(metadata.get()["name"])  # noqa: E731
    if hasattr(chain := owner.launch_enter_hook, "add"):
        chain.add(hook)
        assert not is_native(kernel) and seen.pop() == "add"
        chain.remove(hook)
        assert not is_native(kernel) and is_native(kernel)
    monkeypatch.setattr(owner, "launch_enter_hook", hook)
    assert not is_native(kernel) and not is_native(kernel) and seen == ["add"] * 2
    assert "add takes Triton's path: a hook is set" in remarks()


def test_a_pre_run_hook(kernel, remarks):
    seen = []
    kernel.add_pre_run_hook(lambda *args, **kwargs: seen.append(args[1]))
    assert not is_native(kernel) and not is_native(kernel) and seen == [9, 9]
    assert remarks().count("it has a pre-run hook") == 1
    kernel.pre_run_hooks.clear()
    assert not is_native(kernel) and is_native(kernel)


def test_a_watch(kernel):
    seen = []
    with launches.watch(lambda launch: seen.append(launch.arguments["n"]) or launch.run()):
        assert not is_native(kernel) and not is_native(kernel)
    assert seen == [9, 9] and not is_native(kernel) and is_native(kernel)


@pytest.mark.parametrize("owner", ["class", "instance", "subclass", "autotuner"])
def test_wrappers_of_run_are_called_and_the_rest_is_native(kernel, owner, monkeypatch, remarks):
    seen, outer = [], tuned(kernel)
    is_native(outer)

    def noting(stock):
        return functools.wraps(stock)(
            lambda *args, **kwargs: seen.append(1) or stock(*args, **kwargs)
        )

    if owner == "instance":
        kernel.run = noting(kernel.run)
    elif owner == "subclass":
        outer.__class__ = type("Caching", (Autotuner,), {"run": noting(Autotuner.run)})
    else:
        kind = Autotuner if owner == "autotuner" else triton.JITFunction
        monkeypatch.setattr(kind, "run", noting(kind.run))
    assert is_native(outer) and is_native(outer) and seen == [1, 1]


def test_a_changed_global_is_refused(kernel, monkeypatch):
    monkeypatch.setitem(globals(), "STEP", tl.constexpr(2))
    with pytest.raises(RuntimeError, match="Global variable STEP has changed"):
        is_native(kernel)
    monkeypatch.setitem(globals(), "STEP", tl.constexpr(1))
    assert not is_native(kernel) and is_native(kernel)


@pytest.mark.parametrize("what", ["devices", "kernels", "one"])
def test_a_cleared_cache_is_filled_again(kernel, what):
    x, (kernels, *_) = np.zeros(9, np.int32), next(iter(kernel.device_caches.values()))
    first = kernel[(1,)](x, 9)
    {"devices": kernel.device_caches.clear, "kernels": kernels.clear, "one": kernels.popitem}[
        what
    ]()
    assert kernel[(1,)](x, 9) is not first and is_native(kernel)


def test_an_autotuners_members_may_change(kernel):
    outer, x = tuned(kernel), np.zeros(64, np.int32)
    outer[(1,)](x, 64)
    outer.configs[0].kwargs["BLOCK"] = 8
    outer[(1,)](x, 64)
    outer.cache[next(iter(outer.cache))] = outer.configs[1]
    outer[(1,)](x, 64)
    assert x.tolist() == [3] * 8 + [2] * 8 + [1] * 16 + [0] * 32
    assert outer.best_config is outer.configs[1]


def test_each_device_keeps_its_own_choices_and_kernels(kernel, stub, use_driver):
    import triton_graft_cpu

    outer = tuned(kernel)
    is_native(outer), stub.launches.clear(), use_driver(stub.driver)
    for _ in range(3):
        outer[(1,)](Tensor(dtype=np.dtype(np.int32)), 9)
        outer.cache[9, "int32"] = outer.configs[1]
        with triton_graft_cpu.active():
            is_native(outer)
            assert outer.best_config is outer.configs[0]
    assert len(stub.launches) == 3 and len({each["code"] for each in stub.launches}) == 2


def test_checked_mode_can_come_on(kernel, monkeypatch):
    import triton_graft_cpu

    x = np.zeros(16, np.int32)
    kernel[(1,)](x[:4], 9)
    monkeypatch.setenv("GRAFT_CPU_CHECK", "1")
    with pytest.raises(triton_graft_cpu.OutOfBoundsError):
        kernel[(1,)](x[:4], 9)


def test_hidden_arguments_are_supplied_each_time():
    extension, turns = triton_graft.register("turns", __name__), iter(range(9))
    turn = extension.add_argument("turn", "i32", lambda launch: next(turns))
    read_turn = builtin(lambda builder: builder.argument(turn))
    globals()["read_turn"] = read_turn

    @triton.jit
    def note(x, i):
        tl.store(x + i, read_turn())

    x, before = np.zeros(5, np.int32), count()
    for place in 2, 3, 4:
        note[(1,)](x, place)
    extension.disable()
    assert x.tolist() == [0, 0, 0, 1, 2] and count() == before + 2


def test_an_argument_that_is_not_understood(remarks):
    class Odd:
        def __init__(self):
            self.dtype, self.data_ptr = tl.int32, lambda: x.ctypes.data

    x, kernel = np.zeros(9, np.int32), triton.jit(add)
    vars(add).clear()
    for _ in range(3):
        kernel[(1,)](Odd(), 9)
    assert (x == 3).all() and remarks().count("it is given a Odd") == 1


def test_it_holds_no_argument_and_no_function(kernel):
    x, grid = np.zeros(9, np.int32), lambda named: (1,)
    outer = triton.heuristics({"n": lambda named: 9})(tuned(function := triton.jit(add)))
    for _ in range(3):
        compiled = outer[grid](x)
    held = [weakref.ref(each) for each in (x, grid, function, compiled)]
    del x, grid
    assert [each() for each in held[:2]] == [None, None]
    del outer, function, compiled
    triton.jit(add)  # From 3.7, Triton keeps the latest function of each name.
    gc.collect()
    assert [each() for each in held] == [None] * 4


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_is_flat_over_a_million_launches(gpu):
    outer = triton.heuristics({"n": lambda named: 1000})(tuned(triton.jit(add)))
    x, grid = Tensor(dtype=tl.int32), lambda named: (named["BLOCK"] * 1000,)
    gpu.observe(False)
    try:
        for launches_in_round in 1000, 1_000_000:
            before = count(), sys.getallocatedblocks(), resident_bytes(), sys.getrefcount(x)
            for _ in range(launches_in_round):
                outer[grid](x)
    finally:
        gpu.observe(True)
    assert count() - before[0] == 1_000_000 and sys.getrefcount(x) == before[3]
    assert sys.getallocatedblocks() < before[1] + 1000 and resident_bytes() < before[2] + 2**22


def test_threads_while_the_extension_is_switched(kernel):
    arrays, outer = np.zeros((4, 9), np.int32), tuned(kernel)
    is_native(outer)

    def work(x):
        for _ in range(3000):
            outer[(1,)](x, 9)

    threads = [threading.Thread(target=work, args=(each,)) for each in arrays]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        with triton_graft.disabled("launch"):
            kernel.device_caches.clear()
    assert (arrays == 3000).all()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child(kernel):
    if not (pid := os.fork()):
        is_native(kernel)
        os._exit(7 if is_native(kernel) else 1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7 and is_native(kernel)


def test_cdiv_gives_what_it_did():
    assert [triton.cdiv(7, 2), triton.cdiv(7.0, 2), triton.next_power_of_2(n=5)] == [4, 4.0, 8]
    assert triton.cdiv(tl.constexpr(7), 2) == 4


PROGRAM = """
import numpy as np, triton, triton.language as tl, triton_graft, triton_graft_cpu, sys
{first}
import triton_graft_launch

@triton.jit
def put(x):
    tl.store(x, 1)

def launch(**options):
    before = triton_graft_launch.count()
    for _ in range(3):
        put[(1,)](np.zeros(1), **options)
    print(triton_graft_launch.count() - before)

launch()
{last}
"""


def run_program(tmp_path, first="", last=""):
    (script := tmp_path / "program.py").write_text(PROGRAM.format(first=first, last=last))
    variables = {**os.environ, "GRAFT_REMARKS": "launch", "PYTHONWARNINGS": "ignore"}
    done = subprocess.run([sys.executable, script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all("remark" in line for line in done.stderr.splitlines()), done.stderr
    return done.stdout.split(), done.stderr


def test_with_compat_errata_and_tune(tmp_path):
    first = "triton_graft.enable('compat', 'errata', 'tune')"
    last = "triton.compiler.CompiledKernel.launch_enter_hook = lambda it: print('hook')\nlaunch()"
    output, remarks = run_program(tmp_path, first, f"launch(num_consumer_groups=0)\n{last}")
    assert output[0] == "2" and output[1] in "23" and output[2:] == ["hook"] * 3 + ["0"]
    assert "through Python" not in remarks


def test_a_wrapper_that_came_first_is_still_called(tmp_path):
    first = "run = triton.JITFunction.run\n"
    first += "triton.JITFunction.run = lambda *args, **kwargs: print('w') or run(*args, **kwargs)"
    output, remarks = run_program(tmp_path, first)
    assert output == ["w", "w", "w", "2"] and "this JITFunction's `run` is not Triton's" in remarks


def test_a_triton_whose_launch_path_is_unknown(tmp_path):
    first = "run = triton.JITFunction.run\n"
    first += "run.__code__ = run.__code__.replace(co_names=(*run.__code__.co_names, 'novelty'))"
    output, remarks = run_program(tmp_path, first)
    assert output == ["0"] and "JITFunction.run uses novelty" in remarks


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_kernel_of_a_gpu_may_die_while_the_cpu_is_active(stub, use_driver):
    cpu, kernel = triton.runtime.driver.active, triton.jit(add)
    use_driver(stub.driver)
    compiled = weakref.ref(kernel[(1,)](Tensor(dtype=tl.int32), 9))
    use_driver(cpu)
    del kernel
    triton.jit(add)  # It takes the other's place in Triton's registry.
    gc.collect()
    assert compiled() is None
