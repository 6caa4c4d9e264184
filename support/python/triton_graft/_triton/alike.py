"""Compiles once what several compilations lower to alike, while the cache is shared.

Configurations that differ in `num_stages`, or in a constant that does not matter, often come to the
same IR. The first goes on from there, and leaves a note. The others copy its files.
"""

import contextlib
import copy
import functools
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import triton
from triton.compiler.compiler import make_backend
from triton.runtime.cache import get_cache_manager

from .._model import job as jobs
from .._model.snapshot import setting
from .._pipeline.schedule import Schedule
from . import disk_cache, identity

_NOTE = "alike.graft"
#: With one of these on, the user wants every stage to run, or changes what it gives.
_KNOBS = {
    "always_compile": "TRITON_ALWAYS_COMPILE",
    "override": "TRITON_KERNEL_OVERRIDE",
    "store_binary_only": "TRITON_STORE_BINARY_ONLY",
    "use_ir_loc": "USE_IR_LOC",
}


def _is_wanted(schedule: Schedule) -> bool:
    progress, knobs = schedule.progress, getattr(triton, "knobs", None)
    if not disk_cache.is_shared() or not progress.job.source or schedule.observers:
        return False
    if getattr(progress.options, "ir_override", None):
        return False
    if knobs:
        # The hook may replace a stage, and only Triton's own key tells one hook from another.
        if getattr(knobs.runtime, "add_stages_inspection_hook", None):
            return False
        return not any(getattr(knobs.compilation, name) for name in _KNOBS)
    return all(os.environ.get(name, "0") == "0" for name in _KNOBS.values())


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=vars))


class Tail:
    """The last stages of one compilation. `spent` names an option that has done its work."""

    def __init__(self, schedule: Schedule, stages: Sequence[str], spent: str = "") -> None:
        self._schedule, self._stages, self._spent = schedule, stages, spent
        #: Set while this compilation is the one that others wait for.
        self._entry: disk_cache.Entry | None = None
        self._turn = contextlib.ExitStack()
        self._before: dict[str, Any] = {}

    def _key(self, text: str) -> str:
        progress = self._schedule.progress
        options, source = copy.copy(progress.options), progress.job.source
        vars(options).update({self._spent: 0} if self._spent else {})
        unread = {"hash", self._spent}
        metadata = {name: value for name, value in self._before.items() if name not in unread}
        # An edit may look at the kernel's constants.
        is_edited = any(step.kind == "edit" for step in self._schedule.pending)
        kernel = source.hash() if is_edited else source.name
        compiler = identity.triton_build(), make_backend(progress.target).hash(), options.hash()
        return repr((compiler, sorted(progress.stock.skipped), metadata, kernel, text))

    def find(self, text: str, metadata: dict[str, Any]) -> dict[str, str | bytes]:
        """The output of each stage, or nothing if this compilation must run them."""
        if not _is_wanted(self._schedule):
            return {}
        job, self._before = self._schedule.progress.job, _as_json(metadata)
        entry = disk_cache.Entry(self._key(text))
        job.until_stored.enter_context(self._turn).enter_context(entry.locked())
        with contextlib.suppress(OSError, LookupError, TypeError):
            note, name = entry.read(_NOTE), job.source.name[:150]
            # If that kernel is gone, whoever compiles it again waits for this entry, or is us.
            with setting(jobs.running, None):
                group = get_cache_manager(note["hash"]).get_group(f"{name}.json")
            *texts, binary = (Path(group[f"{name}.{stage}"]) for stage in self._stages)
            outputs: list[str | bytes] = [
                *(each.read_text() for each in texts),
                binary.read_bytes(),
            ]
            metadata.update(note["metadata"])
            self._turn.close()
            return dict(zip(self._stages, outputs))
        self._entry = entry
        self._watch_spent_option()
        return {}

    def _watch_spent_option(self) -> None:
        """If a stage does read it, the output is this compilation's alone."""
        options, spent = self._schedule.progress.options, self._spent

        def read(watched: Any, name: str) -> Any:
            if name in (spent, "__dict__"):
                self._entry = None
                self._turn.close()
            return object.__getattribute__(watched, name)

        if spent:
            # Triton caches small things by the options, which would count as reading all.
            members = {"__getattribute__": read, "__hash__": object.__hash__}
            kind = type(options)
            watched = type(kind.__name__, (kind,), {**members, "__eq__": object.__eq__})
            object.__setattr__(options, "__class__", watched)
            self._turn.callback(object.__setattr__, options, "__class__", kind)

    def finish(self, metadata: dict[str, Any]) -> None:
        if self._entry:
            self._schedule.progress.job.confirm()
            after = _as_json(metadata).items()
            added = {name: it for name, it in after if self._before.get(name, ()) != it}
            self._entry.write(_NOTE, {"hash": metadata["hash"], "metadata": added})


def join_stages(schedule: Schedule, stages: dict[str, Any]) -> None:
    """For one of Triton's back ends, from the lowering to LLVM on."""
    if "llir" not in stages or not _is_wanted(schedule):
        return
    names = list(stages)[list(stages).index("llir") :]
    tail, found = Tail(schedule, names, "num_stages"), {}

    def run(name: str, stage: Callable[..., Any], module: Any, metadata: dict[str, Any]) -> Any:
        if name == names[0]:
            found.update(tail.find(str(module), metadata))
        if found:
            return found[name]
        output = stage(module, metadata)
        if name == names[-1]:
            tail.finish(metadata)
        return output

    for name in names:
        stages[name] = functools.partial(run, name, stages[name])
