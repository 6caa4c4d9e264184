"""Runs TLX's own Hopper tutorials with only their import of tlx redirected, and checks the results.

FOLDER holds the tutorials, as hopper*.py. Each runs in a process of its own, on a GPU unless an
option says otherwise. Its autotuner is given one configuration at a time, so that each is checked
against PyTorch, and not only the fastest.
"""

import argparse
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from triton_graft.system import usable_cpus

RUNNER = Path(__file__).with_name("run_tutorial.py")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    modes = parser.add_mutually_exclusive_group()
    for mode, text in {
        "cpu": "run small sizes on the CPU back end, in checked mode too",
        "compile": "only compile for sm_90, through ptxas",
    }.items():
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    parser.add_argument(
        "--all-configs",
        action="store_true",
        help="try every configuration, not just enough to give each setting each of its values",
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="a part of the files' names")
    parser.add_argument(
        "--timeout", type=int, default=60, metavar="S", help="for each configuration (default: 60)"
    )
    parser.add_argument("-j", "--jobs", type=int, default=usable_cpus())
    parser.add_argument("-v", "--verbose", action="store_true", help="list each configuration")
    parser.set_defaults(mode="gpu")
    arguments = parser.parse_args()
    if min(arguments.timeout, arguments.jobs) < 1:
        parser.error("--timeout and --jobs must be positive")
    found = sorted(arguments.folder.glob("hopper*.py"))
    arguments.paths = [path for path in found if arguments.only in path.name]
    if not arguments.paths:
        parser.error(f"{arguments.folder} has no such hopper*.py")
    return arguments


def attempts_of(path: Path, arguments: argparse.Namespace) -> list[dict]:
    """Each has a `step`, and an `outcome`: "passed", "too large" or "failed"."""
    extent = "all" if arguments.all_configs else "some"
    command = [sys.executable, RUNNER, path, arguments.mode, extent, str(arguments.timeout)]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    # A step is reported as it begins, and again as it ends.
    records = map(json.loads, process.stdout.splitlines())
    steps = {record["step"]: record for record in records}
    if process.returncode:
        reason = f"it ended with status {process.returncode}\n{process.stderr[-3000:]}"
        if process.returncode == -signal.SIGALRM:
            reason = f"it ran past {arguments.timeout} s"
        last = next(reversed(steps), "starting")
        steps[last] = {"step": last, "outcome": "failed", "detail": reason}
    return [record for record in steps.values() if "outcome" in record]


def report(path: Path, arguments: argparse.Namespace) -> bool:
    start = time.monotonic()
    attempts = attempts_of(path, arguments)
    passed, too_large, failed = (
        [each for each in attempts if each["outcome"] == outcome]
        for outcome in ("passed", "too large", "failed")
    )
    is_good = bool(passed) and not failed
    verb = "compiled" if arguments.mode == "compile" else "right"
    facts = [f"{len(passed)} of {len(passed) + len(failed)} configurations {verb}"]
    if too_large:
        facts.append(f"{len(too_large)} more too large for an H100")
    if errors := [each["error"] for each in passed if "error" in each]:
        facts.append(f"error at most {max(errors):.1e} of the largest element")
    facts.append(f"{time.monotonic() - start:.0f} s")
    lines = [f"{'ok' if is_good else 'FAILED':6} {path.name}: {', '.join(facts)}"]
    for each in attempts if arguments.verbose else failed:
        detail = each.get("detail", "").strip().replace("\n", "\n" + " " * 11)
        lines.append(f"       {each['outcome']}: {each['step']}" + f": {detail}" * bool(detail))
    print("\n".join(lines), flush=True)
    return is_good


def main() -> int:
    arguments = parse_arguments()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda path: report(path, arguments), arguments.paths))
    print(f"{sum(results)} of {len(results)} tutorials passed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
