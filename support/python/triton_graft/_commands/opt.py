import argparse
import re
import subprocess
import sys
from pathlib import Path

from .. import _bridge, _state
from .._errors import GraftError
from .._install import require_triton


def installed_plugins() -> list[Path]:
    _state.enable(*_state.installed())
    return [each.plugin for each in _state.current().extensions if each.plugin]


def main(argv: list[str]) -> int:
    """Run passes of the installed extensions on IR that Triton dumped."""
    parser = argparse.ArgumentParser(
        "graft opt",
        description=main.__doc__,
        epilog="Other --flags go to graft-opt: --pass=NAME{OPTIONS}, --pass-pipeline=..., "
        "--load=PLUGIN, --list-passes. --NAME is short for --pass=NAME.",
        allow_abbrev=False,
    )
    parser.add_argument("input", nargs="?", default="-", help="a .ttir or .ttgir file")
    parser.add_argument("-o", dest="output", type=Path, help="write here instead of to stdout")
    parser.add_argument("--stable", action="store_true", help="print the IR as passes see it")
    arguments, flags = parser.parse_known_args(argv)
    require_triton()
    command = _bridge.host_command(installed_plugins())
    listing = subprocess.run([*command, "--list-passes"], capture_output=True, text=True).stdout
    passes = set(re.findall(r"^  (--[\w-]+)", listing, re.MULTILINE))
    command += [f"--pass={flag[2:]}" if flag in passes else flag for flag in flags]
    if "--list-passes" in flags:
        return subprocess.run(command).returncode

    try:
        source = (
            sys.stdin.buffer.read()
            if arguments.input == "-"
            else Path(arguments.input).read_bytes()
        )
        context = _bridge.new_context()
        generic = _bridge.generic_text(_bridge.parse(source.decode("utf-8-sig"), context))
        command += [] if arguments.stable else [_bridge.export_flag()]
        process = subprocess.run(command, input=generic.encode(), stdout=subprocess.PIPE)
        if process.returncode:
            return 1
        text = process.stdout.decode()
        text = text if arguments.stable else str(_bridge.parse(text, context))
        if arguments.output:
            arguments.output.write_text(text, encoding="utf-8")
        else:
            print(text)
    except (OSError, UnicodeDecodeError) as error:
        raise GraftError(f"{arguments.input}: {error}") from None
    return 0
