"""Runs lit, and each folder's tests in each of the given environments.

Importing an extension switches it on, so each folder gets a process of its own. Only the first
environment needs PyTorch and lit.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from triton_graft.system import usable_cpus

ROOT = Path(__file__).resolve().parents[1]
#: These go first, so that no processor is idle at the end while one of them runs.
LONGEST = {"test", "support/test", "tools/test", "backend/cpu/test"}
LONGEST |= {"extensions/tlx/test", "extensions/compat/test"}
#: These depend little on Triton's release, so the newest and the oldest stand for the others.
ALIKE = {"backend/cpu/test", "tools/test", "pass/intensity/test", "pass/widen/test"}
ALIKE |= {"extensions/verify/test", "extensions/tune/test"}
#: The many cases of these tests are there for Graft's own C++, so older releases run a sample.
SAMPLED = {"backend/cpu/test", "extensions/tlx/test", "pass/align/test", "pass/widen/test"}


def run(job: tuple[Path, list[str]]) -> bool:
    environment, arguments = job
    path = f"{environment}/bin{os.pathsep}{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path}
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


def list_what_never_ran(reports: Path) -> None:
    """Prints, by reason, the tests that were skipped in every one of the JUnit reports."""
    ran, skipped = set(), defaultdict(set)
    for report in reports.iterdir():
        for case in ElementTree.parse(report).iter("testcase"):
            test = case.attrib.get("classname", ""), case.attrib.get("name", "")
            if (skip := case.find("skipped")) is None:
                ran.add(test)
            else:
                skipped[skip.attrib["message"]].add(test)
    for reason, tests in sorted(skipped.items()):
        if never := tests - ran:
            files = sorted({file.rpartition(".")[2] for file, _ in never})
            print(f"{len(never)} ran nowhere ({reason}), in {', '.join(files)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", nargs="+", help="the newest release, then the oldest first")
    parser.add_argument("--all", action="store_true", help="run every folder in every environment")
    options = parser.parse_args()
    os.environ["GRAFT_TEST_ENVIRONMENTS"] = os.pathsep.join(options.environments)
    environments = [Path(name).absolute() for name in options.environments]
    projects = [*ROOT.glob("[!.]*/pyproject.toml"), *ROOT.glob("[!.]*/*/pyproject.toml")]
    folders = sorted(str(path.parent.relative_to(ROOT) / "test") for path in projects)
    folders = [folder for folder in folders if not folder.startswith("examples")]
    pytest = ["python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short"]
    suites = [(environments[0], "test")]
    for number, environment in enumerate(environments):
        is_whole = options.all or number < 2
        suites += [(environment, folder) for folder in folders if is_whole or folder not in ALIKE]
    suites.sort(key=lambda suite: suite[1] not in LONGEST)
    with tempfile.TemporaryDirectory() as reports, ThreadPoolExecutor(usable_cpus()) as pool:
        jobs = [(environments[0], ["lit", "-sv", *folders])]
        for number, (environment, folder) in enumerate(suites):
            is_sampled = folder in SAMPLED and environment != environments[0] and not options.all
            extra = [f"--junitxml={reports}/{number}.xml", *["--sample"] * is_sampled]
            jobs.append((environment, [*pytest, *extra, folder]))
        failures = list(pool.map(run, jobs)).count(False)
        list_what_never_ran(Path(reports))
    print(f"{failures} of {len(jobs)} test runs failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
