"""The `graft` command. Each installed wheel may add subcommands."""

import sys
from importlib.metadata import entry_points

from . import __version__
from ._errors import GraftError


def main(argv: list[str] | None = None) -> int:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    commands = {entry.name: entry for entry in entry_points(group="triton_graft.commands")}
    if name == "--version":
        print(f"graft {__version__}")
        return 0
    if name in ("-h", "--help"):
        print("usage: graft COMMAND [ARGUMENTS]\n\ncommands:")
        for entry in sorted(commands.values(), key=lambda entry: entry.name):
            summary = (entry.load().__doc__ or "").strip().partition("\n")[0]
            print(f"  {entry.name:<10} {summary}")
        return 0
    try:
        if name not in commands:
            raise GraftError(f"no command {name!r}; the choices are: {', '.join(sorted(commands))}")
        return int(commands[name].load()(arguments))
    except GraftError as error:
        print(f"graft: error: {error}", file=sys.stderr)
        return 2
