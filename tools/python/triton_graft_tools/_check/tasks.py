"""What `graft check` does in its workers."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import triton_graft

from .. import _installed
from .._portable import kernels, replay
from .._portable.trace import Record, Trace, digest
from .lanes import differing, grossly_differing
from .reference import CannotJudge, Reference, summarize
from .steering import steered

_REPEATS = 6


def _open(trace: str, launch: str, text: str | None = None) -> Reference:
    opened = Trace(trace)
    return Reference(opened, opened.read("launches", launch), text)


@contextlib.contextmanager
def _only_with(names: Sequence[str]) -> Iterator[None]:
    """Switches on those of these extensions that are installed, and afterwards off."""
    switched = []
    for name in names:
        if home := _installed.extensions().get(name):
            is_new = home not in sys.modules
            module = importlib.import_module(home)
            if extension := getattr(module, "extension", None):
                if is_new or not extension.enabled:
                    switched.append(extension)
                extension.enable()
    try:
        yield
    finally:
        for extension in switched:
            extension.disable()


def _meaning_of(kernel: Record) -> list[str]:
    """The extensions, among those it was recorded with, that a kernel's meaning depends on."""
    return [name for name in kernel["extensions"] if name != "split"]


def _judge(reference: Reference, actual: Sequence[Any]) -> Record:
    try:
        with _only_with(_meaning_of(reference.kernel)):
            return reference.judge(actual)
    except CannotJudge as reason:
        return {"verdict": "unjudged", "reason": str(reason)}


def _front_end_fault(reference: Reference, actual: Sequence[Any]) -> Record | None:
    """The CPU shares the GPU's front end, so a fault there shows only once errata cures it."""
    if "errata" in reference.kernel["extensions"] or "errata" not in _installed.extensions():
        return None
    cured = Reference(reference.trace, reference.launch)
    with _only_with([*_meaning_of(cured.kernel), "errata"]), contextlib.suppress(CannotJudge):
        changed = differing(cured.launch, cured.expected, reference.expected, zeros_alike=False)
        if not changed:
            return None
        # Where anything rounds, the sign of a zero is noise.
        if cured.traits["inexact"] or cured.traits["unmodelled"]:
            result = cured.judge(actual)
            return result if result["verdict"] == "wrong" else None
        values = [(x, x.values(cured.expected), x.values(actual), [0]) for x in changed]
        return summarize(values)
    return None


def judge_recording(trace: str, launch: str) -> Record:
    reference = _open(trace, launch)
    if any(each["after"] is None for each in reference.launch["buffers"]):
        reason = "its outputs were not recorded: the program ended, or the budget was spent"
        return {"verdict": "unjudged", "reason": reason}
    actual = [reference.trace.buffer(each["after"]) for each in reference.launch["buffers"]]
    result = _judge(reference, actual)
    if result["verdict"] == "right" and (fault := _front_end_fault(reference, actual)):
        return {**fault, "front_end": True}
    return result


@contextlib.contextmanager
def _variable(name: str, value: str | None) -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.update({name: value} if value else {})
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update(saved)


def build_for_gpu(reference: Reference, variant: Record, target: Record) -> Any:
    """`variant` may `skip` a pass, set `options`, use `extensions` and turn `ptxas_off`."""
    extensions = [*reference.kernel["extensions"], *variant.get("extensions", [])]
    with (
        _only_with(extensions),
        steered(skip=variant.get("skip", "")),
        _variable("DISABLE_PTXAS_OPT", "1" if variant.get("ptxas_off") else None),
    ):
        options = variant.get("options", {})
        return kernels.build(reference.trace, reference.kernel, target, reference.text, **options)


def run_on_gpu(reference: Reference, compiled: Any) -> list[Any]:
    with triton_graft.disabled("cpu"):
        memory = replay.DeviceMemory(reference.launch, reference.before)
        return replay.run(compiled, reference.launch, memory)


