"""A compiled kernel, as the judge of its launch needs to know it."""

import functools
from collections.abc import Sequence

from triton_graft.launches import LaunchInfo

from .._check import habits, variants
from .._portable.trace import Record
from .._record import kernels


class Subject:
    def __init__(self, launch: LaunchInfo) -> None:
        self.kernel, self.options = launch.kernel, launch.options
        self.chosen_options = launch.chosen_options
        self.source, self.target = self.kernel.src, self.kernel.metadata.target
        self.is_gluon = kernels.is_gluon(self.source.fn)
        #: As in a trace.
        self.record: Record = {
            "name": self.kernel.name,
            "gluon": self.is_gluon,
            "options": kernels.chosen_among(self.options),
            "extensions": kernels.extensions_on(),
        }
        self._code = str(self.kernel.asm.get("ttir") or self.kernel.asm.get("ttgir") or "")

    @functools.cached_property
    def has_atomics(self) -> bool:
        return habits.has_atomics(self._code)

    @functools.cached_property
    def may_wait(self) -> bool:
        """Whether a program may spin until another program, kernel or device has done something."""
        return habits.may_wait(self._code)

    @property
    def depends_on_order(self) -> bool:
        """Whether the order of its atomics may change more than how a sum rounds."""
        return habits.depends_on_order(self._code)

    @property
    def rounds(self) -> bool:
        return habits.rounds(self._code)

    @property
    def can_be_sampled(self) -> bool:
        """Whether its programs can run apart from each other, under other numbers."""
        return not self.may_wait and "ctas_per_cga" not in self.record["options"]

    def conservative(self) -> Record:
        """The variant with as little as can be of what is known to go wrong."""
        return variants.conservative(self.record, vars(self.target))

    def variants(self, passes: Sequence[str]) -> list[list[Record]]:
        """Those that may cure it, in rounds. `passes` are those of its unchanged build."""
        return variants.in_rounds(self.record, vars(self.target), passes)
