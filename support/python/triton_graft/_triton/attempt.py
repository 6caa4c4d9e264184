"""Starts one attempt at a compilation, on any back end."""

import functools
import json
from collections.abc import Callable
from typing import Any

from .._model import diagnostics, registry
from .._model import job as jobs
from .._model.job import Job, Request
from .._model.progress import Progress
from .._pipeline.host import kernel_line
from .._pipeline.passes import MATERIALIZE, Pass
from .._pipeline.schedule import Schedule
from .frontend import notes
from .orders import first_line


def start(target: Any, options: Any, is_gluon: bool = False) -> Schedule:
    """For when Triton asks a back end for its stages, which is before the front end runs."""
    # There is no job if a tool calls a back end's stages itself.
    job = jobs.running.get() or Job(Request(registry.current()))
    job.has_missed = True
    schedule = Schedule(Progress(job, target, options, is_gluon))
    if job.source:
        schedule.progress.kernel = job.source.name
        schedule.progress.line = first_line(job.source.fn)
        schedule.run_hooks("start")
    return schedule


def receive(schedule: Schedule, module: Any, metadata: dict[str, Any]) -> list[Pass]:
    """Takes the first module. Returns the passes that must run on it before any other."""
    progress, job = schedule.progress, schedule.progress.job
    metadata.update(progress.metadata)  # What the hooks at "start" have left.
    progress.kernel, progress.metadata = module.get_entry_func_name(), metadata
    progress.flagged = {name for name in schedule.extensions if notes.is_flagged(module, name)}
    # Now, since printing a module that has been lowered to LLVM can crash.
    if schedule.pending:
        progress.line = kernel_line(str(module))
    for name, data in notes.data_of(module).items():
        try:
            json.dumps(data)
        except (TypeError, ValueError) as error:
            schedule.refuse(name, f"a builtin has left {name} data that is not JSON: {error}")
        diagnostics.stored_data(metadata, name).update(data)
    if job.failed:
        progress.stored["failed"] = sorted(set(job.failed))
    schedule.reach("input", module)
    return [MATERIALIZE] * notes.has_placeholders(module)


def _confirmed(job: Job, stage: Callable[..., Any], *args: Any) -> Any:
    result = stage(*args)
    job.confirm()
    return result


def confirm_stages(stages: dict[str, Any]) -> None:
    """Triton writes each stage's output into the cache as it comes, so each is confirmed first."""
    if job := jobs.running.get():
        for name, stage in stages.items():
            stages[name] = functools.partial(_confirmed, job, stage)
