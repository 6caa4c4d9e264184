"""The report of `graft compare`, for a terminal and for an issue."""

import re
from collections.abc import Iterator

from .. import _cli
from .._portable.trace import Record

_MAX_TRACKED, _MAX_COMMAND = 30, 3000
_MAX_MESSAGE, _MAX_GAPS = 300, 8
_NEEDS_A_GPU = re.compile(r"NVIDIA driver|CUDA enabled|No (CUDA|HIP) GPUs|libcuda")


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


def _brief(message: str) -> str:
    return message if len(message) <= _MAX_MESSAGE else f"{message[:_MAX_MESSAGE]}..."


def _skipped(report: Record) -> int:
    return sum(each["count"] for each in report["skipped"])


def shortfall(report: Record) -> str:
    """Why finding nothing would not show that the bump is safe, or ""."""
    unit, compared = report["unit"], report["compared"]
    if not compared:
        return "nothing worked with the old Triton"
    if unit == "kernels" and report.get("ran_on") and not report["ran"]:
        return "no launch was run, so no result was compared"
    if unit == "tests":
        compared -= len(report["launched_nothing"] or ()) - report["only_compiled"]
    if not compared:
        return "none of the tests that were compared launched or compiled a kernel"
    left_out = report["failing_before"] + _skipped(report)
    if compared < left_out:
        return f"{left_out} {unit} failed or were skipped before, and only {compared} tried Triton"
    return ""


def _gaps(report: Record) -> Iterator[tuple[str, list[str], str]]:
    """What was not compared: a heading, names, and the reason that they share."""
    unit = report["unit"]
    doubts: dict[str, list[str]] = {}
    for each in report["unjudged"]:
        doubts.setdefault(each["reason"], []).append(each["name"])
    for heading, groups in (
        ("cannot judge", list(doubts.items())),
        ("failed before:", [(each["message"], each[unit]) for each in report["failed_before"]]),
        ("skipped before:", [(each["reason"], each[unit]) for each in report["skipped"]]),
    ):
        if len(groups) > _MAX_GAPS + 1:
            rest = [name for _, names in groups[_MAX_GAPS:] for name in names]
            groups = [*groups[:_MAX_GAPS], (f"{len(groups) - _MAX_GAPS} other reasons", rest)]
        for reason, names in groups:
            yield heading, names, _brief(reason)


def _notes(report: Record) -> Iterator[str]:
    yield from report["notes"]
    if report["lent"] and any(_NEEDS_A_GPU.search(x["message"]) for x in report["failed_before"]):
        yield (
            "tests that ask for CUDA tensors may run if you give pytest "
            "`-p triton_graft_cpu.pytest_plugin --graft-redirect-cuda`"
        )
    if report["shortfall"]:
        yield f"little was compared: {report['shortfall']}"


def _summary(report: Record) -> str:
    unit, causes = report["unit"][:-1], report["causes"]
    idle = len(report["launched_nothing"] or ())
    counts = {
        "launched nothing" if unit == "test" else "had no launch to run": idle,
        "failed before": report["failing_before"],
        "skipped before": _skipped(report),
        "not judged": len(report["unjudged"]),
    }
    return (
        f"{_cli.count(sum(each['count'] for each in causes), 'finding')} from "
        f"{_cli.count(len(causes), 'cause')}, in {_cli.count(report['compared'], unit)} that "
        "worked before" + "".join(f"; {number} {what}" for what, number in counts.items() if number)
    )


def _size(cause: Record, unit: str) -> str:
    return _cli.count(cause["count"], unit[:-1]) + (
        f", {cause['state']}" if "state" in cause else ""
    )


def terminal(report: Record) -> Iterator[str]:
    unit = report["unit"]
    for cause in report["causes"]:
        yield f"[{cause['id']}] {_size(cause, unit)}: {_brief(cause['message'])}"
        if cause["at_fault"]:
            yield f"  at fault: {cause['at_fault']}"
        yield f"  cure: {_cure(cause)}"
        yield from (f"  note: {_brief(each)}" for each in cause["notes"])
        members = _members(cause, unit)
        yield from (f"    {each}" for each in members[:3])
        if len(members) > 3:
            yield f"    and {len(members) - 3} more"
        yield f"  reproduce: {cause['reproducer']}"
    yield from (f"[{each['id']}] fixed: {each['message']}" for each in report["fixed"])
    yield from (f"{what} {_cli.some(names)}: {reason}" for what, names, reason in _gaps(report))
    yield from _notes(report)
    yield f"{report['old']} to {report['new']}: {_summary(report)}"


def _code(text: str) -> str:
    """Inline code that no text can break out of."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    line = _cli.harmless(" ".join(text.splitlines()))
    return f"{fence}{padding}{line}{padding}{fence}" if text.strip() else ""


def _listed(names: list[str], indent: str) -> Iterator[str]:
    yield from (f"{indent}- {_code(each)}" for each in names[:_MAX_TRACKED])
    if len(names) > _MAX_TRACKED:
        yield f"{indent}- and {len(names) - _MAX_TRACKED} more"


def _overview(report: Record) -> Iterator[str]:
    yield f"| Id | {report['unit'].capitalize()} | At fault | Cure |"
    yield "|---|---|---|---|"
    for cause in report["causes"]:
        is_vague = cause["at_fault"].startswith("a rule of") or not cause["at_fault"]
        at_fault = _code(_brief(cause["message" if is_vague else "at_fault"])).replace("|", "\\|")
        yield f"| {cause['id']} | {cause['count']} | {at_fault} | {_cure(cause)} |"
    yield ""


def markdown(report: Record) -> Iterator[str]:
    unit = report["unit"]
    minutes, seconds = divmod(round(report["seconds"]), 60)
    yield from (f"## From {_code(report['old'])} to {_code(report['new'])}", "")
    yield from (f"{_summary(report)}. It took {f'{minutes} min ' * bool(minutes)}{seconds} s.", "")
    for note in _notes(report):
        said, separator, quoted = note.partition(": ")
        yield from (f"{said[0].upper()}{said[1:]}{separator}{_code(quoted)}.", "")
    yield from _overview(report) if report["causes"] else ()
    for cause in report["causes"]:
        yield f"- [ ] **{cause['id']}** ({_size(cause, unit)}): {_code(_brief(cause['message']))}"
        if cause["at_fault"]:
            yield f"  - At fault: {_code(cause['at_fault'])}"
        yield f"  - Cure: {_cure(cause)}"
        yield from (f"  - Note: {_code(_brief(each))}" for each in cause["notes"])
        yield f"  - Reproduce: {_code(cause['reproducer'])}"
        if cause["count"] > 1 and 0 < len(cause.get("rerun", "")) < _MAX_COMMAND:
            yield f"  - Run all: {_code(cause['rerun'])}"
        yield f"  - {unit.capitalize()}:"
        yield from _listed(_members(cause, unit), "    ")
    for cause in report["fixed"]:
        yield f"- [x] **{_code(cause['id'])}** (fixed): {_code(cause['message'])}"
    for heading, names, reason in _gaps(report):
        heading = "[ ] Not judged:" if heading == "cannot judge" else heading.capitalize()
        yield f"- {heading} {_cli.count(len(names), unit[:-1])}: {_code(reason)}"
        yield from _listed(list(dict.fromkeys(names)), "  ")
