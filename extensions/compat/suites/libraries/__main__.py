"""Runs old releases of kernel libraries on the CPU back end, with stock Triton and with compat.

FOLDER holds unedited checkouts, under the names that `known_libraries.py` gives.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from known_libraries import LIBRARIES, Library

HERE = Path(__file__).resolve().parent
IMPORTS = "check_imports.py"
Event = dict[str, Any]


def run(library: Library, options: argparse.Namespace, with_compat: bool) -> list[Event]:
    """What `recorder.py` wrote. The caches are new, since a cached kernel meets no shim."""
    checkout = options.folder / library.name
    package = checkout / library.package
    with tempfile.TemporaryDirectory() as scratch:
        record = Path(scratch, "record")
        command = [sys.executable, "-m", "pytest", "-c", os.devnull, f"--rootdir={checkout}"]
        command += ["-p", "triton_graft_cpu.pytest_plugin", "-p", "recorder"]
        command += ["-p", "no:cacheprovider", "--continue-on-collection-errors", "--tb=short"]
        command += ["--graft-redirect-cuda", "--no-graft-check", f"--sample={options.sample}"]
        command += [f"--record={record}", f"--package={package}", f"-k={options.k}"]
        command += [f"--stand-in={it}" for it in library.extensions]
        if with_compat and options.compile_for:
            command.append(f"--compile-for={options.compile_for}")
        command += [str(HERE / it) for it in (IMPORTS, library.checks) if it]
        command += library.tests
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, (package.parent, HERE))),
            "GRAFT_EXTENSIONS": "compat" if with_compat else "",
            "PYTHONDONTWRITEBYTECODE": "1",
            "TRITON_CACHE_DIR": scratch,
            "FLAGGEMS_CACHE_DIR": scratch,
        }
        done = subprocess.run(
            command, cwd=checkout, env=environment, capture_output=True, text=True, check=False
        )
        if options.logs:
            name = f"{library.name}-{'compat' if with_compat else 'stock'}.log"
            (options.logs / name).write_text(done.stdout + done.stderr)
        if not record.exists():
            sys.exit(f"pytest did not start for {library.name}:\n{done.stdout}{done.stderr}")
        return [json.loads(it) for it in record.read_text().splitlines()]


def of_kind(events: list[Event], kind: str) -> list[Event]:
    return [it for it in events if it["kind"] == kind]


def verdicts(names: list[str], events: list[Event]) -> dict[str, str]:
    """For each test "passed", or else why it does not count."""
    files = {it["name"]: it["cause"] for it in of_kind(events, "file")}
    found = {it: files.get(it.partition("::")[0], "the run ended before it") for it in names}
    for test in of_kind(events, "test"):
        is_idle = not test["launches"] and "::test_import" not in test["name"]
        found[test["name"]] = test["cause"] or ("launched no kernel" if is_idle else "passed")
    return found | files


def print_results(title: str, found: dict[str, str]) -> None:
    for what, is_import in (("modules import", True), ("tests pass", False)):
        chosen = [it for name, it in found.items() if name.startswith(IMPORTS) == is_import]
        print(f"  {title}: {chosen.count('passed')} of {len(chosen)} {what}")
    causes = collections.defaultdict(list)
    for name, verdict in found.items():
        if verdict != "passed":
            causes[verdict].append(name)
    for cause, names in sorted(causes.items(), key=lambda it: -len(it[1])):
        print(f"    {len(names):4} {cause}\n         such as {names[0]}")


def print_scan(checkout: Path, events: list[Event]) -> int:
    """Holds the scanner's findings against the shims that ran. Returns how many it missed."""
    command = [str(Path(sys.executable).with_name("graft")), "compat", "--json", str(checkout)]
    command += ["--from", "2.0"]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    found = {
        (Path(it["file"]).resolve(), it["rule"]) for it in report["findings"] + report["possible"]
    }
    shims = [it for it in of_kind(events, "shim") if checkout in Path(it["file"]).parents]
    met = {(Path(it["file"]), it["rule"]) for it in shims}
    if any(rule == "hook" for _, rule in found):  # Its shim runs at a launch, in any file.
        met = {it for it in met if it in found or it[1] != "hook"}
    print(f"  scanner: finds {len(met & found)} of the {len(met)} pairs of file and rule that ran")
    certain = {(Path(it["file"]).resolve(), it["rule"]) for it in report["findings"]}
    for label, pairs in (("missed", met - found), ("found, but not run", certain - met)):
        for file, rule in sorted(pairs):
            print(f"         {label}: {rule} in {file.relative_to(checkout)}")
    return len(met - found)


def check(library: Library, options: argparse.Namespace) -> bool:
    print(library.name, flush=True)
    stock, compat = run(library, options, False), run(library, options, True)
    names = [it["name"] for it in of_kind(compat, "collected")]
    before, after = verdicts(names, stock), verdicts(names, compat)
    print_results("stock", {name: before.get(name, it) for name, it in after.items()})
    print_results("compat", after)
    kernels = of_kind(compat, "kernel")
    refused = [it for it in kernels if it["cause"]]
    if options.compile_for:
        count = f"{len(kernels) - len(refused)} of {len(kernels)}"
        print(f"  cuda:{options.compile_for}: {count} kernels compile")
        for kernel in refused:
            print(f"         {kernel['name']}: {kernel['cause']}")
    missed = print_scan(options.folder / library.name, compat)
    failed = [it for it in of_kind(compat, "test") if it["outcome"] == "failed"]
    is_whole = len(of_kind(compat, "test")) == len(after) > 0
    return is_whole and not (failed or refused or missed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="libraries", description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=lambda it: Path(it).resolve())
    parser.add_argument("--only", choices=[it.name for it in LIBRARIES], action="append")
    parser.add_argument("-k", default="", metavar="WORDS", help="select tests, as pytest does")
    parser.add_argument(
        "--sample",
        type=int,
        default=2,
        metavar="N",
        help="cases of each of a library's own test functions (2); 0 runs all",
    )
    parser.add_argument("--compile-for", type=int, metavar="ARCH", help="such as 90, for cuda:90")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep pytest's output here")
    options = parser.parse_args()
    wanted = [it for it in LIBRARIES if it.name in (options.only or [it.name])]
    for library in wanted:
        if not (options.folder / library.name / library.package).is_dir():
            parser.error(
                f"{options.folder} holds no {library.name}/{library.package}: check out "
                f"{library.name} at {library.tag} there, or name the others with --only"
            )
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    return int(not all([check(it, options) for it in wanted]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
