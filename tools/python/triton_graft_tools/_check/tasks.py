"""What `graft check` does in its workers.

A `verdict` is "right", "wrong", "invalid" with a `finding`, or "unjudged" with a `reason`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _installed
from .._portable.trace import Record, Trace, digest
from . import device
from .lanes import Lanes, differing, grossly_differing
from .reference import CannotJudge, InvalidLaunch, Reference, summarize

_REPEATS = 6
_RIGHT = {"verdict": "right"}


def _open(trace: str, launch: str, text: str | None = None) -> Reference:
    opened = Trace(trace)
    return Reference(opened, opened.read("launches", launch), text)


def _unjudged(reason: str) -> Record:
    return {"verdict": "unjudged", "reason": reason}


def _giving_a_verdict(function: Callable[..., Record]) -> Callable[..., Record]:
    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Record:
        try:
            return function(*args, **kwargs)
        except InvalidLaunch as error:
            return {"verdict": "invalid", "finding": error.finding, "reason": str(error)}
        except CannotJudge as reason:
            return _unjudged(str(reason))

    return guarded


_judge = _giving_a_verdict(Reference.judge)


def _changes(changed: Sequence[Lanes], one: Sequence[Any], other: Sequence[Any]) -> Record:
    return summarize([(x, x.values(one), x.values(other), [0]) for x in changed])


def _front_end_fault(reference: Reference, actual: Sequence[Any]) -> Record | None:
    """The CPU shares the GPU's front end, so a fault there shows only once errata cures it."""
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
    return _changes(changed, cured.expected, actual)


@_giving_a_verdict
def judge_recording(trace: str, launch: str) -> Record:
    reference = _open(trace, launch)
    if any(each["after"] is None for each in reference.launch["buffers"]):
        reference.validate()
        reason = "its outputs were not recorded: it faulted, the program ended, or space ran out"
        return {**_unjudged(reason), "unfinished": True}
    actual = [reference.trace.buffer(each["after"]) for each in reference.launch["buffers"]]
    result = reference.judge(actual)
    if result["verdict"] == "right" and (fault := _front_end_fault(reference, actual)):
        return {**fault, "front_end": True}
    return result


@_giving_a_verdict
def repeat_on_gpu(trace: str, launch: str, target: Record) -> Record:
    """The `verdict` is "wrong" if repeats differ by more than the order of atomics explains."""
    reference = _open(trace, launch)
    compiled = device.build(reference, {}, target)
    first, outcome = device.run(reference, compiled), _RIGHT
    for _ in range(_REPEATS):
        again = device.run(reference, compiled)
        if not (changed := differing(reference.launch, first, again)):
            continue
        verdicts = [_judge(reference, each) for each in (first, again)]
        if not (doubts := [each for each in verdicts if each["verdict"] != "right"]):
            continue
        if any(x["verdict"] == "wrong" for x in doubts) or "tt.atomic" not in compiled.asm["ttgir"]:
            return _changes(changed, first, again)
        outcome = doubts[0]
    return outcome


@_giving_a_verdict
def try_variant(
    trace: str, launch: str, target: Record, variant: Record, unless: str = ""
) -> Record:
    """Judges the launch compiled another way, `unless` that gives this binary."""
    reference = _open(trace, launch)
    compiled = device.build(reference, variant, target)
    described = device.describe(compiled)
    if described["binary"] == unless:
        return {"verdict": "unchanged"}
    # A race may lose only now and then.
    for _ in range(3):
        result = _judge(reference, device.run(reference, compiled))
        if result["verdict"] != "right":
            break
    return {**result, **described}


@_giving_a_verdict
def judge_reduced(trace: str, launch: str, target: Record, text: str, variant: Record) -> Record:
    """Judges this IR in place of the kernel. A wrong result comes with its `bounds`."""
    reference = _open(trace, launch, text)
    # An edit may have made an access stray, which must not reach the GPU.
    reference.validate()
    result = reference.judge(device.run(reference, device.build(reference, variant, target)))
    return {**result, "bounds": reference.bounds}


@_giving_a_verdict
def compare_with_variant(trace: str, launch: str, target: Record, variant: Record) -> Record:
    """Where the CPU cannot judge: "wrong" if this variant changes the result beyond rounding."""
    reference = _open(trace, launch)
    stock, other = (device.build(reference, each, target) for each in ({}, variant))
    if "tt.atomic" in stock.asm["ttgir"] or stock.kernel == other.kernel:
        return {"verdict": "unchanged"}
    actual, expected = device.run(reference, stock), device.run(reference, other)
    if not (changed := grossly_differing(reference.launch, expected, actual)):
        return {"verdict": "unchanged"}
    outcome = digest([digest(each) for each in expected])
    return {**_changes(changed, expected, actual), "outcome": outcome}


def judge_change(trace: str, launch: str, old: str, new: str) -> Record:
    """Whether the results in two files differ by more than the kernel's own rounding."""
    reference = _open(trace, launch)
    before, after = (list(np.load(path).values()) for path in (old, new))
    if not (changed := differing(reference.launch, before, after)):
        return _RIGHT
    results = [_judge(reference, each) for each in (before, after)]
    verdicts = {each["verdict"] for each in results}
    if verdicts == {"right"}:
        return _RIGHT
    # The reference has its own front end, so it may side with either Triton or with neither.
    if verdicts != {"right", "wrong"}:
        changed = [] if "right" in verdicts else grossly_differing(reference.launch, before, after)
    if changed:
        return _changes(changed, before, after)
    reasons = [each["reason"] for each in results if "reason" in each]
    return _unjudged(reasons[0] if reasons else "the CPU agrees with neither result")