def repeat_on_gpu(trace: str, launch: str, target: Record) -> Record:
    """The `verdict` is "wrong" if repeats differ by more than the order of atomics explains."""
    reference = _open(trace, launch)
    compiled = build_for_gpu(reference, {}, target)
    if "tt.int_to_ptr" in compiled.asm.get("ttir", compiled.asm["ttgir"]):
        return {"verdict": "unjudged", "reason": "it may use memory that was not recorded"}
    first = run_on_gpu(reference, compiled)
    for _ in range(_REPEATS):
        again = run_on_gpu(reference, compiled)
        if not (changed := differing(reference.launch, first, again)):
            continue
        verdicts = [_judge(reference, each) for each in (first, again)]
        if all(each["verdict"] == "right" for each in verdicts):
            continue
        is_wrong = any(each["verdict"] == "wrong" for each in verdicts)
        if is_wrong or "tt.atomic" not in compiled.asm["ttgir"]:
            return summarize([(x, x.values(first), x.values(again), [0]) for x in changed])
    return {"verdict": "right"}


def try_variant(
    trace: str,
    launch: str,
    target: Record,
    variant: Record,
    unless: str = "",
    text: str | None = None,
) -> Record:
    """Judges the launch compiled another way, `unless` that gives this binary."""
    reference = _open(trace, launch, text)
    compiled = build_for_gpu(reference, variant, target)
    binary = digest(compiled.asm.get("cubin") or compiled.asm["hsaco"])
    passes = triton_graft.kernel_data(compiled, "tools").get("passes", [])
    if binary == unless:
        return {"verdict": "unchanged"}
    # A race may lose only now and then.
    for _ in range(3):
        result = _judge(reference, run_on_gpu(reference, compiled))
        if result["verdict"] != "right":
            break
    return {**result, "binary": binary, "passes": passes}


def judge_reduced(
    trace: str, launch: str, target: Record, text: str, cure: Record | None
) -> Record:
    """Gives `bounds` if this IR goes wrong, and `cure` still puts it right."""
    reference = _open(trace, launch, text)
    try:
        # An edit may have made an access stray, which must not reach the GPU.
        reference.require_valid_accesses()
        compiled = build_for_gpu(reference, {}, target)
        if reference.judge(run_on_gpu(reference, compiled))["verdict"] != "wrong":
            return {}
        bounds = reference.bounds
        if cure:
            cured = run_on_gpu(reference, build_for_gpu(reference, cure, target))
            if reference.judge(cured)["verdict"] != "right":
                return {}
    except CannotJudge:
        return {}
    return {"bounds": bounds}


def compare_with_variant(trace: str, launch: str, target: Record, variant: Record) -> Record:
    """Where the CPU cannot judge: "wrong" if this variant changes the result beyond rounding."""
    reference = _open(trace, launch)
    stock, other = (build_for_gpu(reference, each, target) for each in ({}, variant))
    is_opaque = any(op in stock.asm["ttgir"] for op in ("tt.atomic", "tt.int_to_ptr"))
    if is_opaque or stock.kernel == other.kernel:
        return {"verdict": "right"}
    actual, expected = run_on_gpu(reference, stock), run_on_gpu(reference, other)
    changed = grossly_differing(reference.launch, expected, actual)
    values = [(x, x.values(expected), x.values(actual), [0]) for x in changed]
    outcome = digest([digest(each) for each in expected])
    return {**summarize(values), "outcome": outcome} if changed else {"verdict": "right"}


def judge_change(trace: str, launch: str, old: str, new: str) -> Record:
    """Whether the results in two files differ by more than the kernel's own rounding."""
    reference = _open(trace, launch)
    before, after = (list(np.load(path).values()) for path in (old, new))
    verdicts = [_judge(reference, each)["verdict"] for each in (before, after)]
    if verdicts == ["right", "right"]:
        return {"verdict": "right"}
    # The reference has its own front end, so it may side with either Triton or with neither.
    find = differing if "right" in verdicts else grossly_differing
    changed = find(reference.launch, before, after)
    values = [(x, x.values(before), x.values(after), [0]) for x in changed]
    return summarize(values) if changed else {"verdict": "right"}
