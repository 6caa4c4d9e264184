"""Holds a recorded launch against the CPU back end."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import triton_graft_cpu

from .. import _faults
from .._portable import kernels, replay
from .._portable.trace import Record, Trace
from .habits import may_wait
from .judge import CannotJudge, Judge
from .steering import only_with
from .variants import OPTIMISERS


class Reference(Judge):
    """`text` is IR to run in place of the kernel's source."""

    def __init__(
        self,
        trace: Trace,
        launch: Record,
        text: str | None = None,
        also_with: Sequence[str] = (),
        without: Sequence[str] = (),
    ) -> None:
        super().__init__(launch, [trace.buffer(each["before"]) for each in launch["buffers"]])
        self.trace, self.text = trace, text
        self.kernel = trace.read("kernels", launch["kernel"])
        # Those that the kernel's meaning depends on.
        names = *self.kernel["extensions"], *also_with
        self._extensions = [name for name in names if name not in (*OPTIMISERS, *without)]

    def _compile(self, **options: Any) -> Any:
        if self.kernel["gluon"]:
            raise CannotJudge("the CPU back end does not compile Gluon")
        if self.kernel.get("dot_precision"):
            options["default_dot_input_precision"] = self.kernel["dot_precision"]
        with only_with(self._extensions):
            return kernels.build(self.trace, self.kernel, None, self.text, **options)

    def _execute(self, compiled: Any) -> list[Any]:
        return replay.run(compiled, self.launch, replay.HostMemory(self.launch, self.before))

    def _locate(self, error: triton_graft_cpu.KernelError) -> tuple[str, Record]:
        where, _, message = str(error).partition(f": in {self.kernel['function']}, ")
        file, _, line = where.rpartition(":")
        is_recorded = file.endswith(f"{self.kernel['source']}.py")
        place = _faults.original_line(self.kernel, int(line)) if is_recorded else {}
        return message or str(error), place

    @functools.cached_property
    def _can_run_backwards(self) -> bool:
        # A program's rank in its cluster would not be reversed with its id.
        if "ctas_per_cga" in self.kernel["options"] or may_wait(self._plain.asm["ttir"]):
            return False
        return self.text is None and math.prod(self.launch["grid"]) > 1
