"""What `graft check` does in its workers.

A `verdict` is "right", "wrong", "invalid" with a `finding`, or "unjudged" with a `reason`.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._portable.trace import Record, Trace, digest
from . import device, front_end
from .judge import CannotJudge, InvalidLaunch
from .lanes import differing, grossly_differing, summarize_exactly
from .reference import Reference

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


@_giving_a_verdict
def judge_recording(trace: str, launch: str) -> Record:
    reference = _open(trace, launch)
    if any(each["after"] is None for each in reference.launch["buffers"]):
        reference.validate()
        reason = "its outputs were not recorded: it faulted, the program ended, or space ran out"
        return {**_unjudged(reason), "unfinished": True}
    actual = [reference.trace.buffer(each["after"]) for each in reference.launch["buffers"]]
    result = reference.judge(actual)
    if result["verdict"] == "right" and (fault := front_end.by_errata(reference, actual)):
        return {**fault, "front_end": {"workaround": "import triton_graft_errata"}}
    if (python := front_end.by_python(reference, actual))["verdict"] == "wrong":
        return {**python, "front_end": {"witness": "Python"}}
    return {**result, "python": python.get("reason", "")}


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
            return summarize_exactly(changed, first, again)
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
    return {**summarize_exactly(changed, expected, actual), "outcome": outcome}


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
        return summarize_exactly(changed, before, after)
    reasons = [each["reason"] for each in results if "reason" in each]
    return _unjudged(reasons[0] if reasons else "the CPU agrees with neither result")
