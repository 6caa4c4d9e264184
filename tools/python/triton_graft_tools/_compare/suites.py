"""Runs a test suite in an environment, or reads its results from JUnit XML."""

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
from xml.etree import ElementTree

from triton_graft import GraftError

from .._portable.trace import Record
from .._runner import Environment, Progress
from .._runs import folder_for, read_lines

#: By test id. An `outcome` is passed, failed, skipped, uncollected or unreached.
Results = dict[str, Record]
#: The id of a failure that kept the whole suite from running.
EVERYTHING = ""

_PLUGIN = "graft_compare_log"
_MAX_OUTPUT = 16000
#: An exit status of pytest's.
_NO_TESTS = 5


def _junit_id(case: ElementTree.Element) -> str:
    name, parts = case.get("name", ""), case.get("classname", "").split(".")
    if parts == [""]:  # A module that could not be collected.
        return name.replace(".", "/") + ".py" if "/" not in name else name
    classes = next((i for i, part in enumerate(parts) if i and part[:1].isupper()), len(parts))
    return "::".join(["/".join(parts[:classes]) + ".py", *parts[classes:], name])


def read_junit(paths: Sequence[Path]) -> Results:
    results: Results = {}
    files = [f for p in paths for f in (sorted(p.rglob("*.xml")) if p.is_dir() else [p])]
    for file in files:
        try:
            cases = ElementTree.parse(file).iter("testcase")
        except ElementTree.ParseError as error:
            raise GraftError(f"{file} is not valid JUnit XML: {error}") from None
        for case in cases:
            result = {"outcome": "passed" if case.find("skipped") is None else "skipped"}
            for problem in [*case.findall("error"), *case.findall("failure")]:
                message = problem.get("message", "")
                result = {
                    "outcome": "uncollected" if message == "collection failure" else "failed",
                    "status": "crash" if "crashed while running" in message else "error",
                    "text": problem.text or message,
                    "log": case.findtext("system-err", ""),
                }
            if results.get(_junit_id(case), {}).get("outcome") != "failed":
                results[_junit_id(case)] = result
    if not results:
        raise GraftError(f"there are no test results in {', '.join(map(str, paths))}")
    return results


def localize(command: Sequence[str], python: str) -> list[str]:
    """The command, run by that Python."""
    program = Path(command[0]).name
    if program in ("pytest", "py.test"):
        return [python, "-m", "pytest", *command[1:]]
    return [python, *command[1:]] if program in ("python", "python3") else list(command)


def _tail(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError):
        text = path.read_text(errors="replace")
        return text[:_MAX_OUTPUT] + text[_MAX_OUTPUT:][-_MAX_OUTPUT:]
    return ""


def _read_logs(folder: Path, name: str) -> Results:
    """Once the processes have ended, a test that only started is one that ended its process."""
    results: Results = {}
    for path in sorted(folder.glob(f"{name}-*.jsonl")):
        for event in read_lines(path):
            if results.get(event["test"], {}).get("outcome") != "failed":
                results[event["test"]] = {**event, "file": path}
    for test, result in results.items():
        if result["outcome"] == "started":
            log = _tail(result["file"].with_suffix(".stderr"))
            ending = log.partition("Fatal Python error: ")[2].partition("\n")[0] or "no message"
            status = "hang" if "Timeout (" in log else "crash"
            results[test] = {"outcome": "failed", "status": status, "text": ending, "log": log}
    return results


