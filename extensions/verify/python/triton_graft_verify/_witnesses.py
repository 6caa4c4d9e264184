"""The two things that a launch can be held against. Each is prepared before the launch runs."""

import abc
import functools
import math
from collections.abc import Sequence
from typing import Any

from triton_graft import workers
from triton_graft.compilations import accesses
from triton_graft.launches import FirstLaunch
from triton_graft_tools import judging
from triton_graft_tools.judging import Memory, Pages, Record, Span, Subject, Tensor

from . import _cures, _device
from ._stations import Station

#: The CPU gets this much of the smallest tensors unasked, and asks for the rest by the page.
_FIRST_BYTES = 4 << 20
#: Of what two builds write, this much is compared.
_COMPARED_BYTES = 16 << 20
#: A conservative build writes to copies, which may take this much.
_MOST_SCRATCH_BYTES = 1 << 30
_RUN_SECONDS = 10


class Unfit(Exception):
    """This witness can say nothing of the launch. If it `is_final`, no other is to be asked."""

    def __init__(self, reason: str, *, is_final: bool = False, may_pass: bool = False) -> None:
        super().__init__(reason)
        self.is_final, self.may_pass = is_final, may_pass


class Scene:
    """A launch, with its kernel and its memory."""

    def __init__(self, launch: FirstLaunch) -> None:
        self.launch, self.subject = launch, Subject(launch)
        self.memory = Memory(self.subject.source, launch.grid, launch.arguments)

    @functools.cached_property
    def _accesses(self) -> Any:
        found = accesses(self.subject.kernel)
        if found.is_guess:
            raise Unfit("Triton's cache has none of its IR", is_final=True)
        if found.written_elsewhere or found.written - self.memory.tensors.keys() - self._nulls():
            raise Unfit("it writes to an address that is in none of its tensors", is_final=True)
        return found

    def _nulls(self) -> set[str]:
        arguments = self.memory.launch["arguments"]
        return {name for name, each in arguments.items() if each.get("value") == 0}

    @property
    def read(self) -> list[Tensor]:
        return [it for name, it in self.memory.tensors.items() if name in self._accesses.read]

    @property
    def written(self) -> dict[str, Tensor]:
        return {k: v for k, v in self.memory.tensors.items() if k in self._accesses.written}


class Witness(abc.ABC):
    #: As a sentence names it.
    name: str
    #: For each allocation, all that the launch is known to write there.
    spans: dict[int, Span]
    #: Those that `judge` looks at.
    pages: Pages

    @abc.abstractmethod
    def judge(self) -> Record:
        """The memory as it is now. The `verdict` is a status, with `differences` or a `reason`."""

    @abc.abstractmethod
    def describe_agreement(self) -> str:
        """What was compared."""

    @abc.abstractmethod
    def inputs(self) -> tuple[Pages, Sequence[Any]]:
        """For a reproducer. The memory must be as it was before the launch."""

    @abc.abstractmethod
    def doubt(self, backup: _device.Backup) -> str:
        """Why what differs from this witness may be right all the same, or ""."""


