"""What a compiled kernel may read and write through each argument, by the SDK's analysis."""

import dataclasses
import functools
import os
import re
from typing import Any

from .._errors import GraftError
from .._model import registry
from .._model.parameters import leaves_of
from .._pipeline.host import Run, host_command
from .._pipeline.passes import MATERIALIZE
from . import host_flags, launchers, modules

_ARGUMENT = re.compile(r"^arg\d+:(.*)$", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Accesses:
    """The names are those of parameters; the items of a tuple are `pair[0]` and so on."""

    read: frozenset[str]
    written: frozenset[str]
    #: The file and line of a write through an address that was loaded, or passed as an integer.
    written_elsewhere: tuple[str, int] | None = None


@functools.lru_cache(maxsize=256)
def _analyse(text: str, plugins: tuple[str, ...]) -> tuple[list[str], tuple[str, int] | None]:
    passes = [MATERIALIZE] * bool(plugins) + ["graft-inline{force}", "graft-print-accesses"]
    command = [*host_command(plugins), f"-o={os.devnull}", *(f"--pass={it}" for it in passes)]
    generic = modules.generic_text(modules.parse(text, modules.new_context()))
    run = Run(command, generic, [""] * len(command), "the kernel").execute()
    places = ((each["file"], each["line"]) for each in run.messages)
    return _ARGUMENT.findall(run.output), next(places, None)


def accesses(kernel: Any) -> Accesses:
    """What a compiled kernel may read and write through each argument.

    Where the cache has no IR, or it cannot be read, every argument is read and written.
    """
    leaves = leaves_of(kernel.src)
    names = [leaf.parameter.name for leaf in leaves]
    memory = frozenset(it.parameter.name for it in leaves if it.is_pointer or it.is_descriptor)
    unknown = Accesses(memory, memory)
    if not (text := kernel.asm.get("ttir") or kernel.asm.get("ttgir")):
        return unknown
    # A back end of our own keeps the front end's output, which has placeholders for dialects' ops.
    definitions = [each.definition for each in list(registry.entries.values())]
    plugins = tuple(str(it.plugin) for it in definitions if it.plugin and "@graft_op_" in text)
    try:
        uses, elsewhere = _analyse(text, plugins)
    except GraftError:
        return unknown
    hidden = len(launchers.stored(kernel).get("hidden", ()))
    # Passes may add hidden arguments after the IR that is kept.
    totals = range(len(uses) - hidden, len(uses) + 1)
    counts = next(filter(None, (host_flags.argument_counts(leaves, it) for it in totals)), None)
    if not counts:
        return dataclasses.replace(unknown, written_elsewhere=elsewhere)
    found = {name: uses[sum(counts[:index])] for index, name in enumerate(names)}
    read, written = (frozenset(it for it in names if how in found[it]) for how in ("read", "writ"))
    return Accesses(read, written, elsewhere)
