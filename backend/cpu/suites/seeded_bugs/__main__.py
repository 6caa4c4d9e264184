"""Seeds 30 bugs into real libraries' kernels, one at a time, and counts those that a tool reports.

A report counts only if the tool makes fewer like it for the library as it stands.
"""

import argparse
import collections
import concurrent.futures
import dataclasses
import functools
import os
import re
import subprocess
import sys
from pathlib import Path

from bugs import BUGS

_PRETENDING = {"GRAFT_EXTENSIONS": "cpu", "GRAFT_REDIRECT_CUDA": "1"}
_TIMEOUT_SECONDS = 600


@dataclasses.dataclass(frozen=True)
class Run:
    command: tuple[str, ...]
    #: Its matches in the output are the tool's reports.
    report: str
    variables: dict[str, str] = dataclasses.field(hash=False)


def _sanitizer(tool: str) -> Run:
    command = "compute-sanitizer", f"--tool={tool}", "--report-api-errors=no", sys.executable
    # Otherwise PyTorch hands out parts of large allocations, and most overruns stay within one.
    variables = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    return Run(
        command, r"(?m)^=+ (Invalid \S+ \w+|Uninitialized \S+|Error: Race|Warning: Race)", variables
    )


_GRAFTS = (
    r"\b(\w*(?:Bounds|Race|UndefinedValue|DeviceAssertion|NonFinite|Wrap)(?:Error|Warning)): "
    r".*?in (\w+)"
)
_VIZ = sys.executable, "-c", "from triton_viz.wrapper import apply_sanitizer; apply_sanitizer()"
TOOLS = {
    "graft": [
        Run((sys.executable,), _GRAFTS, {**_PRETENDING, "GRAFT_CPU_CHECK": "1"}),
        Run((sys.executable,), _GRAFTS, {**_PRETENDING, "GRAFT_CPU_CHECK": "nan"}),
    ],
    "compute-sanitizer": [_sanitizer(each) for each in ("memcheck", "initcheck", "racecheck")],
    "triton-viz": [Run(_VIZ, r"(ILLEGAL MEMORY ACCESS|Out-Of-Bounds Access)", _PRETENDING)],
}


@functools.cache
def _reports(run: Run, *trial: str) -> tuple[collections.Counter[str], str]:
    """What the tool has reported, and why the workload did not end, if it did not."""
    try:
        output = subprocess.run(
            [*run.command, str(Path(__file__).with_name("trial.py")), *trial],
            env={**os.environ, **run.variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        ).stdout
    except subprocess.TimeoutExpired:
        return collections.Counter(), "it took too long"
    found = collections.Counter(" in ".join(x.groups()) for x in re.finditer(run.report, output))
    errors = re.findall(r"(?m)^(?:[\w.]*(?:Error|Exception)\b|cannot seed).*", output)
    cause = errors[-1][:150] if errors else "it stops, as without the bug" if found else "it died"
    return found, "" if "the workload has ended" in output else cause


def _judge(runs: list[Run], name: str) -> tuple[str, str]:
    workload, failure = BUGS[name].workload, ""
    for run in runs:
        found, ending = _reports(run, workload, name)
        if new := found and found - _reports(run, workload)[0]:
            return "caught", ", ".join(sorted(new))
        failure = failure or ending
    return ("not run", failure) if failure else ("missed", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=TOOLS)
    parser.add_argument(
        "folders",
        nargs="+",
        help="those that hold liger_kernel, fla, conch, mamba_ssm and flash_attn",
    )
    parser.add_argument("--only", default="", help="a pattern of the bugs' kinds or names")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    path = [str(Path(__file__).parent), *options.folders, os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    names = [name for name, bug in BUGS.items() if re.search(options.only, f"{bug.kind} {name}")]
    counts: collections.Counter[str] = collections.Counter()
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(functools.partial(_judge, TOOLS[options.tool]), names)
        for name, (verdict, detail) in zip(names, verdicts):
            counts[verdict] += 1
            print(f"{BUGS[name].kind:13} {name:26} {verdict:8} {detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
