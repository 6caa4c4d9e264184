"""Compiles a kernel in other ways, each in a copy of the process, and finds the right ones."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import triton

import triton_graft.cache
from triton_graft import system, workers
from triton_graft_tools import judging
from triton_graft_tools.judging import Record, Subject

#: What one compilation is taken to need.
_BUILD_BYTES = 600 << 20


class Build(NamedTuple):
    variant: Record
    #: Triton's CompiledKernel, and how the cache knows it.
    kernel: Any
    reference: dict[str, str]


def _compile(subject: Subject, variants: Sequence[Record]) -> Iterator[Record]:
    """In order, while the next ones compile. One that fails gives its `failure`."""
    at_once = max(min(system.usable_cpus(), system.free_memory() // _BUILD_BYTES), 1)
    waiting = collections.deque(variants)
    running: collections.deque[workers.Copy] = collections.deque()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                running.append(workers.Copy(functools.partial(judging.builder, subject)))
                running[-1].begin("build", waiting.popleft())
            with contextlib.closing(running.popleft()) as copy:
                try:
                    result = copy.finish(workers.time_limit())
                except workers.CopyFailed as failure:
                    result = {"failure": str(failure).partition("\n")[0]}
            yield result
    finally:
        for copy in running:
            copy.close()


def _load(subject: Subject, variant: Record, compiled: Record) -> Build | str:
    """Or why it cannot run."""
    if "failure" in compiled:
        return str(compiled["failure"])
    if not (kernel := triton_graft.cache.load(compiled["reference"], subject.source)):
        return "it is not in Triton's cache"
    try:
        kernel[1, 1, 1]  # This loads it.
    except triton.runtime.OutOfResources as error:
        return str(error)
    return Build(variant, kernel, compiled["reference"])


def build(subject: Subject, variant: Record) -> Build | str:
    """Or why there is none."""
    (compiled,) = _compile(subject, [variant])
    return _load(subject, variant, compiled)


def _identity(kernel: Any) -> object:
    return kernel.kernel, kernel.packed_metadata


def search(subject: Subject, is_right: Callable[[Build], bool]) -> list[Build]:
    """The cures of the first round that has any, best first."""
    (plain,) = _compile(subject, [{}])
    outcomes = {_identity(subject.kernel): False}
    for variants in subject.variants(plain.get("passes", [])):
        cures = []
        for variant, compiled in zip(variants, _compile(subject, variants), strict=True):
            if isinstance(built := _load(subject, variant, compiled), Build):
                if (identity := _identity(built.kernel)) not in outcomes:
                    outcomes[identity] = is_right(built)
                cures += [built] * outcomes[identity]
        if cures:
            order = judging.best_first([each.variant for each in cures])
            return sorted(cures, key=lambda each: order.index(each.variant))
    return []
