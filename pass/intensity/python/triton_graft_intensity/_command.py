"""`graft intensity`."""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path

from triton_graft import program

from ._measure import measure
from ._plot import as_html
from ._report import NOTE, as_text, summarize


def main(argv: list[str]) -> int:
    """Run a program, and show how near each kernel comes to the hardware's limit."""
    parser = argparse.ArgumentParser("graft intensity", description=main.__doc__)
    parser.add_argument("--json", action="store_true", help="print JSON, formulas included")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a roofline plot")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")
    arguments = parser.parse_args(argv)
    command = arguments.script if arguments.module is None else ["-m", *arguments.module]
    if arguments.html:
        arguments.html = arguments.html.absolute()
        if arguments.html.is_dir() or not os.access(arguments.html.parent, os.W_OK):
            parser.error(f"cannot write {arguments.html}")

    # With --json, the program's own output must not mix with ours.
    with (
        measure() as launches,
        contextlib.redirect_stdout(sys.stderr if arguments.json else sys.stdout),
    ):
        status = program.run(command)
    rows = summarize(launches)
    print(
        json.dumps({"note": NOTE, "kernels": rows}, indent=2) if arguments.json else as_text(rows)
    )
    if arguments.html:
        arguments.html.write_text(as_html(rows), encoding="utf-8")
    return status
