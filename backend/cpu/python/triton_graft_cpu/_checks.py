"""What checked mode looks for."""

import functools
from typing import Any, NamedTuple

import triton_graft

_USUAL = (
    "overwrites",
    "races",
    "threads",
    "masks",
    "hints",
    "division",
    "asserts",
    "wraps",
    "limits",
)
_OPTIONAL = ("nan",)
_YES = ("1", "true", "yes", "on")
_NO = ("", "0", "false", "no", "off")


@functools.cache
def chosen(setting: object) -> frozenset[str]:
    """The checks that a value of `cpu_check` or GRAFT_CPU_CHECK asks for. Empty if it is off."""
    words = "".join(str(setting).lower().split()).split(",")
    if not setting or (len(words) == 1 and words[0] in _NO):
        return frozenset()
    names = {"bounds", *_USUAL}
    for word in filter(None, words):
        name = word.removeprefix("-")
        if word in _YES or (word.isdigit() and int(word)):
            continue
        if name not in (*_USUAL, *_OPTIONAL, "all"):
            raise triton_graft.GraftError(
                f"checked mode has no check {word!r}: GRAFT_CPU_CHECK and cpu_check take 1, 0, or "
                f"names to add, or to drop with '-', from {', '.join(_USUAL + _OPTIONAL)} and all"
            )
        meant = {*_USUAL, *_OPTIONAL} if name == "all" else {name}
        names = names | meant if name == word else names - meant
    return frozenset(names)


class Settings(NamedTuple):
    """The CheckSettings of runtime/Checker.h."""

    site_count: int
    uses: list[int]
    overwrites: bool
    races: bool
    threads: bool


def settings_for(metadata: Any) -> Settings | None:
    if not (names := chosen(metadata.cpu_check)):
        return None
    return Settings(
        len(metadata.cpu_checks["sites"]),
        metadata.cpu_checks["uses"],
        overwrites="overwrites" in names,
        races="races" in names,
        # A library's tasks share a program, and the library orders them.
        threads="threads" in names and not metadata.cpu_calls,
    )
