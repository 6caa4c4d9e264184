"""For commands that run a user's program."""

import os
import runpy
import sys
from pathlib import Path

from . import system
from ._errors import GraftError
from ._model import registry

__all__ = ["environment", "run"]

_STARTUP = str(Path(__file__).with_name("_startup"))


def environment(*extensions: str, redirect_cuda: bool = False) -> dict[str, str]:
    """This process's variables, for a child that is to have these extensions on as well.

    Each Python in the child switches them on when it imports Triton, or else raises an error.
    With `redirect_cuda` it has the CPU back end's pretended GPU, from when it imports PyTorch.
    """
    extensions += ("cpu",) * redirect_cuda
    names = registry.members_of([*system.listed("GRAFT_EXTENSIONS"), *extensions])
    for name in names - registry.installed().keys():
        raise registry.unknown_extension(name)
    variables = {**os.environ, "GRAFT_EXTENSIONS": ",".join(names)}
    if redirect_cuda:
        variables["GRAFT_REDIRECT_CUDA"] = "1"
    if names:
        others = variables["PYTHONPATH"].split(os.pathsep) if variables.get("PYTHONPATH") else []
        variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([_STARTUP, *others]))
    return variables


def run(command: list[str]) -> int:
    """Runs `SCRIPT ARGS...` or `-m MODULE ARGS...` in this process, and returns its status."""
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
