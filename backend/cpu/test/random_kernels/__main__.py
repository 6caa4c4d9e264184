"""Checks a range of seeds in worker processes, so that a crash or a hang costs one kernel."""

import argparse
import gc
import importlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import tempfile
import time
import traceback

from triton_graft.system import usable_cpus

from .case import EXTENSIONS, Case, scratch_spoiler
from .products import Product


def make_case(seed, options):
    return Product(seed) if options.products else Case(seed, options.extensions)


def serve(connection, options):
    # With a group of its own, the compilers that it has started can be ended with it.
    os.setpgrp()
    while True:
        try:
            make_case(connection.recv(), options).check()
            connection.send(None)
        except EOFError:
            return
        except AssertionError as error:
            connection.send(str(error))
        except Exception:
            connection.send(traceback.format_exc())


class Worker:
    def __init__(self, options):
        self.connection, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self.process = context.Process(target=serve, args=(theirs, options), daemon=True)
        self.process.start()
        theirs.close()

    def begin(self, seed, limit):
        self.seed, self.deadline = seed, time.monotonic() + limit
        self.connection.send(seed)

    def end(self):
        if self.process.is_alive():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()


def check_all(seeds, options):
    """Yields each seed with what went wrong, or with None."""
    idle, busy = [], {}
    try:
        while True:
            while len(busy) < options.workers and (seed := next(seeds, None)) is not None:
                worker = idle.pop() if idle else Worker(options)
                worker.begin(seed, options.timeout)
                busy[worker.connection] = worker
            if not busy:
                return
            ready = multiprocessing.connection.wait(busy, timeout=1)
            for connection, worker in list(busy.items()):
                if connection not in ready and time.monotonic() < worker.deadline:
                    continue
                del busy[connection]
                try:
                    if connection in ready:
                        problem = connection.recv()
                        idle.append(worker)
                        yield worker.seed, problem
                        continue
                    fate = f"Hang: no result after {options.timeout} s"
                except EOFError:
                    worker.process.join()
                    fate = f"Crash: exit status {worker.process.exitcode}"
                worker.end()
                yield worker.seed, f"{make_case(worker.seed, options)}{fate}"
    finally:
        for worker in [*idle, *busy.values()]:
            worker.end()


def main():
    parser = argparse.ArgumentParser(prog="python -m random_kernels", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--workers", type=int, default=usable_cpus())
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one kernel")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start none after this")
    parser.add_argument("--extensions", nargs="*", choices=EXTENSIONS, default=list(EXTENSIONS))
    parser.add_argument("--products", action="store_true", help="matrix products, and no extension")
    options = parser.parse_args()
    if options.products:
        options.extensions = []

    start, failed, done = time.monotonic(), [], 0
    seeds = range(options.first, options.first + options.count)
    seeds = (seed for seed in seeds if time.monotonic() - start < options.seconds)
    with tempfile.TemporaryDirectory(prefix="graft-random-") as folder:
        tempfile.tempdir = os.environ["TRITON_CACHE_DIR"] = folder
        # The first compilation is slow, and the workers inherit what it has set up.
        scratch_spoiler()
        for name in options.extensions:
            importlib.import_module(f"triton_graft_{name}")
        gc.freeze()
        for seed, problem in check_all(seeds, options):
            done += 1
            if problem:
                failed.append(seed)
                kind = ["--products"] if options.products else ["--extensions", *options.extensions]
                again = f"{parser.prog} {seed} 1 {' '.join(kind)}"
                print(f"{problem}\nTo repeat: {again}\n", flush=True)
    gc.unfreeze()
    times = os.times()
    print(
        f"{done - len(failed)} of {done} kernels are right, after {time.monotonic() - start:.0f} s "
        f"and {(times.children_user + times.children_system) / max(done, 1):.3f} s of processor "
        f"time for each{f'; wrong: {sorted(failed)}' if failed else ''}"
    )
    return int(bool(failed) or done < options.count)


if __name__ == "__main__":
    sys.exit(main())
