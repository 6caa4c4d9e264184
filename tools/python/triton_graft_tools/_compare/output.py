"""The report of `graft compare`, for a terminal and for an issue."""

import re
from collections.abc import Iterator

from .. import _cli
from .._portable.trace import Record

_MAX_TRACKED, _MAX_COMMAND = 30, 3000


def _members(cause: Record, unit: str) -> list[str]:
    if unit == "tests":
        return list(cause["tests"])
    return [
        f"{_cli.headline(each)} on {each['target']}" + f": {each['detail']}" * bool(each["detail"])
        for each in cause["kernels"]
    ]


def _cure(cause: Record) -> str:
    helping = [
        f"{name} ({each['cured']} of {each['tried']} tried)"
        for name, each in cause["cures"].items()
        if each["cured"]
    ]
    return ", ".join(helping) or ("none" if cause["cures"] else "not tried")


def _unjudged(report: Record) -> Iterator[tuple[str, str]]:
    """Names, and the reason that they share."""
    by_reason: dict[str, list[str]] = {}
    for each in report["unjudged"]:
        by_reason.setdefault(each["reason"], []).append(each["name"])
    return ((_cli.some(names), reason) for reason, names in by_reason.items())


def _summary(report: Record) -> str:
    unit, causes = report["unit"][:-1], report["causes"]
    unjudged = f"; {len(report['unjudged'])} not judged" if report["unjudged"] else ""
    before = f"; {report['failing_before']} failed before" if report["failing_before"] else ""
    return (
        f"{_cli.count(sum(each['count'] for each in causes), 'finding')} from "
        f"{_cli.count(len(causes), 'cause')}, in {_cli.count(report['compared'], unit)} that "
        f"worked before{before}{unjudged}"
    )


def terminal(report: Record) -> Iterator[str]:
    unit = report["unit"]
    for cause in report["causes"]:
        state = f", {cause['state']}" if "state" in cause else ""
        yield f"[{cause['id']}] {_cli.count(cause['count'], unit[:-1])}{state}: {cause['message']}"
        if cause["at_fault"]:
            yield f"  at fault: {cause['at_fault']}"
        yield f"  cure: {_cure(cause)}"
        members = _members(cause, unit)
        yield from (f"    {each}" for each in members[:3])
        if len(members) > 3:
            yield f"    and {len(members) - 3} more"
        yield f"  reproduce: {cause['reproducer']}"
    yield from (f"[{each['id']}] fixed: {each['message']}" for each in report["fixed"])
    yield from (f"cannot judge {names}: {reason}" for names, reason in _unjudged(report))
    yield f"{report['old']} to {report['new']}: {_summary(report)}"


def _code(text: str) -> str:
    """Inline code that no text can break out of."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}" if text.strip() else ""


def markdown(report: Record) -> Iterator[str]:
    unit = report["unit"]
    yield from (f"## From {_code(report['old'])} to {_code(report['new'])}", "")
    yield from (f"{_summary(report)}.", "")
    for cause in report["causes"]:
        state = f", {cause['state']}" if "state" in cause else ""
        count = _cli.count(cause["count"], unit[:-1])
        yield f"- [ ] **{cause['id']}** ({count}{state}): {_code(cause['message'])}"
        if cause["at_fault"]:
            yield f"  - At fault: {_code(cause['at_fault'])}"
        yield f"  - Cure: {_cure(cause)}"
        yield f"  - Reproduce: {_code(cause['reproducer'])}"
        if cause["count"] > 1 and 0 < len(cause.get("rerun", "")) < _MAX_COMMAND:
            yield f"  - Run all: {_code(cause['rerun'])}"
        members = _members(cause, unit)
        yield f"  - {unit.capitalize()}:"
        yield from (f"    - {_code(each)}" for each in members[:_MAX_TRACKED])
        if len(members) > _MAX_TRACKED:
            yield f"    - and {len(members) - _MAX_TRACKED} more"
    for cause in report["fixed"]:
        yield f"- [x] **{_code(cause['id'])}** (fixed): {_code(cause['message'])}"
    for names, reason in _unjudged(report):
        yield f"- [ ] Not judged: {_code(names)}: {_code(reason)}"
