"""How far one attempt at a compilation has come."""

import dataclasses
from typing import Any

from . import facts
from .function_options import FunctionOptions
from .job import Job
from .pass_log import PassLog


@dataclasses.dataclass
class Progress:
    job: Job
    target: Any
    options: Any
    is_gluon: bool
    kernel: str = ""
    #: The kernel's first line, for messages that have no better one.
    line: tuple[str, int] = ("", 0)
    #: Triton's metadata, which is cached with the kernel.
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)
    #: The latest module or text; None before the front end has run.
    ir: Any = None
    #: The extensions that a builtin has flagged the kernel for.
    flagged: set[str] = dataclasses.field(default_factory=set)
    #: The extensions that have called `depend_on_overlap`.
    paired: set[str] = dataclasses.field(default_factory=set)
    stock: PassLog = dataclasses.field(default_factory=PassLog)
    #: By the function's name in the IR.
    function_options: dict[str, FunctionOptions] = dataclasses.field(default_factory=dict)
    #: The point whose hooks are running.
    hook_point: str | None = None

    @property
    def stored(self) -> dict[str, Any]:
        """Graft's part of the metadata."""
        stored: dict[str, Any] = self.metadata.setdefault("graft", {})
        return stored

    def _dependence(self) -> dict[str, Any]:
        """What a launch must test: the facts that the kernel took to be true, and has read."""
        job = self.job
        fields = {
            "may_overlap": job.facts.may_overlap,
            "pairs": [],
            "unpaired": [],
            "codes": job.facts.codes,
            "asked": job.asked_bits,
            "read": [0] * len(job.facts.codes),
        }
        dependence: dict[str, Any] = self.stored.setdefault("facts", fields)
        return dependence

    def read_overlap(self, extension: str) -> bool:
        """Until the extension names the pairs that it means, it is taken to mean all."""
        if extension not in self.paired and extension not in self._dependence()["unpaired"]:
            self._dependence()["unpaired"].append(extension)
        return self.job.facts.may_overlap

    def depend_on_pairs(self, extension: str, pairs: list[list[int]]) -> None:
        self.paired.add(extension)
        stored = self._dependence()
        stored["unpaired"] = [each for each in stored["unpaired"] if each != extension]
        for pair in map(sorted, pairs):
            if pair not in stored["pairs"]:
                stored["pairs"].append(pair)

    def read_fact(self, leaf: int, name: str) -> int:
        """The bits of one fact about one run-time parameter. The kernel now depends on them."""
        bits = facts.bits_of([name]) & self.job.asked_bits[leaf]
        if bits:
            self._dependence()["read"][leaf] |= bits
        return self.job.facts.codes[leaf] & bits


def stored_in(kernel: Any) -> dict[str, Any]:
    """What `Progress.stored` has left in a compiled kernel's metadata."""
    return getattr(kernel.metadata, "graft", {})
