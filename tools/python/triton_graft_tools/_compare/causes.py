"""Groups findings by cause."""

import dataclasses
from collections.abc import Iterable

from .._faults import Fault
from .._portable.trace import Record

CURES = ("compat", "errata")


@dataclasses.dataclass
class Cause:
    fault: Fault
    #: Tests, or kernels. Each has an `id`.
    members: list[Record] = dataclasses.field(default_factory=list)
    reproducer: str = ""
    rerun: str = ""
    #: For each extension that was tried, how many members it cured and how many were tried.
    cures: dict[str, tuple[int, int]] = dataclasses.field(default_factory=dict)

    def describe(self, unit: str) -> Record:
        cured_by = [name for name, (cured, tried) in self.cures.items() if cured == tried]
        return {
            "id": self.fault.id,
            **self.fault.describe(),
            "count": len(self.members),
            unit: [each["id"] for each in self.members] if unit == "tests" else self.members,
            "reproducer": self.reproducer,
            **({"rerun": self.rerun} if self.rerun else {}),
            "cured_by": cured_by,
            "cures": {name: {"cured": c, "tried": t} for name, (c, t) in self.cures.items()},
        }


def group(findings: Iterable[tuple[Fault, Record]]) -> list[Cause]:
    """Largest first."""
    causes: dict[str, Cause] = {}
    for fault, member in findings:
        causes.setdefault(fault.id, Cause(fault)).members.append(member)
    return sorted(causes.values(), key=lambda each: (-len(each.members), each.fault.id))
