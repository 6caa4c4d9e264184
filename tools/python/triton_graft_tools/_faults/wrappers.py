"""Looks through the errors by which autotuners, Inductor and test frameworks report another."""

import ast
import contextlib
import re
from collections.abc import Sequence

from . import front_end, places, tracebacks
from .tracebacks import Link

_MAX_DEPTH = 8
#: The test expected another error, or none.
_MISMATCH = re.compile(r"Regex pattern|does not match|did not match|DID NOT WARN")
_ACTUAL = re.compile(r"""^\s*(?:Actual message|Input): (['"].*['"])$""", re.M)
_QUOTED = re.compile(
    r"^(?:\w+\.)*([A-Z]\w*(?:Error|Exception|Failure|Construct)|OutOfResources): ", re.M
)


def _concerns_triton(link: Link) -> bool:
    frames = places.telling(link.frames)
    is_inside = bool(frames and places.triton_module(frames[-1]))
    return is_inside or front_end.is_from(link) or "'triton" in link.headline


def _reports(outer: Link, inner: Link) -> bool:
    """Whether `outer` tells of `inner`, and did not just happen while that was being handled."""
    words = inner.message.strip()[:200]
    if outer.has_cause or _MISMATCH.search(outer.message):
        return True
    if front_end.is_from(outer):
        return f"\n{inner.type}(" in outer.message
    if (len(words) > 8 and words in outer.message) or f"{inner.type}: {words}" in outer.message:
        return True
    # A fallback that fails matters less than the reason that it was needed.
    return _concerns_triton(inner) and not _concerns_triton(outer)


def _quoted(link: Link, log: str) -> list[Link]:
    """The error that another process sent, or that a wrapper kept only as text."""
    if front_end.is_from(link):
        return []
    text = link.message
    if "non-zero exit status" in text and tracebacks.HEADING not in text:
        text = log
    if found := _ACTUAL.search(text):
        with contextlib.suppress(ValueError, SyntaxError):
            text = ast.literal_eval(found[1])
    if tracebacks.HEADING in text:
        return tracebacks.parse(text[text.index(tracebacks.HEADING) :].replace('\n"""', ""))
    if link.type == "AssertionError" and not front_end.EXCERPT.search(text):
        return []
    if found := _QUOTED.search(text):
        # After an empty line comes the wrapper's advice.
        rest = text[found.end() :]
        return [Link(found[1], "" if rest.startswith("\n\n") else rest, link.frames)]
    if found := front_end.EXCERPT.search(text):
        return [Link("CompilationError", text[found.start() :], link.frames)]
    return []


def unwrap(chain: Sequence[Link], log: str = "", depth: int = 0) -> list[Link]:
    """The chain as far as the exception that began it, which comes last."""
    kept = [chain[0]]
    for link in chain[1:]:
        if not _reports(kept[-1], link):
            break
        kept.append(link)
    inner = _quoted(kept[-1], log) if depth < _MAX_DEPTH else []
    if not inner:
        return kept
    inner = unwrap(inner, "", depth + 1)
    # A pool raises a copy of the error, with the whole chain as its cause.
    if any(map(front_end.is_from, inner)):
        kept = [link for link in kept if not front_end.is_from(link)]
    return kept + inner
