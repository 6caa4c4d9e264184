"""Lets launches share a kernel if their facts differ only where its compilation never looked.

Which facts are read is known only afterwards, so a kernel's key has them all. A list in the cache
tells what each version was compiled for and what it read, and a compilation that agrees with one
takes that version's facts, and so its key. The list is only a hint: the kernel itself is checked.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import triton

from .._model import facts
from .._model.compilation import lacks_a_step
from .._model.facts import Facts
from .._model.job import Job
from .._model.progress import stored_in
from . import disk_cache, identity

_LIST = "versions.graft"

Codes = tuple[int, ...]
Options = Mapping[str, Any] | None


def _has_many(job: Job) -> bool:
    """The other facts seldom change between launches, and are not worth a file."""
    return any(bits & facts.DIVISIBILITY for bits in job.asked_bits)


def _agree(ours: Codes, theirs: Codes, read: Sequence[int]) -> bool:
    return not any((one ^ other) & bits for one, other, bits in zip(ours, theirs, read))


def _read_by(kernel: Any) -> list[int]:
    return list(stored_in(kernel).get("facts", {}).get("read", ()))


class _Versions:
    """Those of one kernel, which differ in nothing but their codes."""

    def __init__(self, job: Job, target: Any, options: Options) -> None:
        self._facts = job.facts
        target = target or triton.runtime.driver.active.get_current_target()
        compiler = identity.triton_build(), target, job.snapshot.key
        kernel = job.source.hash(), sorted(identity.of_options(options or {}).items())
        asked = job.asked_bits, job.facts.may_overlap
        self._entry = disk_cache.Entry(repr((_LIST, compiler, kernel, asked)))

    def _listed(self) -> dict[Codes, list[int]]:
        """The bits that each has read, oldest first."""
        try:
            rows = self._entry.read(_LIST) or ()
            return {tuple(map(int, codes)): list(map(int, read)) for codes, read in rows}
        except (TypeError, ValueError):
            return {}

    def find(self) -> Facts:
        ours = self._facts.codes
        for codes, read in self._listed().items():
            if len(codes) == len(ours) and _agree(ours, codes, read):
                return dataclasses.replace(self._facts, codes=codes)
        return self._facts

    def note(self, codes: Codes, kernel: Any) -> None:
        listed, read = self._listed(), _read_by(kernel)
        # A pass that has failed has not said what it reads.
        if listed.get(codes) != read and not lacks_a_step(kernel):
            with contextlib.suppress(OSError):
                self._entry.write(_LIST, list({**listed, codes: read}.items()))


def earlier_facts(job: Job, target: Any, options: Options) -> Facts:
    """Those of a version that should serve the job, or else its own."""
    return _Versions(job, target, options).find() if _has_many(job) else job.facts


def reuse(job: Job, target: Any, options: Options, compile: Callable[[], Any]) -> Any:
    """Calls `compile`, with the facts of an earlier version if that serves the job."""
    if not _has_many(job) or job.remedies:
        return compile()
    own, versions = job.facts, _Versions(job, target, options)
    if (earlier := versions.find()) != own:
        job.facts = earlier
        try:
            # An error counts only if it comes with the launch's own facts too.
            with contextlib.suppress(Exception):
                kernel = compile()
                versions.note(earlier.codes, kernel)
                if _agree(own.codes, earlier.codes, _read_by(kernel)):
                    return kernel
        finally:
            job.facts, job.failure = own, None
            job.until_stored.close()
    kernel = compile()
    versions.note(own.codes, kernel)
    return kernel


def in_memory(job: Job, kernel: Any) -> Any:
    """The same kernel as an earlier launch got it, so that the device loads it once. Or None."""
    request = job.request
    if job.has_missed or not request.prepares_launcher or not _has_many(job):
        return None
    for other in list((request.loaded() or {}).values()):
        if (
            type(other) is type(kernel)
            and (other.hash, other.src.constants) == (kernel.hash, kernel.src.constants)
            and vars(other).get("_graft_chosen_options") == request.chosen_options
        ):
            return other
    return None
