"""Tells whose code a frame is: Triton's, a test's, a helper's or a library's."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from .messages import named_apis
from .tracebacks import Frame

_TRITON = re.compile(
    r"(?:^|/)triton/((?:language|compiler|runtime|backends|tools|experimental|profiler)/.*"
    r"|testing|knobs|_utils|errors)\.py$"
)
#: Code that only passes a call or a verdict on.
_BYSTANDER = re.compile(
    r"(^|/)(_pytest|pluggy|unittest|importlib|concurrent|triton_graft(_tools)?|graft_portable)/"
    r"|(?<!-packages)/lib/python[\d.]+/(?!\S*-packages/)|^<"
)
_CHECKER = re.compile(r"(?i)assert|check|close|compare|verify|equal")


def triton_module(frame: Frame) -> str:
    """Or "", for a file that is not Triton's."""
    found = _TRITON.search(frame.file)
    return f"triton.{found[1].replace('/', '.')}".removesuffix(".__init__") if found else ""


def short_name(full_name: str) -> str:
    """As kernels spell it."""
    name = re.sub(r"^triton\.language\.((core|standard|math|random)\.)?", "tl.", full_name)
    name = "tl.cast" if name == "tl.to" else name
    return re.sub(r"^triton\.experimental\.gluon\.language\.(_\w+\.)?", "gl.", name)


def telling(frames: Sequence[Frame]) -> list[Frame]:
    return [each for each in frames if not _BYSTANDER.search(each.file)]


def is_test(frame: Frame) -> bool:
    name = PurePath(frame.file).stem
    return frame.function.startswith("test") or name.startswith("test") or name.endswith("_test")


def is_checker(frame: Frame) -> bool:
    return bool("/testing" in frame.file or _CHECKER.search(frame.function))


def label(frame: Frame) -> str:
    if module := triton_module(frame):
        return short_name(f"{module}.{frame.function}")
    # Inductor names its files at random.
    file = re.sub(r"^\w{50,}", "(generated)", PurePath(frame.file).name)
    return f"{file}:{frame.function}"


def full_label(frame: Frame) -> str:
    return label(
        frame._replace(function=frame.qualified.replace(".<locals>", "") or frame.function)
    )


def rule_at(frame: Frame, message: str) -> tuple[str, ...]:
    """A tie between the failures that one statement raises, if it has the message in it."""
    is_worded = re.match(r"""(raise|assert)\b.*(["'(\\]$|["'].*\w \w)""", frame.code)
    return (f"{frame.file}:{frame.line} {named_apis(message)}",) if is_worded else ()