class Cpu(Witness):
    name = "the CPU"

    def __init__(self, scene: Scene, station: Station) -> None:
        self._scene, self._station = scene, station
        self._prepare()

    def _begin(self, method: str, *arguments: Any) -> None:
        self._station.is_busy = True
        self._station.copy.begin(method, *arguments)

    def _finish(self, seconds: float | None) -> Any:
        try:
            result = self._station.copy.finish(seconds)
        except workers.CopyFailed as error:
            self._station.copy.close()  # It may still be at work.
            reason = str(error).partition("\n")[0]
            raise Unfit(f"its run on the CPU failed: {reason}", may_pass=error.may_pass) from None
        self._station.is_busy = False
        return result

    def _call(self, seconds: float | None, method: str, *arguments: Any) -> Any:
        if not self._station.copy.is_alive:
            raise Unfit("the process of its runs on the CPU has ended", may_pass=True)
        self._begin(method, *arguments)
        return self._finish(seconds)

    def _prepare(self) -> None:
        scene, memory = self._scene, self._scene.memory
        self._begin("prepare", scene.launch.key, memory.launch)
        tensors = scene.read, list(scene.written.values())
        _device.synchronize()
        rows = memory.read(pages := memory.smallest_tensors(_FIRST_BYTES))
        if refusal := self._finish(workers.time_limit()):
            raise Unfit(refusal)
        while "wanted" in (found := self._call(_RUN_SECONDS, "advance", pages, rows, *tensors)):
            rows = memory.read(pages := found["wanted"])
        if "reason" in found:
            raise Unfit(found["reason"], is_final=found["is_invalid"])
        self.pages, self._programs = found["pages"], found["programs"]
        #: Whether it leaves out the tensors that the kernel writes by atomics.
        self.is_partial: bool = found["is_partial"]
        self.spans = found["spans"]
        for tensor in tensors[1]:
            low, high = self.spans.get(tensor.allocation, tensor.span)
            self.spans[tensor.allocation] = min(low, tensor.span[0]), max(high, tensor.span[1])

    def judge(self) -> Record:
        _device.synchronize()
        rows = self._scene.memory.read(self.pages)
        try:
            return dict(self._call(workers.time_limit(), "judge_result", rows))
        except Unfit as error:
            return {"verdict": "unjudged", "reason": str(error), "may_pass": error.may_pass}

    def describe_agreement(self) -> str:
        total = math.prod(self._scene.launch.grid)
        return f"agrees with the CPU in {self._programs:,} of {total:,} programs"

    def inputs(self) -> tuple[Pages, Sequence[Any]]:
        pages, rows = self._call(_RUN_SECONDS, "inputs")
        return pages, rows

    def doubt(self, backup: _device.Backup) -> str:
        """The programs that the CPU left out may write where the others do."""
        launch, subject = self._scene.launch, self._scene.subject
        if self._programs == math.prod(launch.grid):
            return ""
        alone = _cures.build(subject, {**subject.conservative(), "sample": list(launch.grid)})
        if isinstance(alone, str):
            return ""
        backup.restore()
        launch.try_out(alone.kernel, (self._programs, 1, 1), self._scene.memory.arguments)
        if self.judge()["verdict"] == "wrong":
            return ""
        return "some of its programs are right alone and not among the others, as in a race"


class ConservativeBuild(Witness):
    name = "a conservative build"

    def __init__(self, scene: Scene, why: str) -> None:
        """Runs it on copies of what it writes. `why` the CPU could not judge the launch."""
        self._scene, self._why = scene, why
        subject, memory, written = scene.subject, scene.memory, scene.written
        if subject.may_wait or subject.depends_on_order:
            raise Unfit("the order of its atomics matters, so two builds need not agree")
        allocations = {it.allocation: memory.allocations[it.allocation] for it in written.values()}
        if sum(each.size for each in allocations.values()) > _MOST_SCRATCH_BYTES:
            raise Unfit("it writes too much to run a second time")
        if isinstance(built := _cures.build(subject, subject.conservative()), str):
            raise Unfit(f"it has no conservative build: {built}")
        _device.synchronize()
        copies = {index: _device.copy_of(each.data) for index, each in allocations.items()}
        if any(each is None for each in copies.values()):
            raise Unfit("there is no room to run it a second time", may_pass=True)
        self._build, self.pages = built, memory.spread_over(written, _COMPARED_BYTES)
        self.spans = {index: (0, each.size) for index, each in allocations.items()}
        scratch = memory.moved_to(copies)
        scene.launch.try_out(built.kernel, scene.launch.grid, scratch.arguments)
        self._expected = scratch.read(self.pages)

    def judge(self) -> Record:
        memory = self._scene.memory
        _device.synchronize()
        results = self._expected, memory.read(self.pages)
        return judging.compare_builds(
            memory.launch, self.pages, *results, self._scene.subject.rounds
        )

    def describe_agreement(self) -> str:
        return f"agrees with a conservative build of itself, but {self._why}"

    def inputs(self) -> tuple[Pages, Sequence[Any]]:
        pages = self._scene.memory.smallest_tensors(_MOST_SCRATCH_BYTES)
        return pages, self._scene.memory.read(pages)

    def doubt(self, backup: _device.Backup) -> str:
        backup.restore()
        self._scene.launch.run(self._build.kernel)
        if self.judge()["verdict"] == "consistent":
            return ""
        return "its result changes from run to run, or with its tensors' addresses"
