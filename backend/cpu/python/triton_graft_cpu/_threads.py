"""Decides whether two accesses of one program are a race between a GPU's threads.

The runtime reports the lanes that met at one address with no `tl.debug_barrier` between them.
The kernel's TTGIR says which thread has each lane, and its LLVM IR where Triton put barriers.
"""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import triton_graft

from . import _targets
from ._compiler import TOOL
from ._findings import Finding, Site

_BARRIER = re.compile(
    r"^ +(?:tail )?call .*(?:@llvm\.nvvm\.(?:barrier|bar\.sync)|@llvm\.amdgcn\.s\.barrier"
    r"| asm .*\b(?:bar|barrier)\.(?:cta\.|cluster\.)?(?:sync|wait)).*?(?:!dbg (!\d+).*)?$",
    re.MULTILINE,
)
_LOCATION = re.compile(
    r"^(!\d+) = .*!DILocation\(line: (\d+)(?:, column: (\d+))?.*?(?:inlinedAt: (!\d+).*)?$",
    re.MULTILINE,
)
#: A line and a column.
_Place = tuple[int, int]


def _ends(at: Sequence[Sequence[Any]]) -> tuple[_Place, _Place]:
    """An op's place and its outermost caller's. A cached kernel may name another copy's files."""
    places = [(line, column) for _, line, column in at] or [(-1, -1)]
    return places[0], places[-1]


def _find_barriers(llir: str) -> set[tuple[_Place, _Place]]:
    """The place of each barrier, and that of its outermost caller."""
    locations = {
        name: ((int(line), int(column or 0)), caller)
        for name, line, column, caller in _LOCATION.findall(llir)
    }
    barriers = set()
    for name in _BARRIER.findall(llir):
        inner, caller = locations.get(name, ((0, 0), ""))
        outer = inner
        while caller in locations:
            outer, caller = locations[caller]
        barriers.add((inner, outer))
    return barriers


@dataclasses.dataclass(frozen=True)
class Clash:
    """Two threads that nothing orders."""

    target: str
    earlier: int
    later: int
    in_one_warp: bool


class _Compiled:
    """The steps that `cpu-print-threads` lists for one target."""

    def __init__(self, source: Any, metadata: Any, target: Any) -> None:
        kernel = _targets.compile_source(source, metadata, target)
        self._name = f"{target.backend}:{target.arch}"
        self._warp_size = target.warp_size
        self._threads = target.warp_size * metadata.num_warps
        output = triton_graft.run_tool(
            [str(TOOL), "--from-triton", "--pass=cpu-print-threads"],
            triton_graft.generic_text(kernel.asm["ttgir"]),
            extension="cpu",
            kernel=metadata.name,
        )
        self._steps: list[dict[str, Any]] = json.loads(output.partition("\n")[0])
        self._mark_barriers(kernel.asm["llir"])
        #: For each step, the first and last step of each loop around it, outermost first.
        self._loops: list[list[list[int]]] = []
        around: list[list[int]] = []
        for index, step in enumerate(self._steps):
            if step["kind"] == "loop":
                around.append([index, index])
            self._loops.append(list(around))
            if step["kind"] == "end":
                around.pop()[1] = index

    def _mark_barriers(self, llir: str) -> None:
        holders: dict[tuple[_Place, _Place], list[dict[str, Any]]] = {}
        for step in self._steps:
            if step["kind"] in ("exchange", "atomic", "call"):
                holders.setdefault(_ends(step["at"]), []).append(step)
        for barrier in _find_barriers(llir):
            # LLVM may merge barriers, and one that has lost its line could be any op's.
            keys = [key for key in holders if key == barrier]
            keys = keys or [key for key in holders if key[0] == barrier[0]] or list(holders)
            for step in (step for key in keys for step in holders[key]):
                step["barrier"] = True

    def _find(self, site: Site, sites: Sequence[Site]) -> list[int]:
        """The steps that `site` may have become."""

        def is_like(kind: str, at: Any, shape: Any) -> bool:
            is_there = _ends(at) == _ends(site.at)
            return kind == site.access and is_there and list(shape) == list(site.shape)

        found = [
            index
            for index, step in enumerate(self._steps)
            if is_like(step["kind"], step["at"], step.get("shape", ()))
        ]
        # An unrolled loop has several on one line.
        twins = [each for each in sites if is_like(each.access, each.at, each.shape)]
        if len(twins) == len(found):
            return [found[[each is site for each in twins].index(True)]]
        return found

    def _between(self, earlier: int, later: int, meeting: Finding) -> list[dict[str, Any]]:
        """The steps that may have run from the one access to the other."""
        first, last = sorted((earlier, later))
        theirs, ours = self._loops[earlier], self._loops[later]
        common = [loop for loop in ours if loop in theirs]
        if meeting.loop >= len(common):  # Triton has unrolled, peeled or fused it.
            return self._steps
        if meeting.jumps == 1 and meeting.loop >= 0:
            start, end = common[meeting.loop]
            return self._steps[earlier:end] + self._steps[start : later + 1]
        if meeting.jumps:
            depth = meeting.loop if meeting.loop >= 0 else len(common)
            for start, end in theirs[depth:] + ours[depth:]:
                first, last = min(first, start), max(last, end)
        return self._steps[first : last + 1]

    def _threads_of(self, step: dict[str, Any], lane: int) -> tuple[int, int]:
        """The first thread that has `lane`, and the bits in which others that count differ."""
        bits = step["bits"]
        thread = sum(1 << i for i, bit in enumerate(bits) if lane & bit)
        free = (self._threads - 1) & ~sum(1 << i for i, bit in enumerate(bits) if bit)
        return thread, free & step["used"]

    def _judge(
        self, earlier: int, later: int, lanes: tuple[int, int], meeting: Finding
    ) -> Clash | None:
        steps = self._steps[earlier], self._steps[later]
        if not all("bits" in step for step in steps):
            return None
        (one, their_copies), (other, our_copies) = map(self._threads_of, steps, lanes)
        # Of the copies, take the thread that is furthest from the other access's.
        one ^= their_copies & ~(one ^ other)
        other ^= our_copies & ~(one ^ other)
        in_one_warp = one // self._warp_size == other // self._warp_size
        # Triton does not say which lane of a store wins, even if one thread has both.
        if meeting.is_within_one_store:
            return Clash(self._name, one, other, in_one_warp)
        between = self._between(earlier, later, meeting)
        if one == other or any(step.get("barrier") for step in between):
            return None
        if in_one_warp and any(step["kind"] == "exchange" for step in between):
            return None
        return Clash(self._name, one, other, in_one_warp)

    def _judge_release(self, earlier: int, lane: int) -> Clash | None:
        """Thread 0 makes a scalar atomic, and does not wait for other warps without a barrier."""
        step = self._steps[earlier]
        atomics = [index for index, each in enumerate(self._steps) if each["kind"] == "atomic"]
        if "bits" not in step or not atomics or atomics[-1] < earlier:
            return None
        # Any later atomic may be the one that released, and so may one of the next trip.
        first, last = self._loops[earlier][0] if self._loops[earlier] else (earlier, earlier)
        between = self._steps[first : max(last, atomics[-1]) + 1]
        if any(x.get("barrier") or (x["kind"] == "atomic" and x["shape"]) for x in between):
            return None
        thread = self._threads_of(step, lane)[0]
        return Clash(self._name, thread, 0, False) if thread >= self._warp_size else None

    def find_clash(self, meeting: Finding, sites: Sequence[Site]) -> Clash | None:
        theirs, ours = sites[meeting.rival_site], sites[meeting.site]
        lanes = theirs.untranspose(meeting.rival_lane), ours.untranspose(meeting.lane)
        if meeting.kind == "handover":
            clashes = [self._judge_release(each, lanes[0]) for each in self._find(theirs, sites)]
        else:
            clashes = [
                self._judge(earlier, later, lanes, meeting)
                for earlier in self._find(theirs, sites)
                for later in self._find(ours, sites)
            ]
        if None in clashes:
            return None
        return max(filter(None, clashes), key=lambda clash: clash.in_one_warp, default=None)


