"""Runs tasks in processes of their own, here or on a Dask cluster, and remembers the results."""

import argparse
import atexit
import concurrent.futures
import contextlib
import dataclasses
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from triton_graft import GraftError, program

from . import _cli, _lending, _runs
from ._portable.trace import Record, Trace, digest

#: Makes this package importable in any Python, without adding its neighbours to the path.
_BOOTSTRAP = """
import contextlib, sys, types
sys.path[:] = filter(None, sys.path)
package = sys.modules["triton_graft_tools"] = types.ModuleType("triton_graft_tools")
package.__path__ = [sys.argv[1]]
from triton_graft_tools._portable.worker import main
for module in sys.argv[3:]:
    with contextlib.suppress(ImportError):
        __import__(module)
main(sys.argv[2])
"""
#: A crash prints its reason first, then the whole module, then the pass and the stack.
_LOG_HEAD, _LOG_TAIL = 4000, 12000
_PROGRESS_SECONDS = 10
_HOPPER = 90


@dataclasses.dataclass(frozen=True)
class Environment:
    """A Python, and the extensions of this Graft to lend to it. No `python` means our own."""

    python: str = ""
    lent: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    #: To switch on in our own Python.
    extensions: tuple[str, ...] = ()
    #: Modules that are slow to import, so that a worker's replacement should inherit them.
    preloaded: tuple[str, ...] = ()

    def prepare(self) -> dict[str, str]:
        """The variables of a process in this environment."""
        inherited = os.environ if self.python else program.environment(*self.extensions)
        variables = {**inherited, **dict(self.variables)}
        if self.python:
            variables.pop("GRAFT_EXTENSIONS", None)
            variables.pop("PYTHONHOME", None)
        if self.lent:
            paths = [*_lending.folders(self.lent), *filter(None, [variables.get("PYTHONPATH")])]
            variables["PYTHONPATH"] = os.pathsep.join(paths)
            variables["GRAFT_EXTENSIONS"] = ",".join(self.lent)
        return variables


@dataclasses.dataclass(frozen=True)
class Task:
    """A call of "MODULE:FUNCTION" of this package."""

    function: str
    arguments: Record
    environment: Environment = Environment()
    #: What else the result depends on, so that `--resume` sees it change.
    inputs: Any = None


_T = TypeVar("_T")
#: Yields a task at a time, is sent its result, and returns what it has concluded.
Search = Generator[Task, Record, _T]


def _single(key: str, task: Task) -> Search[tuple[str, Record]]:
    return key, (yield task)


def launch_task(function: str, trace: Trace, launch: Record, /, **extra: object) -> Task:
    """A launch keeps its id when it is recorded again with other data."""
    arguments = {"trace": str(trace.folder), "launch": launch["id"], **extra}
    return Task(function, arguments, inputs=launch["buffers"])


