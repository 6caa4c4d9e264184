"""What a compiled kernel may read and write through each argument, by the SDK's analysis."""

import dataclasses
import functools
import os
import re
from typing import Any

from .._errors import GraftError
from .._model import registry
from .._model.parameters import leaves_of
from .._model.progress import stored_in
from .._pipeline.host import Run, host_command
from .._pipeline.passes import MATERIALIZE
from . import host_flags, modules

_ARGUMENT = re.compile(r"^arg\d+:(.*)$", re.MULTILINE)
#: How the front end's output names a dialect's op.
_PLACEHOLDER = "@graft_op_"


@dataclasses.dataclass(frozen=True)
class Accesses:
    """The names are those of parameters; the items of a tuple are `pair[0]` and so on."""

    read: frozenset[str]
    written: frozenset[str]
    #: The file and line of a write through an address that was loaded, or passed as an integer.
    written_elsewhere: tuple[str, int] | None = None
    #: Whether there was no IR to go by, so that there may be such a write all the same.
    is_guess: bool = False


@functools.lru_cache(maxsize=256)
def _analyse(text: str, plugins: tuple[str, ...]) -> tuple[list[str], tuple[str, int] | None]:
    passes = [MATERIALIZE] * bool(plugins) + ["graft-inline{force}", "graft-print-accesses"]
    command = [*host_command(plugins), f"-o={os.devnull}", *(f"--pass={it}" for it in passes)]
    generic = modules.generic_text(modules.parse(text, modules.new_context()))
    run = Run(command, generic, [""] * len(command), "the kernel").execute()
    places = ((each["file"], each["line"]) for each in run.messages)
    return _ARGUMENT.findall(run.output), next(places, None)


def _plainest_ir(kernel: Any) -> str | None:
    """A dialect's ops say more than the assembly and the stand-ins that they are lowered to."""
    source = kernel.asm.get("source", "")
    text = source if _PLACEHOLDER in source else kernel.asm.get("ttir") or kernel.asm.get("ttgir")
    return str(text) if text else None


def accesses(kernel: Any) -> Accesses:
    """What a compiled kernel may read and write through each argument.

    Where the cache has no IR, or it cannot be read, every argument is read and written.
    """
    leaves = leaves_of(kernel.src)
    names = [leaf.parameter.name for leaf in leaves]
    memory = frozenset(it.parameter.name for it in leaves if it.is_pointer or it.is_descriptor)
    unknown = Accesses(memory, memory, is_guess=True)
    if not (text := _plainest_ir(kernel)):
        return unknown
    definitions = [each.definition for each in list(registry.entries.values())]
    plugins = tuple(str(it.plugin) for it in definitions if it.plugin and _PLACEHOLDER in text)
    try:
        uses, elsewhere = _analyse(text, plugins)
    except GraftError:
        return unknown
    hidden = len(stored_in(kernel).get("hidden", ()))
    # Passes may add hidden arguments after the IR that is kept.
    totals = range(len(uses) - hidden, len(uses) + 1)
    counts = next(filter(None, (host_flags.argument_counts(leaves, it) for it in totals)), None)
    if not counts:
        return Accesses(memory, memory, elsewhere)
    found = {name: uses[sum(counts[:index])] for index, name in enumerate(names)}
    read, written = (frozenset(it for it in names if how in found[it]) for how in ("read", "writ"))
    return Accesses(read, written, elsewhere)