class Suite:
    def __init__(self, command: Sequence[str], options: argparse.Namespace) -> None:
        self.command, self._options = command, options
        self._children: list[subprocess.Popen[bytes]] = []
        self._is_stopping = False

    def _execute(self, environment: Environment, logs: Path, settings: Record) -> Record:
        """Runs the command once, and describes its end as if it were one test."""
        with tempfile.TemporaryDirectory(prefix="graft-compare-") as name:
            folder = Path(name)
            shutil.copy(
                Path(__file__).parents[1] / "_portable/pytest_log.py", folder / f"{_PLUGIN}.py"
            )
            (folder / "settings.json").write_text(json.dumps(settings))
            variables = environment.prepare(folder)
            variables.pop("GRAFT_SUITE_PROCESS", None)
            variables.pop("PYTEST_XDIST_WORKER", None)
            # Capturing file descriptors would lose a crashing compiler's last words.
            switches = f"-p {_PLUGIN} --capture=sys --continue-on-collection-errors"
            for variable, first, separator in (
                ("PATH", str(Path(environment.python).parent), os.pathsep),
                ("PYTHONPATH", name, os.pathsep),
                ("PYTEST_ADDOPTS", switches, " "),
            ):
                variables[variable] = separator.join(filter(None, [first, variables.get(variable)]))
            junit = logs / f"{settings['name']}.xml"
            command = [each.replace("{junit}", str(junit)) for each in self.command]
            with (folder / "output").open("wb") as output:
                child = subprocess.Popen(
                    localize(command, environment.python),
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            self._children.append(child)
            code = child.wait()
            text = _tail(folder / "output")
        if code >= 0:
            ending = {"status": "error", "text": text}
        else:
            ending = {"status": "crash", "text": signal.Signals(-code).name, "log": text}
        return {"outcome": "failed" if code else "passed", "exit_status": code, **ending}

    def _run_part(self, environment: Environment, logs: Path, settings: Record) -> Results:
        name = settings["name"]
        results = _read_logs(logs, name)
        while not self._is_stopping:
            known = len(results)
            ending = self._execute(environment, logs, {**settings, "done": list(results)})
            before, results = results, _read_logs(logs, name)
            new = [each for test, each in results.items() if test not in before]
            if len(results) == known or all(each.get("status") in (None, "error") for each in new):
                break
        if (logs / f"{name}.xml").exists():
            results = results or read_junit([logs / f"{name}.xml"])
        # A run can stop short, as under `pytest -x`.
        planned = (x for path in logs.glob(f"{name}-*.planned") for x in read_lines(path))
        unreached = {test: {"outcome": "unreached"} for test in planned}
        return {**unreached, **results} if results else {EVERYTHING: ending}

    def run(
        self, environment: Environment, label: str, only: Collection[str] | None = None
    ) -> Results:
        options, jobs = self._options, self._options.jobs or 1
        chosen = None if only is None else sorted(only)
        identity = repr((os.getcwd(), self.command, environment, chosen, options.shard, jobs))
        with folder_for("suite", identity, label) as folder:
            logs = folder / "logs"
            if not options.resume:
                shutil.rmtree(logs, ignore_errors=True)
            logs.mkdir(exist_ok=True)
            return self._run_parts(environment, label, chosen, logs, jobs if only is None else 1)

    def _run_parts(
        self, environment: Environment, label: str, chosen: list[str] | None, logs: Path, jobs: int
    ) -> Results:
        options = self._options
        shared = {"logs": str(logs), "folder": os.getcwd(), "only": chosen, "shard": options.shard}
        progress = Progress(label, 0)
        with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
            parts = [
                pool.submit(
                    self._run_part,
                    environment,
                    logs,
                    {**shared, "name": str(job), "job": (job, jobs), "timeout": options.timeout},
                )
                for job in range(jobs)
            ]
            try:
                while concurrent.futures.wait(parts, timeout=2).not_done:
                    texts = (path.read_bytes() for path in logs.glob("*.jsonl"))
                    progress.show(sum(text.count(b'"started"') for text in texts))
            except KeyboardInterrupt:
                self._stop(logs)
                raise
        if sys.stderr.isatty():
            print(file=sys.stderr)
        results = {test: each for part in parts for test, each in part.result().items()}
        if results.keys() - {EVERYTHING}:
            results.pop(EVERYTHING, None)
            for job, part in enumerate(parts):
                # Either it was left with no tests, or it ended before it could run them.
                if part.result().get(EVERYTHING, {}).get("exit_status", 0) not in (0, _NO_TESTS):
                    results[f"(part {job + 1} of {jobs})"] = {"outcome": "unreached"}
        return results

    def _stop(self, logs: Path) -> None:
        self._is_stopping = True
        for child in self._children:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        # The tests that this cut short did not crash.
        for path in logs.glob("*.jsonl"):
            events = [each for each in read_lines(path) if each["outcome"] != "started"]
            path.write_text("".join(json.dumps(each) + "\n" for each in events))
