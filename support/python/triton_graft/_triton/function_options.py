"""Runs Triton's ttgir stage apart for the functions that have options of their own."""

import collections
import contextlib
import copy
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .._errors import GraftError
from .._model.steps import format_options
from .._pipeline.passes import run_in_host
from .._pipeline.schedule import Schedule
from . import modules, spelling

#: The host's pass that refuses a call which is left to run on the wrong number of warps.
CHECK_WARPS = "graft-check-warps"

_PRIVATE = re.compile(
    r'^\s*tt\.func private @("[^"\n]*"|[^\s(]+)\(.*\bnoinline = true', re.MULTILINE
)


def check_names(schedule: Schedule, module: Any, names: Iterable[str]) -> None:
    """Later, a function that is gone may just as well have been dead code."""
    choices = [name.strip('"') for name in _PRIVATE.findall(str(module))]
    for name in names:
        if name not in choices:
            extension = schedule.progress.function_options[name].extension
            schedule.refuse(
                extension,
                f"the extension {extension!r} sets options for {name!r}, which is no private "
                f"`noinline` function; the choices are: {', '.join(choices) or 'none'}",
            )


@contextlib.contextmanager
def _on_the_side(schedule: Schedule, options: Mapping[str, int]) -> Iterator[None]:
    """Runs a stage with other options, and leaves it still to come for the kernel itself."""
    progress = schedule.progress
    kept = schedule.pending, schedule.done, schedule.observers, progress.stock, progress.ir
    kept_options = {name: getattr(progress.options, name) for name in options}
    hidden = list(progress.stored.get("hidden", ()))
    schedule.done, schedule.observers = set(schedule.done), ()
    progress.stock = copy.deepcopy(progress.stock)
    vars(progress.options).update(options)
    try:
        yield
    finally:
        schedule.pending, schedule.done, schedule.observers, progress.stock, progress.ir = kept
        vars(progress.options).update(kept_options)
        if "hidden" in progress.stored:
            progress.stored["hidden"] = hidden


def set_apart(
    schedule: Schedule, module: Any, run_stage: Callable[[Any, dict[str, Any]], Any]
) -> tuple[Any, list[str]]:
    """Returns the module with such functions emptied, and copies in which they are TTGIR."""
    progress = schedule.progress
    groups = collections.defaultdict(list)
    for name, options in progress.function_options.items():
        if (changes := options.changes_to(progress.options)) and module.has_function(name):
            groups[changes].append(name)
    if not groups:
        return module, []
    text = modules.generic_text(module)

    def derive(host_pass: str, names: list[str]) -> Any:
        passes = [host_pass + format_options({"names": names})]
        reparse = functools.partial(modules.parse, context=module.context)
        derived = run_in_host(schedule, text, passes, [spelling.export_flag()], reparse)
        if derived is None:
            raise GraftError(f"the host cannot read the functions {', '.join(names)}")
        return derived

    emptied = derive("graft-empty-functions", [name for each in groups.values() for name in each])
    copies = []
    for changes, names in groups.items():
        isolated = derive("graft-isolate-functions", names)
        with _on_the_side(schedule, dict(changes)):
            metadata = {**progress.metadata, **dict(changes)}
            copies.append(modules.generic_text(run_stage(isolated, metadata)))
    return emptied, copies
