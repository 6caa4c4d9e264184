"""Takes one launch to a verdict, and leaves the right result in the program's memory."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Sequence

from triton_graft.launches import FirstLaunch
from triton_graft_tools import judging

from . import _device, _verdicts
from ._cures import Build
from ._device import Backup
from ._repair import Repair
from ._stations import station_for
from ._verdicts import Status, Verdict
from ._witnesses import ConservativeBuild, Cpu, Scene, Unfit, Witness


class Examination:
    """`known` is a verdict that the kernel is wrong, and has no cure that can be had."""

    def __init__(
        self, launch: FirstLaunch, known: Verdict | None, skipped: Collection[str]
    ) -> None:
        self._launch, self._skipped = launch, skipped
        #: It stands unless this launch shows the fault too, and so can tell a cure.
        self._known = known and dataclasses.replace(known, status="wrong", cure=None)
        self._kernel = launch.kernel
        code = getattr(getattr(getattr(self._kernel.src, "fn", None), "fn", None), "__code__", None)
        self._place = (code.co_filename, code.co_firstlineno) if code else None
        #: Whether the verdict holds for later runs too.
        self._is_lasting = True
        self._cure: Build | None = None
        #: Why no witness has seen some of what the kernel writes.
        self._gap = ""

    def _verdict(self, status: Status, detail: str) -> Verdict:
        cure = self._cure and {"reference": self._cure.reference, "variant": self._cure.variant}
        file, line = self._place or ("<unknown>", 0)
        return Verdict(status, self._kernel.name, file, line, detail, cure)

    def _unjudged(self, reason: str) -> Verdict:
        return self._verdict("unjudged", f"is not judged: {reason}")

    def conclude(self) -> Verdict:
        launch = self._launch
        if self._kernel.name in self._skipped:
            launch.settle()
            launch.run()
            return self._unjudged("it is in the option skip")
        backend = self._kernel.metadata.target.backend
        with _device.working_on(launch.stream, backend), contextlib.ExitStack() as self._cleanup:
            if backend != "cpu" and judging.is_capturing():
                if self._known:
                    return self._known
                launch.run()
                return self._unjudged("it has only been launched into a CUDA graph")
            verdict = self._examine()
        if self._known and verdict.status not in ("cured", "wrong"):
            return self._known
        if self._is_lasting or verdict.status in ("cured", "wrong"):
            _verdicts.store(launch.key, verdict)
        if verdict.status != "wrong":
            launch.settle(self._cure and self._cure.kernel)
        return verdict

    def _prepare(self) -> list[Witness]:
        """Raises `Unfit` if there is no witness."""
        if not self._place:
            raise Unfit("it was compiled from an IR file")
        if (
            self._launch.options.get("ir_override")
            or os.environ.get("TRITON_KERNEL_OVERRIDE") == "1"
        ):
            raise Unfit("its IR may have been overridden")
        self._scene = Scene(self._launch)
        witnesses: list[Witness] = []
        try:
            if self._scene.subject.is_gluon:
                raise Unfit("the CPU back end does not compile Gluon")
            station = self._cleanup.enter_context(station_for(self._launch, self._scene.subject))
            cpu = Cpu(self._scene, station)
            if not cpu.is_partial:
                return [cpu]
            witnesses.append(cpu)
            why = "it is too large for the CPU to add up its atomics"
        except Unfit as unfit:
            if unfit.is_final:
                raise
            why, self._is_lasting = str(unfit), not unfit.may_pass
        try:
            return [*witnesses, ConservativeBuild(self._scene, why)]
        except Unfit as unfit:
            self._gap = f"{why}, and {unfit}"
            self._is_lasting &= not unfit.may_pass
            if not witnesses:
                raise Unfit(self._gap) from None
        return witnesses

    def _save(self, witnesses: Sequence[Witness]) -> Backup:
        spans = {index: span for each in witnesses for index, span in each.spans.items()}
        inputs = {each.allocation for each in self._scene.read}
        return Backup(self._scene.memory, spans, inputs, [each.pages for each in witnesses])

    def _examine(self) -> Verdict:
        try:
            witnesses = self._prepare()
            backup = self._save(witnesses)
        except Exception as error:
            # Whatever has kept the launch from being judged must not keep it from running.
            is_foreseen = isinstance(error, Unfit | judging.Unsupported)
            self._is_lasting &= is_foreseen and not getattr(error, "may_pass", False)
            first_line = str(error).partition("\n")[0]
            reason = first_line if is_foreseen else f"{type(error).__name__}: {first_line}"
        else:
            return self._judge(witnesses, backup)
        self._launch.run()
        return self._unjudged(reason)

    def _judge(self, witnesses: Sequence[Witness], backup: Backup) -> Verdict:
        self._launch.run()
        results = [each.judge() for each in witnesses]
        for witness, result in zip(witnesses, results):
            if result["verdict"] == "wrong":
                repair = Repair(self._scene, witnesses, witness, backup)
                status, detail, self._cure = repair.carry_out(result)
                return self._verdict(status, detail)
        self._is_lasting &= not any(each.get("may_pass") for each in results)
        if reason := next((each["reason"] for each in results if "reason" in each), self._gap):
            return self._unjudged(reason)
        return self._verdict(results[-1]["verdict"], witnesses[-1].describe_agreement())
