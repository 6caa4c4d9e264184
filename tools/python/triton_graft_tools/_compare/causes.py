"""Groups findings by cause."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence

from .. import _cli
from .._faults import Fault, kernel_name
from .._faults.fault import id_of
from .._portable.trace import Record

CURES = ("compat", "errata")

#: A fault, and the test or kernel that met it, which has an `id`.
Finding = tuple[Fault, Record]


def result_key(kernel: str) -> str:
    return f"the result of {kernel} changed"


@dataclasses.dataclass
class Cause:
    fault: Fault
    members: list[Record] = dataclasses.field(default_factory=list)
    #: The ids that it may have in a run with fewer tests, or with less evidence.
    other_ids: list[str] = dataclasses.field(default_factory=list)
    wrong_kernels: list[str] = dataclasses.field(default_factory=list)
    reproducer: str = ""
    rerun: str = ""
    #: For each extension that was tried, how many members it cured and how many were tried.
    cures: dict[str, tuple[int, int]] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)

    def absorb(self, other: "Cause") -> None:
        self.members += [each for each in other.members if each not in self.members]
        self.other_ids = sorted({*self.other_ids, other.fault.id, *other.other_ids})
        self.wrong_kernels = sorted({*self.wrong_kernels, *other.wrong_kernels})
        if self.fault.kind == "result":
            message = result_key(_cli.some(self.wrong_kernels))
            self.fault = dataclasses.replace(self.fault, message=message)
        for name, (cured, tried) in other.cures.items():
            before = self.cures.get(name, (0, 0))
            self.cures[name] = before[0] + cured, before[1] + tried

    @property
    def is_cured(self) -> bool:
        return any(cured == tried for cured, tried in self.cures.values())

    def describe(self, unit: str) -> Record:
        cured_by = [name for name, (cured, tried) in self.cures.items() if cured == tried]
        return {
            "id": self.fault.id,
            **self.fault.describe(),
            "count": len(self.members),
            unit: [each["name"] for each in self.members] if unit == "tests" else self.members,
            "other_ids": self.other_ids,
            "wrong_kernels": self.wrong_kernels,
            "reproducer": self.reproducer,
            **({"rerun": self.rerun} if self.rerun else {}),
            "cured_by": cured_by,
            "cures": {name: {"cured": c, "tried": t} for name, (c, t) in self.cures.items()},
            "notes": self.notes,
        }


def _leaders(faults: Sequence[Fault]) -> dict[str, str]:
    """For each key, one that stands for all those with the same cause."""
    parents: dict[str, str] = {}

    def leader(key: str) -> str:
        while parents.setdefault(key, key) != key:
            key = parents[key]
        return key

    for fault in faults:
        for tie in fault.ties:
            parents[leader(f"tie {tie}")] = leader(fault.key)
    fuller = collections.defaultdict(set)
    for fault in faults:
        for sketch in set(fault.sketches) - {fault.key}:
            fuller[sketch].add(leader(fault.key))
    # A failure that lost its details joins the cause that fits it, unless several do.
    for key in dict.fromkeys(fault.key for fault in faults):
        if len(fuller[key]) == 1:
            parents[leader(key)] = leader(*fuller[key])
    return {fault.key: leader(fault.key) for fault in faults}


def _cause(findings: Sequence[Finding]) -> Cause:
    sketches = {x for fault, _ in findings for x in fault.sketches if x != fault.key}
    faults = [fault for fault, _ in findings if fault.key not in sketches] or [findings[0][0]]
    counts = collections.Counter(fault.key for fault in faults)
    main = min(faults, key=lambda fault: (-counts[fault.key], fault.key))
    kernels = sorted({fault.kernel for fault, _ in findings if fault.kernel})
    names = list(dict.fromkeys(map(kernel_name, kernels)))
    at_fault = _cli.some(filter(None, (fault.at_fault for fault in faults)))
    changed = result_key(_cli.some(names)) if names else ""
    message = "; and ".join(filter(None, [main.message, changed]))
    keys = {fault.key for fault, _ in findings}.union(map(result_key, kernels)) - {main.key}
    members = {member["id"]: member for _, member in findings}
    return Cause(
        dataclasses.replace(main, at_fault=at_fault, message=message),
        list(members.values()),
        sorted(map(id_of, keys)),
        names,
    )


def group(findings: Iterable[Finding]) -> list[Cause]:
    """Largest first."""
    findings = list(findings)
    leaders = _leaders(list(dict.fromkeys(fault for fault, _ in findings)))
    groups = collections.defaultdict(list)
    for finding in findings:
        groups[leaders[finding[0].key]].append(finding)
    return sorted(map(_cause, groups.values()), key=lambda x: (-len(x.members), x.fault.id))


def summarize(findings: Iterable[Finding], unit: str) -> list[Record]:
    """For failures that are no news, and only need naming."""
    return [
        {
            **each.fault.describe(),
            "count": len(each.members),
            unit: [x["name"] for x in each.members],
        }
        for each in group(findings)
    ]