class _Worker:
    def __init__(self, environment: Environment) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="graft-", ignore_cleanup_errors=True)
        folder = Path(self._folder.name)
        self._log = (folder / "log").open("a+b")
        (folder / "tmp").mkdir()
        python = environment.python or sys.executable
        variables = {
            **environment.prepare(),
            "TRITON_CACHE_DIR": str(folder / "cache"),
            "TMPDIR": str(folder / "tmp"),
        }
        arguments = [str(Path(__file__).parent), str(folder), *environment.preloaded]
        self._process: Any = subprocess.Popen(
            [python, "-c", _BOOTSTRAP, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=variables,
            text=True,
            start_new_session=True,
        )
        _workers.append(self)
        # Start-up files may print before the worker takes the stream over.
        if not any('"ready"' in line for line in self._process.stdout or ()):
            reason = self._take_log().strip().rpartition("\n")[2]
            self.close()
            raise GraftError(f"{python} cannot run Triton: {reason}")

    def _take_log(self) -> str:
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(0)
        text = self._log.read(_LOG_HEAD)
        self._log.seek(max(_LOG_HEAD, size - _LOG_TAIL))
        text += self._log.read()
        self._log.truncate(0)
        return text.decode(errors="replace")

    def perform(self, task: Task, timeout: float) -> Record:
        request = {"function": task.function, "arguments": task.arguments, "timeout": timeout}
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
        notes: Record = {}
        while "note" in (result := dict(json.loads(self._process.stdout.readline() or "{}"))):
            notes.update(result["note"])
        # The death of an idle child is no result of this task, and would shift all that follow.
        if not result or not notes.pop("started", False):
            raise GraftError("a worker process was killed; --resume keeps what was done")
        log = self._take_log()
        return result if result["status"] == "ok" else {**notes, **result, "log": log}

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._log.close()
        self._folder.cleanup()


_lock = threading.Lock()
_workers: list[_Worker] = []
_idle: dict[tuple[Environment, int], list[_Worker]] = {}


def _generation(task: Task) -> int:
    """Triton keeps the fp8 conversions of a process's first target, which changed up to Hopper."""
    target = task.arguments.get("target") or {}
    return min(target["arch"], _HOPPER) if target.get("backend") == "cuda" else _HOPPER


def _perform(task: Task, timeout: float) -> Record:
    """Runs in a thread, of this process or of a Dask worker."""
    with _lock:
        idle = _idle.setdefault((task.environment, _generation(task)), [])
        worker = idle.pop() if idle else None
    worker = worker or _Worker(task.environment)
    result = worker.perform(task, timeout)
    idle.append(worker)
    return result


@atexit.register
def _close_workers() -> None:
    _idle.clear()
    while _workers:
        _workers.pop().close()


class Progress:
    """One line that is redrawn on a terminal; elsewhere, a line now and then."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = label, total
        self._shown = time.monotonic()

    def show(self, done: int) -> None:
        if not self._label:
            return
        line = f"{self._label}: {done}" + (f" of {self._total}" if self._total else "")
        if sys.stderr.isatty():
            print("\r\033[K" + line * (done != self._total), end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._shown > _PROGRESS_SECONDS:
            self._shown = time.monotonic()
            print(line, file=sys.stderr, flush=True)


class Runner:
    """`identity` tells this run from others, for `--resume`."""

    def __init__(self, options: argparse.Namespace, *identity: Any) -> None:
        if not 0 < options.timeout < 1e8:
            raise GraftError("--timeout must be a positive number of seconds")
        self.jobs = _cli.jobs(options)
        self.timeout: float = options.timeout
        self._stack = contextlib.ExitStack()
        self._environments: dict[Environment, Record] = {}
        self._executor: Any = None
        if options.scheduler:
            self._executor = self._connect(options.scheduler)
        else:
            self._executor = concurrent.futures.ThreadPoolExecutor(self.jobs)
            self._stack.callback(_close_workers)
            # This runs first, or a waiting task would start a new worker.
            self._stack.callback(self._executor.shutdown, wait=False, cancel_futures=True)
        #: Lasts as long as `--resume` can use this run.
        self.folder = self._stack.enter_context(
            _runs.folder_for(options.shard, options.kernel, *identity)
        )
        path = self.folder / "results"
        self._known: dict[str, Record] = dict(_runs.read_lines(path)) if options.resume else {}
        self._journal = self._stack.enter_context(path.open("a" if options.resume else "w"))
        self._journal.write("\n")
        if self._known:
            print(f"resuming after {_cli.count(len(self._known), 'result')}", file=sys.stderr)

    def _connect(self, address: str) -> Any:
        if not find_spec("distributed"):
            raise GraftError("--scheduler needs Dask: pip install 'triton-graft-tools[dask]'")
        from distributed import Client

        try:
            client = self._stack.enter_context(Client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise GraftError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self.jobs = max(sum(client.nthreads().values()), 1)
        self._stack.callback(client.run, _close_idle_workers, on_error="ignore")
        return client.get_executor(pure=False)

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def describe(self, environment: Environment = Environment()) -> Record:
        """The environment's Triton and GPU."""
        if environment not in self._environments:
            task = Task("_portable.kernels:describe_environment", {}, environment)
            result = self._executor.submit(_perform, task, max(self.timeout, 300)).result()
            if result["status"] != "ok":
                raise GraftError(f"cannot use {environment.python or 'Triton'}: {result['text']}")
            self._environments[environment] = result
        return self._environments[environment]

    def _key(self, task: Task) -> str:
        build = self.describe(Environment(task.environment.python))["build"]
        return digest([dataclasses.asdict(task), build, self.timeout])

    def run(
        self,
        tasks: Sequence[Task],
        label: str = "",
        at_once: int = 0,
        timeout: float = 0,
        remember: bool = True,
    ) -> list[Record]:
        """The results in order. Each has a `status`: ok, error, crash or hang."""
        keys = [self._key(task) for task in tasks]
        searches = [_single(key, task) for key, task in dict(zip(keys, tasks)).items()]
        results = dict(self.pursue(searches, label, len(searches), at_once, timeout, remember))
        return [results[key] for key in keys]

    def pursue(
        self,
        searches: Iterable[Search[_T]],
        label: str = "",
        total: int = 0,
        at_once: int = 0,
        timeout: float = 0,
        remember: bool = True,
    ) -> Iterator[_T]:
        """Runs searches side by side, starting each as there is room. Gives their conclusions."""
        waiting = iter(searches)
        running: dict[Any, tuple[Search[_T], str]] = {}
        ready: list[tuple[Search[_T], Any]] = []
        progress, done = Progress(label, total), itertools.count(1)
        while True:
            if not ready and len(running) < (at_once or 2 * self.jobs):
                ready += [(search, None) for search in itertools.islice(waiting, 1)]
            if ready:
                search, result = ready.pop()
                try:
                    task = search.send(result)
                except StopIteration as end:
                    progress.show(next(done))
                    yield end.value
                    continue
                if (key := self._key(task)) in self._known:
                    ready.append((search, self._known[key]))
                else:
                    future = self._executor.submit(_perform, task, timeout or self.timeout)
                    running[future] = search, key
                continue
            if not running:
                return
            for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                (search, key), result = running.pop(future), future.result()
                if result["status"] == "damaged":
                    raise GraftError(result["text"])
                if remember:
                    print(json.dumps([key, result]), file=self._journal, flush=True)
                ready.append((search, result))


def _close_idle_workers() -> None:
    """On a cluster, which other runs may be using."""
    with _lock:
        closing = [each.pop() for each in _idle.values() for _ in range(len(each))]
    for worker in closing:
        _workers.remove(worker)
        worker.close()
