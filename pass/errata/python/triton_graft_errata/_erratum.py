"""What the catalogue says of one fault."""

import dataclasses
import functools
import re
import sys
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import triton

from triton_graft import Patch
from triton_graft.features import ptxas_version

Version = tuple[int, int]

GPUS = ("cuda", "hip")

_DISTRIBUTION = re.compile(r"(pytorch[_-]|fb)?triton([_-](rocm|xpu|cpu|nightly))?(-\d|\.egg)")


def _major_minor(version: str) -> Version:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)


@functools.cache
def _release() -> tuple[Version, bool]:
    """The installed release, and whether this build may lack that release's fixes.

    Only a plain release is known to have them. A nightly has its number long before, under any of
    several distributions' names.
    """
    records = (each for folder in sys.path for each in Path(folder).glob("*triton*.*-info"))
    versions = [
        metadata.PathDistribution(record).version
        for record in records
        if _DISTRIBUTION.match(record.name.lower())
    ]
    is_plain = versions and all(re.fullmatch(r"[\d.]+", each or "") for each in versions)
    return _major_minor(triton.__version__), not is_plain


def oldest_possible_release() -> int:
    """The oldest release whose faults the installed build may have, as 306 for 3.6."""
    (major, minor), may_lack_fixes = _release()
    return 100 * major + minor - may_lack_fixes


@dataclasses.dataclass(frozen=True, kw_only=True)
class Erratum:
    id: str
    effect: Literal["wrong", "crash"]
    fault: str
    cure: str
    reports: tuple[str, ...]

    #: The first release that has the fault, and the first that is shown not to.
    since: Version = (3, 3)
    fixed_in: Version | None = None
    fixed_in_ptxas: Version | None = None
    #: Back ends; None is all of them.
    targets: tuple[str, ...] | None = GPUS
    #: Compute capabilities, where only some of NVIDIA's are affected.
    archs: range | None = None
    in_gluon: bool = False
    needs_cluster: bool = False

    #: Where the C++ detector of the same id runs. It makes any rewrite.
    at: Literal["source", "ttir", "ttgir"] | None = None
    #: For a detector that prepares at one point what it finishes at another.
    again_at: Literal["ttgir"] | None = None
    #: It must see what the other cures add, or its own would hide faults from their detectors.
    goes_last: bool = False
    #: A pattern that the text of TTGIR has if it can be hit. Most kernels have none, and so are
    #: spared a call of the host.
    ttgir_sign: str = ""
    #: Installs a hook in the front end.
    patch: Callable[[Patch], None] | None = None
    #: For "llir" or "ptx", gives the cured text, and the offsets of the faults in the given one.
    #: If there is a detector too, only the kernels that it hits are edited.
    edits: Mapping[str, Callable[[str], tuple[str, list[int]]]] = dataclasses.field(
        default_factory=dict
    )
    #: A pass of Triton's to leave out, and options to change, for a kernel that is hit.
    skip: str | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def affects_release(self) -> bool:
        release, may_lack_fixes = _release()
        if self.fixed_in is None or (may_lack_fixes and release == self.fixed_in):
            return release >= self.since
        return self.since <= release < self.fixed_in

    def affects(self, target: Any) -> bool:
        """Whether the installed Triton has the fault for this GPUTarget."""
        return (
            self.affects_release()
            and (self.targets is None or target.backend in self.targets)
            and (self.archs is None or target.arch in self.archs)
            and (self.fixed_in_ptxas is None or ptxas_version(target.arch) < self.fixed_in_ptxas)
        )
