"""Runs a test suite in an environment."""

import argparse
import concurrent.futures
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from .. import _portable
from .._portable.exceptions import ends_of
from .._portable.trace import Record
from .._runner import Environment, Progress
from .._runs import folder_for, read_lines
from . import logs
from .junit import Results, read_junit
from .logs import EVERYTHING, Run

_PACKAGE = "graft_portable"
_START_UP = f"""import os
if "GRAFT_COMPARE_SETTINGS" in os.environ:
    import {_PACKAGE}.observer
    {_PACKAGE}.observer.start(os.path.dirname(__file__))
"""
#: Capturing file descriptors would lose a crashing compiler's last words.
_SWITCHES = f"-p {_PACKAGE}.pytest_log --capture=sys --continue-on-collection-errors"
#: Exit statuses of pytest's.
_USAGE_ERROR, _NO_TESTS = 4, 5


def localize(command: Sequence[str], python: str) -> list[str]:
    """The command, run by that Python."""
    program = Path(command[0]).name
    if program in ("pytest", "py.test"):
        return [python, "-m", "pytest", *command[1:]]
    is_python = program.rstrip("0123456789.") == "python"
    return [python, *command[1:]] if is_python else list(command)


def _variables(environment: Environment, folder: Path, settings: Record) -> dict[str, str]:
    path = folder / f"{settings['name']}.json"
    path.write_text(json.dumps(settings))
    variables = {
        **environment.prepare(),
        "GRAFT_COMPARE_SETTINGS": str(path),
        # Neither cache is keyed on all that a side may change, so one could answer for the other.
        "TRITON_CACHE_DIR": str(folder / "triton-cache"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor-cache"),
    }
    if settings["closely"]:
        variables.update(TORCHINDUCTOR_COMPILE_THREADS="1", TRITON_DISABLE_LINE_INFO="0")
    for name in ("GRAFT_SUITE_PROCESS", "GRAFT_COMPARE_TEST", "PYTEST_XDIST_WORKER"):
        variables.pop(name, None)
    for name, first, separator in (
        ("PATH", str(Path(environment.python).parent), os.pathsep),
        ("PYTHONPATH", str(folder / "path"), os.pathsep),
        ("PYTEST_ADDOPTS", _SWITCHES, " "),
    ):
        variables[name] = separator.join(filter(None, [first, variables.get(name)]))
    return variables


class Suite:
    def __init__(self, command: Sequence[str], options: argparse.Namespace) -> None:
        self.command, self._options = command, options
        self._children: list[subprocess.Popen[bytes]] = []
        self._is_stopping = False

    def _execute(self, environment: Environment, folder: Path, settings: Record) -> Record:
        """Runs the command once, and describes its end as if it were one test."""
        junit = Path(settings["logs"], f"{settings['name']}.xml")
        command = [each.replace("{junit}", str(junit)) for each in self.command]
        with (path := folder / f"{settings['name']}.output").open("wb") as output:
            child = subprocess.Popen(
                localize(command, environment.python),
                env=_variables(environment, folder, settings),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._children.append(child)
        code, text = child.wait(), ends_of(path, logs.MAX_OUTPUT)
        # A test that hung may have left a process that still does.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        result = {"outcome": "passed", "exit_status": code, "output": text}
        if code > 0:
            failure = {"status": "error", "text": text or f"it ended with status {code}"}
        elif code < 0:
            failure = {"status": "crash", "text": signal.Signals(-code).name, "log": text}
        return {**result, "outcome": "failed", "failures": [failure]} if code else result

    def _run_part(self, environment: Environment, folder: Path, settings: Record) -> Results:
        name, kept = settings["name"], Path(settings["logs"])
        results = logs.read_results(kept, name)
        ending: Record = {"outcome": "unreached"}
        while not self._is_stopping:
            ending = self._execute(environment, folder, {**settings, "done": list(results)})
            before, results = results, logs.read_results(kept, name)
            new = [each for test, each in results.items() if test not in before]
            has_given_up = new and ending["exit_status"] == _USAGE_ERROR
            if not has_given_up and not any(each.get("ends_process") for each in new):
                break
        if (kept / f"{name}.xml").exists() and not any(kept.glob(f"{name}-*.arguments")):
            results = read_junit([kept / f"{name}.xml"])
            (kept / "unobserved").touch()
        # A run can stop short, as under `pytest -x`.
        planned = (x for path in kept.glob(f"{name}-*.planned") for x in read_lines(path))
        unreached = {test: {"outcome": "unreached"} for test in planned}
        return {**unreached, **results} if results else {EVERYTHING: ending}

    def run(
        self,
        environment: Environment,
        label: str,
        only: Collection[str] | None = None,
        closely: bool = False,
        without: str = "",
    ) -> Run:
        """A close look seeds the tests, and samples their launches. It can leave out one pass."""
        options = self._options
        settings = {
            "folder": os.getcwd(),
            "only": None if only is None else sorted(only),
            "shard": options.shard,
            "timeout": options.timeout,
            "closely": closely,
            "without": without,
        }
        jobs = options.jobs or 1 if only is None else 1
        identity = repr((self.command, environment, {**settings, "timeout": 0}, jobs))
        with (
            tempfile.TemporaryDirectory(prefix="graft-", ignore_cleanup_errors=True) as name,
            # Close looks are many, and would push the long runs out of what `--resume` keeps.
            contextlib.nullcontext(Path(name)) if closely else folder_for(identity, label) as home,
        ):
            kept, folder = home / "logs", Path(name)
            if not options.resume:
                shutil.rmtree(kept, ignore_errors=True)
            kept.mkdir(exist_ok=True)
            (folder / "path").mkdir()
            (folder / "path" / _PACKAGE).symlink_to(Path(_portable.__file__).parent)
            (folder / "path" / "sitecustomize.py").write_text(_START_UP)
            parts = [
                {**settings, "logs": str(kept), "name": str(job), "job": (job, jobs)}
                for job in range(jobs)
            ]
            run = logs.read_run(kept, self._run_parts(environment, label, folder, parts))
            return Run(run.results) if (kept / "unobserved").exists() else run

    def _run_parts(
        self, environment: Environment, label: str, folder: Path, parts: Sequence[Record]
    ) -> Results:
        progress, kept = Progress(label, 0), Path(parts[0]["logs"])
        with concurrent.futures.ThreadPoolExecutor(len(parts)) as pool:
            running = [pool.submit(self._run_part, environment, folder, each) for each in parts]
            try:
                while concurrent.futures.wait(running, timeout=2).not_done:
                    progress.show(sum(path.stat().st_size for path in kept.glob("*.progress")))
            except KeyboardInterrupt:
                self._stop()
                logs.forget_the_unfinished(kept)
                raise
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)
        results = {test: each for part in running for test, each in part.result().items()}
        if results.keys() - {EVERYTHING}:
            results.pop(EVERYTHING, None)
            for job, part in enumerate(running):
                # Either it was left with no tests, or it ended before it could run them.
                if part.result().get(EVERYTHING, {}).get("exit_status", 0) not in (0, _NO_TESTS):
                    results[f"(part {job + 1} of {len(parts)})"] = {"outcome": "unreached"}
        return results

    def _stop(self) -> None:
        self._is_stopping = True
        for child in self._children:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
