"""Deals with a launch that a witness has called wrong."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from triton_graft import workers
from triton_graft_tools import judging
from triton_graft_tools.judging import Record

from . import _cures
from ._cures import Build
from ._device import Backup
from ._verdicts import Status
from ._witnesses import ConservativeBuild, Scene, Witness

#: A race may lose only now and then.
_TRIALS = 3


class Outcome(NamedTuple):
    status: Status
    detail: str
    cure: Build | None = None


class Repair:
    def __init__(
        self, scene: Scene, witnesses: Sequence[Witness], accuser: Witness, backup: Backup
    ) -> None:
        self._scene, self._launch, self._backup = scene, scene.launch, backup
        self._witnesses, self._accuser = witnesses, accuser

    def _is_right(self, build: Build) -> bool:
        for _ in range(_TRIALS):
            self._backup.restore()
            try:
                self._launch.run(build.kernel)
            except RuntimeError:  # It may need more of the device. A fault shows in the next call.
                return False
            for witness in self._witnesses:
                verdict = witness.judge()["verdict"]
                if verdict == "wrong" or (verdict == "unjudged" and witness is self._accuser):
                    return False
        return True

    def _search(self) -> list[Build] | str:
        """The cures, or why the launch may be right after all."""
        # A conservative build would always be a cure, so it is doubted first.
        is_suspect = isinstance(self._accuser, ConservativeBuild)
        if is_suspect and (doubt := self._accuser.doubt(self._backup)):
            return doubt
        with contextlib.suppress(workers.CopyFailed):
            if cures := _cures.search(self._scene.subject, self._is_right):
                return cures
        return [] if is_suspect else self._accuser.doubt(self._backup) or []

    def _reproducer(self, result: Record) -> str:
        """The memory must be as it was before the launch."""
        subject, launch = self._scene.subject, self._scene.memory.launch
        try:
            inputs = self._accuser.inputs()
            path = judging.write_reproducer(
                subject, self._launch.arguments, launch, inputs, result["bounds"]
            )
        except Exception as error:  # The cure matters more.
            return f"There is no reproducer: {error}"
        return f"To see it again: python {path}"

    def _refusal(self, *lines: str) -> Outcome:
        way_out = f"To run it regardless, set GRAFT_VERIFY_SKIP={self._launch.kernel.name}"
        return Outcome("wrong", "\n  ".join([*lines, way_out]))

    def carry_out(self, result: Record) -> Outcome:
        """Leaves the memory as a right launch would, or else as it was before the launch."""
        rival = self._accuser.name
        told = "; ".join(judging.describe_difference(it, rival) for it in result["differences"])
        charge = f"gave a wrong result: {told}"
        if not self._backup.has_inputs:
            return self._refusal(charge, "There was no room to save the inputs that it overwrote.")
        cures = self._search()
        self._backup.restore()
        if isinstance(cures, str):
            self._launch.run()
            return Outcome("unjudged", f"is not judged: it differs from {rival}, but {cures}")
        reproducer = self._reproducer(result)
        if not cures:
            reason = "No other way of compiling it is right. Its inputs are as they were."
            return self._refusal(charge, reason, reproducer)
        self._launch.run(cures[0].kernel)
        cure = judging.describe(cures[0].variant)
        lines = [charge, f"It has run again with this cure, which it keeps: {cure}."]
        if culprit := judging.blame([each.variant for each in cures]):
            lines.append(f"The culprit is {culprit}.")
        if not self._backup.has_all:
            lines.append("Its outputs were too large to save, so any stray write is still there.")
        return Outcome("cured", "\n  ".join([*lines, reproducer]), cures[0])
