"""What is known of the cause of one failure."""

import dataclasses

from .._portable.trace import Record, digest


def id_of(key: str) -> str:
    return digest(key.encode(errors="replace"))[:8]


def results_changed_by(culprit: str) -> str:
    """A key."""
    return f"results changed by {culprit}"


@dataclasses.dataclass(frozen=True)
class Fault:
    """`kind` is error, crash, hang, result or growth. Faults with one `key` have one cause."""

    kind: str
    message: str
    at_fault: str
    key: str
    #: Faults that share one of these have one cause too. They may hold for one run only.
    ties: tuple[str, ...] = ()
    #: The keys that it would have had, if a wrapper or a report had dropped part of the evidence.
    sketches: tuple[str, ...] = ()
    #: False if nothing points at Triton, so that a kernel's wrong result may lie behind it.
    is_explained: bool = True
    #: Whether it is a test's own assertion that failed.
    is_check: bool = False
    #: The kernel whose result is wrong.
    kernel: str = ""

    @property
    def id(self) -> str:
        return id_of(self.key)

    def describe(self) -> Record:
        return {"kind": self.kind, "message": self.message, "at_fault": self.at_fault}
