"""Kernels and helpers that several files of tests use."""

import contextlib
import os
import signal
import time

import triton
import triton.language as tl

from triton_graft import launches
from triton_graft.language import builtin


def blocks(*sizes, **options):
    return [triton.Config({"BLOCK": size}, **options) for size in sizes]


def tuned(kernel, configs=None, key=("n",), **options):
    """With a function that has nothing in memory, as in a new process."""
    configs = configs or blocks(16, 32)
    return triton.autotune(configs, list(key), **options)(triton.jit(kernel.fn))


def over(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


@contextlib.contextmanager
def launched(name="BLOCK"):
    """Gives a list of each launch's value of an argument."""
    seen = []

    def note(launch):
        seen.append(launch.arguments[name])
        launch.run()

    with launches.watch(note):
        yield seen


def wait_until(condition):
    """The limit is only so that a failure ends."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@triton.jit
def increment(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, i < n) + 1, i < n)


@triton.jit
def by_table(table, n, BLOCK: tl.constexpr):
    p = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.int32))
    i = tl.arange(0, BLOCK)
    tl.store(p + i, tl.load(p + i, i < n) + 1, i < n)


@builtin
def misbehave(builder, block):
    """Does to the compiler what the variable FAULT_<block> says."""
    fault, _, file = os.environ.get(f"FAULT_{getattr(block, 'value', block)}", "").partition(":")
    if fault == "abort":
        os.write(2, b"Assertion `rank == 2' failed.\nmodule {}\n")
        os.abort()
    if fault == "exit":
        os._exit(0)
    if fault == "raise":
        raise ValueError("no such layout")
    if fault == "sleep":
        signal.pause()
    if fault == "kill" and not os.path.exists(file):
        if file:
            open(file, "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    while fault == "spin" or (fault == "wait" and not os.path.exists(file)):
        pass


@triton.jit
def troubled(x, n, BLOCK: tl.constexpr):
    misbehave(BLOCK)
    increment(x, n, BLOCK)
