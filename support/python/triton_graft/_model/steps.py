"""What an extension adds to a compilation, and where."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from .._errors import GraftError

POINTS = ("source", "ttir", "ttgir")
HOOK_POINTS = ("start", *POINTS)
TEXT_STAGES = ("llir", "ptx", "amdgcn")

#: One of Triton's passes, such as "ttir.combine" or "common.cse#2", or several to try in turn.
Anchor = str | Sequence[str]


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    extension: str
    kind: Literal["pass", "native", "hook", "edit", "rescuer"]
    name: str
    #: A point or text stage, or "before" or "after" if there are anchors.
    at: str
    anchors: tuple[str, ...] = ()
    options: Any = None
    function: Callable[..., Any] | None = None
    targets: tuple[str, ...] | None = None
    when: Callable[[Any], object] | None = None

    def __str__(self) -> str:
        return f"{self.extension}:{self.name}"

    def pass_argument(self, compilation: object) -> str:
        options = self.options(compilation) if callable(self.options) else self.options
        return self.name + format_options(options or {})


def _format_value(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(_format_value(name, item) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise GraftError(f"the option {name!r} must be a number, bool, string or list of them")
    text = str(value)
    if re.fullmatch(r"[\w./+-]+", text):
        return text
    # MLIR's option syntax has quotes, but no escapes.
    for quote in "\"'":
        if quote not in text:
            return quote + text + quote
    raise GraftError(f"the option {name!r} cannot hold both kinds of quotation mark")


def format_options(options: Mapping[str, Any]) -> str:
    parts = [
        f"{name.replace('_', '-')}={_format_value(name, value)}"
        for name, value in options.items()
        if value not in (None, [], ())
    ]
    return "{" + " ".join(parts) + "}" if parts else ""


def parse_anchors(anchor: Anchor) -> tuple[str, ...]:
    anchors = (anchor,) if isinstance(anchor, str) else tuple(anchor)
    if not anchors or not all(re.fullmatch(r"[\w.]+(#[1-9]\d*)?", each) for each in anchors):
        raise GraftError(f"{anchor!r} is no anchor; write 'ttir.combine' or 'common.cse#2'")
    return anchors


def check_choice(what: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise GraftError(f"{what} is {value!r}; the choices are: {', '.join(choices) or 'none'}")


def parse_place(
    at: str | None, before: Anchor | None, after: Anchor | None
) -> tuple[str, tuple[str, ...]]:
    if sum(place is not None for place in (at, before, after)) > 1:
        raise GraftError("give only one of `at`, `before` and `after`")
    if before is not None:
        return "before", parse_anchors(before)
    if after is not None:
        return "after", parse_anchors(after)
    check_choice("`at`", at or "ttir", POINTS)
    return at or "ttir", ()
