"""Finds faults of Triton's front end, which the CPU back end shares with every GPU."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from triton_graft import workers

from .. import _installed
from .._portable import kernels, replay
from .._portable.trace import Record
from .judge import CannotJudge
from .lanes import differing, summarize_exactly
from .reference import Reference
from .steering import only_with

#: Python is slow, so it runs only launches that are smaller than these.
_MOST_PROGRAMS, _MOST_BYTES, _MOST_OPERATIONS = 1024, 16 << 20, 30_000
_SECONDS = 20


def by_errata(reference: Reference, actual: Sequence[Any]) -> Record | None:
    """How the result is wrong, if `errata` knows the fault."""
    if "errata" in reference.kernel["extensions"] or "errata" not in _installed.extensions():
        return None
    cured = Reference(reference.trace, reference.launch, also_with=["errata"])
    if cured.binary == reference.binary:
        return None
    changed = differing(cured.launch, cured.expected, reference.expected, zeros_alike=False)
    if not changed:
        return None
    # Where anything rounds, the sign of a zero is noise.
    if cured.traits["inexact"] or cured.traits["unmodelled"]:
        result = cured.judge(actual)
        return result if result["verdict"] == "wrong" else None
    return summarize_exactly(changed, cured.expected, actual)


class _Python:
    """For a copy of the worker, since the interpreter patches Triton."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference

    def run(self) -> list[Any] | str:
        from .._portable import interpreting

        reference = self._reference
        memory = replay.HostMemory(reference.launch, reference.before)
        with only_with(reference.kernel["extensions"]):
            source = kernels.source_of(reference.trace, reference.kernel)
        try:
            interpreting.run(source, reference.launch["grid"], memory.arguments, _MOST_OPERATIONS)
        except interpreting.Untrusted as reason:
            return str(reason)
        return memory.contents()


def _run_as_python(reference: Reference) -> list[Any]:
    is_small = sum(map(len, reference.before)) <= _MOST_BYTES
    if not is_small or math.prod(reference.launch["grid"]) > _MOST_PROGRAMS:
        raise CannotJudge("it is too large")
    if "compat" in reference.kernel["extensions"]:
        raise CannotJudge("it may mean what another release did")
    try:
        with contextlib.closing(workers.Copy(lambda _: _Python(reference))) as copy:
            copy.begin("run")
            result = copy.finish(_SECONDS)
    except workers.CopyFailed as failure:
        result = str(failure)
    if isinstance(result, str):
        raise CannotJudge(result)
    return list(result)


def by_python(reference: Reference, actual: Sequence[Any]) -> Record:
    """Runs the kernel's source as Python. The `verdict` is "right", "wrong" or "unjudged"."""
    try:
        python = _run_as_python(reference)
        if (result := reference.compare(python))["verdict"] == "right":
            return result
        if result["is_marginal"]:
            raise CannotJudge("NumPy rounds in its own way")
        if "errata" in reference.kernel["extensions"]:
            # Python has Triton's own library and arithmetic, faults and all.
            stock = Reference(reference.trace, reference.launch, without=["errata"])
            if stock.compare(python)["verdict"] == "right":
                raise CannotJudge("errata has changed its meaning")
    except CannotJudge as reason:
        return {"verdict": "unjudged", "reason": str(reason)}
    # Of the lanes in which Python and the CPU part, those in which the recording is not Python's.
    lanes = reference.wrong_lanes
    for each in lanes:
        each.indices = each.indices[each.bits(python) != each.bits(actual)]
    if lanes := [each for each in lanes if len(each.indices)]:
        return summarize_exactly(lanes, python, actual)
    return {"verdict": "unjudged", "reason": "the CPU alone differs"}
