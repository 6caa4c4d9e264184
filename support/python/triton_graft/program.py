"""For commands that run a user's program in this process, as `python` would."""

import os
import runpy
import sys

from ._errors import GraftError

__all__ = ["run"]


def run(command: list[str]) -> int:
    """Runs `SCRIPT ARGS...` or `-m MODULE ARGS...`, and returns its exit status."""
    is_module = command[:1] == ["-m"]
    if len(command) <= is_module:
        raise GraftError("name a script, or -m and a module")
    if not is_module and not os.path.exists(command[0]):
        raise GraftError(f"there is no script {command[0]}")
    sys.argv = command[is_module:]
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.abspath(command[0])))
    try:
        if is_module:
            runpy.run_module(command[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(command[0], run_name="__main__")
    except SystemExit as exit:
        if isinstance(exit.code, int | None):
            return exit.code or 0
        print(exit.code, file=sys.stderr)
        return 1
    return 0
