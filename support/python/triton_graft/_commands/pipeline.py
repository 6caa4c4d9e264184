import argparse
import collections
import os
import re
from pathlib import Path
from typing import Any

from .. import _state, program
from .._install import install
from . import _arguments


def main(argv: list[str]) -> int:
    """Show the steps that kernels go through, Triton's and the extensions'."""
    parser = argparse.ArgumentParser(
        "graft pipeline", description=main.__doc__, epilog="With no program, a sample is compiled."
    )
    _arguments.add_extensions(parser)
    parser.add_argument("--target", default="cuda:90", help="for the sample; default cuda:90")
    parser.add_argument("--dump", type=Path, metavar="FOLDER", help="keep the IR after each step")
    _arguments.add_program(parser)
    arguments = parser.parse_args(argv)

    install()
    from .. import _pipeline
    from ._sample import compile_sample, parse_target

    counts: collections.Counter[Any] = collections.Counter()

    def observe(pipeline: Any, step: str, ir: str) -> None:
        if pipeline not in counts:
            print(f"{pipeline.kernel}, for {pipeline.target.backend}:{pipeline.target.arch}")
        counts[pipeline] += 1
        is_ours = ":" in step
        print(f"{counts[pipeline]:4} {'*' if is_ours else ' '} {step}")
        if arguments.dump:
            folder = arguments.dump / _file_name(f"{len(counts)}-{pipeline.kernel}")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _file_name(f"{counts[pipeline]:03}-{step}")).write_text(ir, encoding="utf-8")

    os.environ["TRITON_ALWAYS_COMPILE"] = "1"
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    _state.enable(*arguments.extensions)
    _pipeline.observer = observe
    print("extensions:", ", ".join(each.name for each in _state.active) or "none")
    if command := _arguments.program(arguments):
        return program.run(command)
    target = parse_target(arguments.target)
    if target.backend in _state.installed():
        _state.enable(target.backend)
    compile_sample(target)
    return 0


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.#-]+", "_", text)[:120]
