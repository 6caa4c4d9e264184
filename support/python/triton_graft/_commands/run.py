import argparse
import os
import re
import sys

from .. import program
from . import _arguments

#: Python's own options, up to one that keeps it from reading a .pth file or PYTHONPATH.
_ISOLATING = re.compile(
    r"(?:(?:-[bBdiOPqRstuvx]+|(?:-[bBdiOPqRstuvx]*[WX]|--check-hash-based-pycs)\0?[^\0]+)\0)*"
    r"-[bBdiOPqRstuvx]*[EIS]"
)


def main(argv: list[str]) -> int:
    """Run a program, and its subprocesses, with extensions on."""
    parser = argparse.ArgumentParser("graft run", description=main.__doc__)
    _arguments.add_extensions(parser)
    parser.add_argument(
        "--redirect-cuda",
        "--graft-redirect-cuda",
        action="store_true",
        help="run CUDA code on the CPU, by pretending to have a GPU",
    )
    _arguments.add_program(parser)
    arguments = parser.parse_args(argv)
    command = _arguments.program(arguments)
    if command in ([], ["-m"]):
        parser.error("name a script, or -m and a module")
    if _ISOLATING.match("\0".join(command)):
        parser.error("Python's -E, -I and -S could keep the extensions from coming on")
    variables = program.environment(*arguments.extensions, redirect_cuda=arguments.redirect_cuda)
    os.execve(sys.executable, [sys.executable, *command], variables)
