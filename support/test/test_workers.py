"""Compilations in workers, and in a cache that is shared."""

import os
import shutil
import signal
import socket
import threading
import time
import warnings

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft
from triton_graft import Patch, _locks, cache, system, workers
from triton_graft._workers import foreman, isolation
from triton_graft._workers.pool import Pool
from triton_graft._workers.task import Task

HOPPER = GPUTarget("cuda", 90, 32)


@triton.jit
def copy(x, y, UNUSED: tl.constexpr):
    tl.store(y, tl.load(x))


@triton.jit
def pipelined(x, y, UNUSED: tl.constexpr):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
    total = tl.zeros((16, 16), tl.float32)
    for i in range(8):
        total += tl.dot(tl.load(x + at + 256 * i), tl.load(y + at + 256 * i))
    tl.store(y + at, total)


def compiler(kernel, unused=0, target=HOPPER, **options):
    signature = {"x": "*fp32", "y": "*fp32", "UNUSED": "constexpr"}
    return lambda: triton.compile(ASTSource(kernel, signature, {"UNUSED": unused}), target, options)


def finish(batch, count):
    results = {}
    while len(results) < count:
        results |= batch.poll()
        time.sleep(0.005)
    return [results[index] for index in range(count)]


def run(*functions, at_once=None, limit=None):
    return finish(Pool([Task(each) for each in functions], at_once, limit), len(functions))


