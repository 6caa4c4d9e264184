"""Words what checked mode finds, as warnings and exceptions."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import triton_graft

from . import _tensors
from ._errors import (
    DeviceAssertionError,
    KernelError,
    NonFiniteError,
    OffsetWrapWarning,
    OutOfBoundsError,
    RaceError,
    RaceWarning,
    UndefinedValueError,
    UndefinedValueWarning,
)
from ._findings import Finding, Site, name_of_access, unravel
from ._position import Position
from ._shown import is_shown, warn_once
from ._threads import Clash, Layouts

# From lib/Check/Shadows.h and runtime/KernelABI.h.
_SOURCES = 1 << 13
_ANCHOR, _COMPUTED = -(1 << 60), -2

_INDUCTORS = re.compile(r"triton_($|[a-z]{3}_fused|(poi|red|per|spl|tem|for)_\d)")

_CAUSES = {
    "load": "a masked-off lane of the load at {}, which has no `other`,",
    "atomic": "a masked-off lane of the atomic at {}",
    "division": "the result of an integer division by zero at {}",
}


def _place(at: Sequence[Sequence[Any]]) -> str:
    return ", called from ".join(f"{file}:{line}" for file, line, _ in at) or "an unknown line"


def _in_lane(site: Site, lane: int) -> str:
    coordinates = site.coordinates(lane)
    return f"lane {coordinates[0] if len(coordinates) == 1 else coordinates}" if site.shape else ""


def _is_widened() -> bool:
    widen = sys.modules.get("triton_graft_widen")
    return bool(widen and widen.extension.enabled)


class Reporter:
    """Reports on the launches of one kernel."""

    def __init__(
        self, metadata: Any, get_source: Callable[[], Any], slot_names: Sequence[str]
    ) -> None:
        self.kernel: str = metadata.name
        self.slot_names = slot_names
        # The last stands for the calls of a library.
        self.sites = [*map(Site, metadata.cpu_checks["sites"]), Site({})]
        self.sources: list[dict[str, Any]] = metadata.cpu_checks["sources"]
        self.layouts = Layouts(get_source, metadata, self.sites)

    def report(self, found: list[Any], grid: Sequence[int], tensors: dict[int, Any]) -> None:
        findings = [Finding(*each) for each in found]
        launch = _Launch(self, findings, grid, tensors)
        # A launch that was stopped is reported for what stopped it.
        is_stopped = launch.is_fatal(findings[-1])
        for finding in findings:
            if not finding.needs_layouts:
                launch.report(finding)
        if not is_stopped:
            launch.report_meetings()


class _Launch:
    def __init__(
        self,
        reporter: Reporter,
        findings: Sequence[Finding],
        grid: Sequence[int],
        tensors: dict[int, Any],
    ) -> None:
        self._reporter, self._sites = reporter, reporter.sites
        self._findings, self._grid, self._tensors = findings, grid, tensors

    def is_fatal(self, finding: Finding) -> bool:
        least = self._sites[finding.site].fields.get("fatal", sys.maxsize)
        return finding.kind in ("bounds", "race") or finding.code >= least

    def report(self, finding: Finding) -> None:
        kind = self._sites[finding.site].fields["kind"] if finding.kind == "check" else finding.kind
        getattr(self, f"_report_{kind}")(finding)

    def _word(self, finding: Finding, headline: str, *notes: str) -> str:
        position = Position.parse(finding.position)
        file, number = position.lines[0]
        lane = _in_lane(self._sites[finding.site], finding.lane)
        lines = [
            f"{file}:{number}: in {self._reporter.kernel}, program {position.program}: {headline}",
            *([f"in {lane}"] if lane else []),
            *position.surroundings(),
        ]
        return "\n  ".join(["\n    ".join(lines), *filter(None, notes)])

    def _raise(self, error: type[KernelError], finding: Finding, *text: str) -> NoReturn:
        frames = Position.parse(finding.position).traceback(self._reporter.kernel, None)
        raise error(self._word(finding, *text)).with_traceback(frames)

    def _name(self, slot: int) -> str:
        return f"argument '{self._reporter.slot_names[slot]}'"

    def _locate(self, finding: Finding) -> str:
        """Where in its tensor an access fell. The finding's value is its origin."""
        origin, address = finding.value, finding.address
        tensor, name = self._tensors.get(origin), self._name(origin) if origin >= 0 else ""
        if origin < _COMPUTED and (found := _tensors.find(origin - _ANCHOR, (0, 0), set())):
            tensor, name = found[1], "the tensor whose address was loaded"
        if not (geometry := _tensors.geometry_of(tensor)):
            return f"address {address:#x}" + f" through {name}" * bool(name)
        size, shape, strides = geometry[0], geometry[1::2], geometry[2::2]
        distance = (address - _tensors.start_of(_tensors.unwrap(tensor)) + 2**63) % 2**64 - 2**63
        return (
            f"offset {distance // size} of {name} "
            f"(shape {shape}, strides {tuple(stride // size for stride in strides)})"
        )

    def _report_bounds(self, finding: Finding) -> NoReturn:
        place = self._locate(finding)
        if finding.value < 0 and place.startswith("address"):
            place += ", which is in none of the tensors passed in"
        geometry = _tensors.geometry_of(self._tensors.get(finding.value))
        reach = sum((n - 1) * abs(step) for n, step in zip(geometry[1::2], geometry[2::2]))
        has_wrapped = geometry and reach >= 2**31 * geometry[0] and " -" in place[:8]
        self._raise(
            OutOfBoundsError,
            finding,
            f"out-of-bounds {name_of_access(finding.code)} at {place}",
            "The offset has wrapped around in 32 bits. The extension `widen` cures that."
            if has_wrapped
            else "",
        )

    def _describe_rival(self, finding: Finding, whose: str) -> str:
        rival = self._sites[finding.rival_site]
        if not rival.access:
            return ""
        lane = _in_lane(rival, finding.rival_lane)
        return f"The {rival.access} of {whose} is at {_place(rival.at)}{lane and ', in ' + lane}."

    def _report_race(self, finding: Finding) -> NoReturn:
        rival = unravel(finding.rival_program, self._grid[::-1])[::-1]
        ours, place = name_of_access(finding.code), self._locate(finding)
        # A library's call is a store, unless this is one that meets its load.
        theirs = self._sites[finding.rival_site].access or "store"
        if ours == theirs:
            text = f"programs {rival} and {finding.position[0]} write different values to {place}"
            text += " without atomics"
        else:
            text = f"nothing orders this {ours} at {place} after the {theirs} of program {rival}"
        rivals_line = self._describe_rival(finding, f"program {rival}")
        hint = "If each program is to have a part of its own, a mask may be missing or too wide."
        self._raise(RaceError, finding, f"race: {text}", rivals_line, hint * (ours == theirs))

    def _describe_clash(self, meeting: Finding, clash: Clash) -> tuple[str, ...]:
        ours, theirs = self._sites[meeting.site], self._sites[meeting.rival_site]
        if meeting.kind == "handover":
            rival = unravel(meeting.rival_program, self._grid[::-1])[::-1]
            return (
                f"race between threads: on {clash.target}, program {rival} may release before its "
                f"thread {clash.earlier} has made the {theirs.access} that this {ours.access} at "
                f"{self._locate(meeting)} waits for",
                self._describe_rival(meeting, f"program {rival}"),
                "Put `tl.debug_barrier()` between that and the atomic that releases.",
            )
        headline = (
            f"race between threads: on {clash.target}, thread {clash.later} makes this "
            f"{ours.access} at {self._locate(meeting)}, and no barrier orders it after the "
            f"{theirs.access} of thread {clash.earlier}"
        )
        if meeting.is_within_one_store:
            lanes = _in_lane(ours, meeting.rival_lane), _in_lane(ours, meeting.lane)
            return (
                f"race between threads: on {clash.target}, thread {clash.earlier} in {lanes[0]} "
                f"and thread {clash.later} in {lanes[1]} store different values at "
                f"{self._locate(meeting)}",
            )
        cure = "Put `tl.debug_barrier()` between the two."
        if clash.in_one_warp:
            cure += " The threads are in one warp, which usually runs in step, but need not."
        return headline, self._describe_rival(meeting, f"thread {clash.earlier}"), cure

    def report_meetings(self) -> None:
        clashes = []
        arguments = {self._reporter.slot_names[slot]: each for slot, each in self._tensors.items()}
        for meeting in (each for each in self._findings if each.needs_layouts):
            try:
                clash = self._reporter.layouts.find_clash(meeting, arguments)
            except Exception as error:  # Triton has no one class for a failed compilation.
                reason = str(error).strip().rpartition("\n")[2]
                text = f"races between threads cannot be judged without a GPU's layouts: {reason}"
                self._warn(triton_graft.GraftWarning, meeting, text)
                continue
            if clash and not clash.in_one_warp:
                self._raise(RaceError, meeting, *self._describe_clash(meeting, clash))
            if clash:
                clashes.append((meeting, clash))
        for meeting, clash in clashes:
            self._warn(RaceWarning, meeting, *self._describe_clash(meeting, clash))

    def _warn(self, category: type[Warning], finding: Finding, *text: str) -> None:
        warn_once(category, self._sites[finding.site].line, lambda: self._word(finding, *text))

    def _report_assert(self, finding: Finding) -> NoReturn:
        message = self._sites[finding.site].fields["message"]
        self._raise(DeviceAssertionError, finding, f"device assertion failed: {message}")

    def _report_assume(self, finding: Finding) -> NoReturn:
        self._raise(UndefinedValueError, finding, "the condition of `tl.assume` is false")

    def _report_dropped_hint(self, finding: Finding) -> None:
        claim = self._sites[finding.site].fields["claim"]
        note = "Triton ignores a hint on an argument or a loop's counter, so it does no harm yet."
        self._warn(UndefinedValueWarning, finding, f"`tl.multiple_of(..., {claim})` is false", note)

    def _report_source(self, finding: Finding) -> None:
        """A false hint or a division by zero is no fault until its result is used."""

    def _describe_source(self, finding: Finding, source: dict[str, Any]) -> str:
        for note in self._findings:
            site = self._sites[note.site]
            if site.fields.get("kind") == "source" and (note.code - finding.code) % _SOURCES == 0:
                place = ", ".join(
                    filter(None, (f"program {note.position[0]}", _in_lane(site, note.lane)))
                )
                if source["kind"] == "division":
                    return f"The divisor is zero in {place}."
                value = f"{note.value:#x}" if note.value > 2**40 else note.value
                return f"The hint is false in {place}, where the value is {value}."
        return ""

    def _report_undefined(self, finding: Finding) -> None:
        source = self._reporter.sources[finding.code % _SOURCES - 1]
        if cause := _CAUSES.get(source["kind"]):
            cause = cause.format(_place(source["at"]))
        else:
            claim = source["claim"][0] if len(source["claim"]) == 1 else source["claim"]
            cause = (
                f"a value from {_place(source['at'])}, for which `tl.{source['kind']}(..., "
                f"{claim})` is false,"
            )
        headline = f"{cause} reaches {self._sites[finding.site].fields['sink']}"
        if self.is_fatal(finding):
            self._raise(
                UndefinedValueError, finding, headline, self._describe_source(finding, source)
            )
        file, line, _ = source["at"][0] if source["at"] else ("unknown", 0, 0)
        note = (
            "This is right only if the lane is zero. It is on today's GPUs, but Triton leaves it "
            "undefined; pass `other=0` to the load."
        )
        warn_once(UndefinedValueWarning, (file, line), lambda: self._word(finding, headline, note))

    def _report_nan(self, finding: Finding) -> NoReturn:
        source = self._reporter.sources[_SOURCES - finding.code - 1]
        stored = ("an integer made from it", "an infinity", "a NaN")[finding.value]
        self._raise(
            NonFiniteError,
            finding,
            f"`{source['kind']}` at {_place(source['at'])} is the first to make a NaN or an "
            f"infinity, and {stored} is stored",
        )

    def _report_wrap(self, finding: Finding) -> None:
        fields, stride = self._sites[finding.site].fields, finding.value
        if is_shown(OffsetWrapWarning, self._sites[finding.site].line) or _is_widened():
            return
        # Inductor chooses the width from the sizes, and compiles again for larger ones.
        if _INDUCTORS.match(self._reporter.kernel):
            return
        tensor = self._name(fields["slot"]) if fields["slot"] >= 0 else "a tensor"
        unit = "program" if fields["index"].startswith("program_id") else "index"
        self._warn(
            OffsetWrapWarning,
            finding,
            f"{fields['index']} * {stride} is computed in 32 bits and used as an offset into "
            f"{tensor}. It wraps at {unit} {-(-(2**31) // abs(stride))}, when the tensor passes "
            f"{2**31} elements ({2 * fields['bytes']} GiB). Switch on the extension `widen`, or "
            "cast the index with `.to(tl.int64)`.",
        )
