"""Says why a kernel is compiled or tuned again, from what the earlier times depended on."""

import contextlib
import re
from collections.abc import Mapping

from triton_graft.cache import Entry
from triton_graft.workers import Order

from ._extension import extension, short_name

_KEPT, _SHOWN = 8, 4
_DIGEST = re.compile(r" ?\b[0-9a-f]{16}$")

Parts = Mapping[str, str]


def _change(name: str, before: str | None, now: str | None) -> str:
    old, new = (_DIGEST.sub("", "not given" if it is None else it) for it in (before, now))
    return f"{name} changed" if old == new else f"{name} is {new} and was {old}"


def _changes(before: Parts, now: Parts) -> list[str]:
    names = [name for name in {**now, **before} if before.get(name) != now.get(name)]
    # Another Triton or device has other default options, which are not the cause.
    if {"Triton", "the target"}.intersection(names):
        names = [name for name in names if not name.startswith("the option")]
    return [_change(name, before.get(name), now.get(name)) for name in names]


def note(deed: str, kernel: str, parts: Parts) -> str:
    """Records that a kernel is "compiled" or "tuned". Returns that in words, with the reason."""
    entry, file = Entry(f"history of {kernel}"), f"{deed}.graft"
    found = entry.read(file)
    earlier = [it for it in found if isinstance(it, dict)] if isinstance(found, list) else []
    with contextlib.suppress(OSError):
        entry.write(file, [parts, *(each for each in earlier if each != parts)][:_KEPT])
    if not earlier:
        return f"{short_name(kernel)} is {deed} for the first time in this cache"
    changes = min((_changes(each, parts) for each in earlier), key=len)
    more = [f"{len(changes) - _SHOWN} more changes"] * (len(changes) > _SHOWN)
    reason = "; ".join(changes[:_SHOWN] + more) or "the earlier result is gone, or cannot be used"
    return f"{short_name(kernel)} is {deed} again: {reason}"


def explain_compilation(order: Order) -> None:
    extension.remark(note("compiled", order.name, order.parts), *order.line)
