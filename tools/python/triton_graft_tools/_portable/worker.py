"""Runs tasks, one JSON line in and one out, in a child that is replaced when it dies.

The parent has Triton loaded and never compiles, so a replacement costs only a fork.
"""

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import re
import resource
import shutil
import signal
import sys
import traceback
from pathlib import Path
from typing import IO, Any

from .exceptions import chains
from .trace import TraceError

_RETIRED, _FINISHED = 71, 72
#: Triton's caches and leaks only grow, so a child is also replaced when it has done this much.
_MAX_TASKS, _MAX_GROWTH_KIB = 250, 1 << 20
_MAX_CACHED = 200

#: Where the task under way replies, and its timeout.
_serving: tuple[IO[str], float] | None = None
#: The names of all that this child has noted.
_noted: set[str] = set()


def note(**facts: Any) -> None:
    """Starts a step of a task, with a timeout of its own. If it fails, its result has these."""
    if _serving:
        replies, timeout = _serving
        _noted.update(facts)
        # The default action ends the process even if it is stuck in native code.
        signal.setitimer(signal.ITIMER_REAL, timeout)
        print(json.dumps({"note": facts}), file=replies, flush=True)


def _peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _perform(task: dict[str, Any]) -> dict[str, Any]:
    try:
        module, _, function = task["function"].partition(":")
        run = getattr(importlib.import_module(f"triton_graft_tools.{module}"), function)
        return {"status": "ok", **run(**task["arguments"])}
    except TraceError as error:
        return {"status": "damaged", "text": str(error)}
    except Exception as error:
        return {"status": "error", "text": traceback.format_exc(), "chains": chains(error)}


def _serve(requests: IO[str], replies: IO[str]) -> int:
    global _serving
    limit = 0
    for _ in range(_MAX_TASKS):
        if not (line := requests.readline()):
            return _FINISHED
        task = json.loads(line)
        _serving = replies, task["timeout"]
        note(started=True)
        result = _perform(task)
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.flush()
        print(json.dumps(result), file=replies, flush=True)
        limit = limit or _peak_kib() + _MAX_GROWTH_KIB
        # A fault on a GPU spoils the process for good, however its error is worded.
        has_used_a_gpu = "on_device" in _noted or re.search("CUDA|HIP", result.get("text", ""))
        if _peak_kib() > limit or (result["status"] == "error" and has_used_a_gpu):
            break
    return _RETIRED


def _preload() -> None:
    import triton.compiler.code_generator
    import triton.compiler.compiler

    from . import kernels  # noqa: F401

    # Hashing the installation takes longer than most compilations.
    for module in (triton.runtime.cache, triton.compiler.compiler):
        getattr(module, "triton_key", str)()
    # Each full collection in a child would walk all that is loaded, and copy its pages.
    gc.freeze()


def _tidy(folder: Path) -> None:
    """Removes what a child left, but for a small cache, which saves the next from starting cold."""
    cache = folder / "cache"
    if cache.exists() and len(os.listdir(cache)) > _MAX_CACHED:
        shutil.rmtree(cache, ignore_errors=True)
    shutil.rmtree(folder / "tmp", ignore_errors=True)
    (folder / "tmp").mkdir(exist_ok=True)


def main(folder: str) -> None:
    """`folder` is this worker's own. It goes with the worker, even if the command was killed."""
    try:
        _supervise(Path(folder))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _supervise(folder: Path) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    _preload()
    print(json.dumps({"status": "ready"}), file=replies, flush=True)
    while True:
        if (child := os.fork()) == 0:
            os.setpgid(0, 0)
            code = 1
            try:
                code = _serve(requests, replies)
            finally:
                os._exit(code)
        signal.signal(signal.SIGTERM, lambda *_, child=child: _stop(child))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        if code == _FINISHED:
            return
        _tidy(folder)
        if code == _RETIRED:
            continue
        status = "hang" if code == -signal.SIGALRM else "crash"
        ending = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        print(json.dumps({"status": status, "text": ending}), file=replies, flush=True)


def _stop(child: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    os._exit(0)