class Layouts:
    """A kernel's threads on each target. It is compiled for them when that is first needed."""

    def __init__(self, get_source: Callable[[], Any], metadata: Any, sites: Sequence[Site]) -> None:
        self._get_source, self._metadata, self._sites = get_source, metadata, sites
        self._compiled: dict[Any, _Compiled | None] = {}
        self._verdicts: dict[Any, Clash | None] = {}

    def _is_plain_update(self, meeting: Finding) -> bool:
        """Whether a lane is stored where it was loaded, in a block with no copies of a lane.

        Triton gives such accesses one layout. Most kernels that work in place have no others.
        """
        theirs, ours = self._sites[meeting.rival_site], self._sites[meeting.site]
        warp_size = max(target.warp_size for target in _targets.for_threads())
        return (
            (theirs.access, ours.access) == ("load", "store")
            and (theirs.shape, theirs.order, meeting.rival_lane)
            == (ours.shape, ours.order, meeting.lane)
            and math.prod(ours.shape) >= warp_size * self._metadata.num_warps
        )

    def find_clash(self, meeting: Finding, arguments: Mapping[str, Any]) -> Clash | None:
        """Raises what the compiler does, once, if the kernel does not compile for a target."""
        if meeting.kind == "handover":
            if not self._sites[meeting.rival_site].shape:
                return None
        elif self._is_plain_update(meeting):
            return None
        source = self._get_source()
        function = getattr(source, "fn", None)
        aligned = (
            _targets.aligned_arrays(function, arguments) if hasattr(function, "params") else ()
        )
        lanes = meeting.rival_site, meeting.rival_lane, meeting.site, meeting.lane
        for target in _targets.for_threads():
            if (version := (target, aligned)) not in self._compiled:
                self._compiled[version] = None
                hinted = _targets.with_alignment(source, aligned) if aligned else source
                self._compiled[version] = _Compiled(hinted, self._metadata, target)
            key = version, meeting.kind, lanes, meeting.loop, meeting.jumps
            if (compiled := self._compiled[version]) and key not in self._verdicts:
                self._verdicts[key] = compiled.find_clash(meeting, self._sites)
            if clash := self._verdicts.get(key):
                return clash
        return None
