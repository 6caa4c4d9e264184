"""Finds the pass at fault, in what a failing compiler printed."""

import re

from .fault import Fault
from .messages import without_particulars

_MESSAGES = (
    r"(?<!note): error: (?!Failures have been)(.+)",
    r"(\w+\.(?:cpp|h|inc)):\d+: .*(Assertion [`'].*' failed)",
    r"LLVM ERROR: (.+)",
    r"(UNREACHABLE executed) at \S*?(\w+\.(?:cpp|h))",
    r"ptxas\S* .*?(?:error|fatal) *: (?!Ptx assembly aborted)(.+)",
    r"^error: (?!Failures have been)(.+)",
)
_MAX_LINE = 2000


def stage_of(stack: str) -> str:
    """Or "". `stack` holds the names of the Python functions that were running."""
    stages = re.findall(r"\bmake_(ttir|ttgir|llir|ptx|cubin|amdgcn|hsaco)\b", stack)
    if stages:
        return "ptxas" if stages[-1] == "cubin" else f"the {stages[-1]} stage"
    return ""


def blame(output: str, stage: str, has_died: bool) -> Fault | None:
    # A test may have outlived an earlier failure.
    reports = re.split(r"(Pipeline failed while executing.*)", output)
    text = "".join(reports[-3:])
    text = "\n".join(line[:_MAX_LINE] for line in text.splitlines())
    found = [match for pattern in _MESSAGES if (match := re.search(pattern, text, re.M))]
    passes = re.search(r"Pipeline failed while executing \[(.*?)\]:", text)
    if not passes and not (stage and (found or has_died)):
        return None
    if passes:
        at_fault = re.findall(r"`([^`]+)`", passes[1])[-1:] or [passes[1]]
    else:
        at_fault = [stage]
    first = min(found, key=lambda match: match.start(), default=None)
    message = ": ".join(first.groups()) if first else "the compiler crashed, with no message"
    detail = message if "Assertion" in message else without_particulars(message)
    return Fault("crash", message, at_fault[0], f"{at_fault[0]} {detail}", sketches=(stage,))
