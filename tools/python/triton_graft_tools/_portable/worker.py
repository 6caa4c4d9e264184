"""Runs tasks, one JSON line in and one out, in a child that is replaced when it dies.

The parent has Triton loaded and never compiles, so a replacement costs only a fork.
"""

import contextlib
import faulthandler
import importlib
import json
import os
import re
import resource
import shutil
import signal
import sys
import traceback
from typing import IO, Any

from .trace import TraceError

_RETIRED, _FINISHED = 71, 72
#: Triton's caches and leaks only grow, so a child is also replaced when it has done this much.
_MAX_TASKS, _MAX_GROWTH_KIB = 250, 1 << 20


def _peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _perform(task: dict[str, Any]) -> dict[str, Any]:
    try:
        module, _, function = task["function"].partition(":")
        run = getattr(importlib.import_module(f"triton_graft_tools.{module}"), function)
        return {"status": "ok", **run(**task["arguments"])}
    except TraceError as error:
        return {"status": "damaged", "text": str(error)}
    except Exception:
        return {"status": "error", "text": traceback.format_exc()}


def _serve(requests: IO[str], replies: IO[str]) -> int:
    limit = 0
    for _ in range(_MAX_TASKS):
        if not (line := requests.readline()):
            return _FINISHED
        task = json.loads(line)
        # The default action ends the process even if it is stuck in native code.
        signal.setitimer(signal.ITIMER_REAL, task["timeout"])
        result = _perform(task)
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.flush()
        print(json.dumps(result), file=replies, flush=True)
        limit = limit or _peak_kib() + _MAX_GROWTH_KIB
        # A fault on a GPU spoils the process for good.
        if _peak_kib() > limit or re.search("CUDA|HIP", result.get("text", "")):
            break
    return _RETIRED


def _preload() -> None:
    import triton.compiler.code_generator
    import triton.compiler.compiler

    from . import kernels  # noqa: F401

    # Hashing the installation takes longer than most compilations.
    for module in (triton.runtime.cache, triton.compiler.compiler):
        getattr(module, "triton_key", str)()


def main() -> None:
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
        if code == _RETIRED:
            shutil.rmtree(os.environ["TRITON_CACHE_DIR"], ignore_errors=True)
            continue
        status = "hang" if code == -signal.SIGALRM else "crash"
        ending = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        print(json.dumps({"status": status, "text": ending}), file=replies, flush=True)


def _stop(child: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    os._exit(0)
