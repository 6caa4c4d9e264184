"""Judges launches of some kernels, one after another, and compiles them ahead for the CPU.

It is for a copy of the program, since it imports the CPU back end and switches extensions.
"""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import triton

import triton_graft
import triton_graft.cache
import triton_graft_cpu
from triton_graft import system, workers

from .._check.steering import only_with, without
from .._check.variants import OPTIMISERS
from .._portable.trace import Record
from .sample import Sample
from .subject import Subject

_MOST_HELPERS = 6
#: What one is taken to need.
_HELPER_BYTES = 600 << 20


class Station:
    """After `prepare`, it has the methods of that launch's `Sample`."""

    def __init__(self, folder: Path, subjects: Mapping[str, Subject]) -> None:
        """The subjects are by key, in the order in which they are likely to be launched."""
        self._subjects = subjects
        os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
        with triton_graft_cpu.active():
            self._target = triton.runtime.driver.active.get_current_target()
        #: They hold for the life of this process.
        self._settings = contextlib.ExitStack()
        if all(each.target.backend != self._target.backend for each in subjects.values()):
            # A kernel that asks what it is compiled for must get the answer that it had.
            self._settings.enter_context(triton_graft.disabled("cpu"))
        self._settings.enter_context(without([*OPTIMISERS, "tune"]))
        self._settings.enter_context(only_with(["errata"]))
        # Whoever needs a build that another has begun then waits for it.
        triton_graft.cache.share(triton_graft.Patch())
        self._start_helpers()

    def _start_helpers(self) -> None:
        # The first build is this process's own. Most results need the noisy one too.
        builds = [(key, with_noise) for key in self._subjects for with_noise in (False, True)][1:]
        room = system.usable_cpus() - 1, system.free_memory() // _HELPER_BYTES
        count = min(len(builds), _MOST_HELPERS, *room)
        with contextlib.suppress(workers.CopyFailed):
            for first in range(count):
                helper = self._settings.enter_context(
                    contextlib.closing(workers.Copy(lambda _: self))
                )
                helper.begin("build", builds[first::count])

    def build(self, builds: Sequence[tuple[str, bool]]) -> None:
        for key, with_noise in builds:
            with contextlib.suppress(Exception):  # The same will go wrong when it is needed.
                Sample(self._subjects[key], self._target).build(with_noise)

    def prepare(self, key: str, launch: Record) -> str:
        self._sample = Sample(self._subjects[key], self._target)
        return self._sample.prepare(launch)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_sample"), name)