@pytest.fixture(autouse=True)
def assembled(tmp_path, monkeypatch):
    """Shares an empty cache. Call it for how often any process has run ptxas."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    (log := tmp_path / "log").touch()

    def note(stock, *args):
        with log.open("a") as file:
            file.write("x")
        return stock(*args)

    cache.share(patch := Patch())
    patch.wrap(triton.backends.backends["nvidia"].compiler, "make_cubin", note)
    yield lambda: log.stat().st_size
    patch.undo()


def test_the_program_finds_what_workers_compiled(assembled):
    wanted = [compiler(copy, num_warps=1), compiler(copy, num_warps=2)]
    results = finish(workers.Batch(list(map(workers.order_of, wanted))), 2)
    assert [(it.status, it.is_new, it.accesses.written) for it in results] == [
        ("compiled", True, {"y"})
    ] * 2
    assert [each().metadata.num_warps for each in wanted] == [1, 2] and assembled() == 2


def test_what_lowers_alike_is_compiled_once(assembled):
    wanted = [compiler(copy, num_stages=2), compiler(copy, num_stages=3), compiler(copy, unused=1)]
    finish(workers.Batch(list(map(workers.order_of, wanted)), at_once=3), 3)
    assert [each().metadata.num_stages for each in wanted] == [2, 3, 3] and assembled() == 1


@pytest.mark.parametrize("target", [HOPPER, GPUTarget("hip", "gfx942", 64)], ids=str)
def test_sharing_changes_no_kernel(target, tmp_path, monkeypatch):
    def compile_all():
        settings = [
            {"num_stages": 1},
            {"num_stages": 2},
            {"num_stages": 2, "enable_fp_fusion": False},
        ]
        kernels = [
            compiler(it, 0, target, **each)() for it in (copy, pipelined) for each in settings
        ]
        return [(each.kernel, each.metadata) for each in kernels]

    shared = compile_all()
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "other"))
    monkeypatch.setattr("triton_graft._triton.disk_cache.is_shared", bool)
    assert shared == compile_all()


def test_a_stage_that_reads_the_option_is_run_for_each():
    extension = triton_graft.register("stamp", __name__)
    extension.edit("ptx")(lambda text, it: f"{text}// stages {it.options.num_stages}\n")
    try:
        for stages in 2, 3:
            assert compiler(copy, num_stages=stages)().asm["ptx"].endswith(f"stages {stages}\n")
    finally:
        extension.disable()


def test_a_kernel_that_was_removed_is_not_waited_for(assembled):
    compiler(copy)()
    shutil.rmtree(next(cache.folder().glob("*/copy.cubin")).parent)
    compiler(copy)()
    assert assembled() == 2 and not _locks._stuck


@pytest.mark.only_if(
    hasattr(getattr(getattr(triton, "knobs", None), "runtime", None), "add_stages_inspection_hook"),
    reason="this Triton has no hook on stages",
)
def test_a_hook_that_replaces_a_stage_is_not_passed_over(monkeypatch):
    def hook(backend=None, stages=None, *more):
        if stages:
            stock = stages["ptx"]
            stages["ptx"] = lambda *args: stock(*args) + "// hooked\n"
        return "hooked", "hooked"

    compiler(copy)()
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", hook)
    assert compiler(copy, unused=1)().asm["ptx"].endswith("// hooked\n")


def test_a_lock_that_is_stuck_is_waited_for_once(tmp_path, monkeypatch):
    monkeypatch.setattr(_locks, "PATIENCE", 0.01)
    lock, waits = _locks.Lock(tmp_path / "turns", "name"), []
    for _ in range(2):
        with lock.held(), lock.held(waits.append), lock.held(waits.append):
            pass
    with lock.held():
        assert waits == [True, False] * 2 and not _locks._stuck


def meeting(folder, name, count):
    """A task that ends once `count` such tasks run together."""

    def meet():
        (folder / f"here-{name}").touch()
        while len(list(folder.glob("here-*"))) < count:
            time.sleep(0.01)

    return meet


def test_tasks_run_side_by_side(tmp_path):
    outcomes = run(*(meeting(tmp_path, it, 3) for it in "abc"), at_once=3, limit=60)
    assert [each.status for each in outcomes] == ["done"] * 3


@pytest.mark.parametrize("scarce", ["usable_cpus", "free_memory"])
def test_the_allowance_is_kept(scarce, tmp_path, monkeypatch):
    monkeypatch.setattr(system, scarce, lambda: 1)
    outcomes = run(*(meeting(tmp_path, it, 2) for it in "ab"), limit=0.2)
    assert [each.status for each in outcomes] == ["hung", "done"]


def test_output_and_warnings_come_back():
    def talk():
        print("é")
        os.write(2, b"raw \xff")
        warnings.warn("careful", FutureWarning, stacklevel=1)

    (outcome,) = run(talk)
    assert (outcome.output, outcome.errors) == ("é\n", "raw \ufffd")
    assert outcome.warnings[0][:2] == ["FutureWarning", "careful"]


def test_a_lock_that_another_thread_held_at_the_fork(monkeypatch):
    monkeypatch.setattr(foreman, "_STALL_SECONDS", 0.1)
    lock, forked = threading.Lock(), threading.Event()
    lock.acquire()
    thread = threading.Thread(target=lambda: (forked.wait(), lock.release()))
    thread.start()
    pool = Pool([Task(lock.acquire)], None, None)
    forked.set()
    thread.join()
    assert finish(pool, 1)[0].value is True


def test_workers_hold_no_connection_and_run_no_handler(tmp_path):
    ours, theirs = socket.socketpair()
    before = signal.signal(signal.SIGTERM, lambda *_: (tmp_path / "checkpoint").touch())
    try:
        pool = Pool([Task(signal.pause)], None, None)
        ours.close()
        theirs.settimeout(60)
        assert theirs.recv(1) == b""
        pool.close()
        assert run(lambda: signal.raise_signal(signal.SIGTERM))[0].reason.endswith("SIGTERM")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert not (tmp_path / "checkpoint").exists()


def test_a_program_that_has_closed_its_standard_streams():
    def program():
        os.closerange(0, 3)
        return run(lambda: print("heard"))[0].output

    assert run(program)[0].value == "heard\n"


def test_a_program_that_ignores_its_children():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert run(lambda: 7)[0].value == 7
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_a_fork_silences_no_other_warning(monkeypatch):
    def fork():
        warnings.warn("from another thread", FutureWarning, stacklevel=1)
        raise OSError

    monkeypatch.setattr("os.fork", fork)
    with pytest.warns(FutureWarning), pytest.raises(OSError):
        isolation.fork(lambda: None, ())
