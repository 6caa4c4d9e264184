"""`graft errata`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

from triton_graft import GraftError, program

from ._catalogue import CATALOGUE
from ._erratum import Erratum, Version, ptxas_version
from ._extension import selected

_UNREPORTED = "No public report is known."


def _dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def _scope(erratum: Erratum) -> str:
    releases = f"{_dotted(erratum.since)} on"
    if erratum.fixed_in:
        last = erratum.fixed_in[0], erratum.fixed_in[1] - 1
        releases = " to ".join(map(_dotted, sorted({erratum.since, last})))
    parts = [releases, " and ".join(erratum.targets or ["all targets"])]
    if archs := erratum.archs:
        parts[1] = f"sm_{archs.start}" + (" on" if len(archs) > 10 else "")
    if erratum.fixed_in_ptxas:
        parts.append(f"ptxas before {_dotted(erratum.fixed_in_ptxas)}")
    return ", ".join(parts)


def markdown_table() -> str:
    rows = [["Erratum", "Effect", "Fault", "Affects", "Cure"], ["---"] * 5]
    for each in CATALOGUE.values():
        links = " ".join(f"[{url.rpartition('/')[2]}]({url})" for url in each.reports)
        rows.append(
            [
                f"`{each.id}`",
                each.effect,
                f"{each.fault} {links or _UNREPORTED}",
                _scope(each),
                each.cure,
            ]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _target(text: str) -> Any:
    if text.startswith("sm_") and text[3:].isdigit():
        return GPUTarget("cuda", int(text[3:]), 32)
    if text.startswith("gfx"):
        return GPUTarget("hip", text, 64 if text.startswith("gfx9") else 32)
    raise argparse.ArgumentTypeError(f"{text!r} is no target; write sm_90 or gfx942")


def _list_catalogue(target: Any) -> None:
    note = ""
    if target is None:
        try:
            target = triton.runtime.driver.active.get_current_target()
        except (RuntimeError, ImportError):
            target, note = _target("sm_90"), " (no GPU found; choose another with --target)"
    machine = f"{target.backend} {target.arch}"
    if target.backend == "cuda":
        machine = f"sm_{target.arch}, ptxas {_dotted(ptxas_version(target.arch))}"
    print(f"Triton {triton.__version__}, {machine}{note}\n")
    on = selected()
    for each in CATALOGUE.values():
        state = "not affected" if not each.affects(target) else "applies" if each in on else "off"
        print(f"{each.id:<27} {state:<13} {each.effect}; {_scope(each)}")
        print(f"    {each.fault}\n    {' '.join(each.reports) or _UNREPORTED}")


def _report_on_program(script: str, arguments: list[str]) -> int:
    if not os.path.isfile(script):
        raise GraftError(f"there is no script {script!r}")
    with tempfile.TemporaryDirectory(prefix="graft-errata-") as folder:
        log = Path(folder, "findings")
        log.touch()
        # In a process of its own, since a kernel that is hit may abort Triton. With empty
        # caches, since a cached kernel is not looked at.
        environment = program.environment("errata") | {
            "GRAFT_ERRATA_LOG": str(log),
            "TRITON_CACHE_DIR": os.path.join(folder, "triton"),
            "TORCHINDUCTOR_CACHE_DIR": os.path.join(folder, "inductor"),
        }
        status = subprocess.run([sys.executable, script, *arguments], env=environment).returncode
        findings = sorted({tuple(json.loads(line)) for line in log.read_text().splitlines()})
    for file, line, kernel, id in findings:
        print(f"{file}:{line}: {kernel}: {id}: {CATALOGUE[id].fault}")
    kernels = len({kernel for _, _, kernel, _ in findings})
    print(f"errata: {kernels or 'no'} kernel{' is' if kernels < 2 else 's are'} hit")
    if status:
        print(f"errata: {script} ended with status {status}, so it may have more", file=sys.stderr)
    return 1 if findings else 2 if status else 0


def main(argv: list[str]) -> int:
    """List Triton's known faults, or find those that hit a program's kernels."""
    parser = argparse.ArgumentParser(
        prog="graft errata",
        description=main.__doc__,
        epilog="Given a script, the status is 1 if a kernel is hit, or else 2 if the script fails.",
    )
    parser.add_argument("--target", type=_target, help="list for this GPU: sm_90, gfx942...")
    parser.add_argument("--markdown", action="store_true", help="print the manual's table")
    parser.add_argument("script", nargs="?", help="run it, with its kernels unchanged")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    options = parser.parse_args(argv)
    if options.script:
        if options.target or options.markdown:
            parser.error("--target and --markdown are for the list, not for a script")
        return _report_on_program(options.script, options.arguments)
    if options.markdown:
        print(markdown_table(), end="")
    else:
        _list_catalogue(options.target)
    return 0
