"""Runs lit, and each folder's tests in each of the given environments.

Importing an extension switches it on, so each folder gets a process of its own. Only the first
environment needs PyTorch and lit.
"""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from triton_graft.system import usable_cpus

ROOT = Path(__file__).resolve().parents[1]


def run(job: tuple[Path, list[str]]) -> bool:
    environment, arguments = job
    path = f"{environment}/bin{os.pathsep}{os.environ['PATH']}"
    variables = {
        **os.environ,
        "PATH": path,
        "GRAFT_TEST_ENVIRONMENTS": os.pathsep.join(sys.argv[1:]),
    }
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.monotonic()
    process = subprocess.run(
        arguments,
        cwd=ROOT,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    counts = re.findall(r"(?im)^.*\bpassed\b.*", process.stdout)
    summary = process.stdout if process.returncode or not counts else counts[-1].strip()
    name = "lit" if arguments[0] == "lit" else arguments[-1]
    seconds = time.monotonic() - start
    print(f"{environment.name}: {name} ({seconds:.0f} s): {summary}", flush=True)
    return process.returncode == 0


def main() -> int:
    environments = [Path(name).absolute() for name in sys.argv[1:]]
    projects = [*ROOT.glob("[!.]*/pyproject.toml"), *ROOT.glob("[!.]*/*/pyproject.toml")]
    folders = sorted(str(path.parent.relative_to(ROOT) / "test") for path in projects)
    folders = [folder for folder in folders if not folder.startswith("examples")]
    pytest = ["python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short"]
    jobs = [(environments[0], ["lit", "-sv", *folders]), (environments[0], [*pytest, "test"])]
    jobs += [(environment, [*pytest, folder]) for environment in environments for folder in folders]
    with ThreadPoolExecutor(usable_cpus()) as pool:
        failures = list(pool.map(run, jobs)).count(False)
    print(f"{failures} of {len(jobs)} test runs failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
