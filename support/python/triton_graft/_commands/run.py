import argparse
import os
import sys

from .. import _state
from . import _arguments


def main(argv: list[str]) -> int:
    """Run a program, and its subprocesses, with extensions on."""
    parser = argparse.ArgumentParser("graft run", description=main.__doc__)
    _arguments.add_extensions(parser)
    _arguments.add_program(parser)
    arguments = parser.parse_args(argv)
    program = _arguments.program(arguments)
    if program in ([], ["-m"]):
        parser.error("name a script, or -m and a module")
    names = _state.split_names(os.environ.get("GRAFT_EXTENSIONS", "")) + arguments.extensions
    for name in set(names) - _state.installed().keys():
        raise _state.unknown_extension(name)
    os.environ["GRAFT_EXTENSIONS"] = ",".join(dict.fromkeys(names))
    os.execv(sys.executable, [sys.executable, *program])
