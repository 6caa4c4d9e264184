"""What checked mode hands to Python."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._position import RawPosition

# The bits of `Use` in runtime/KernelABI.h.
_LOADS, _STORES, _UPDATES, _POLLS = 1, 2, 4, 8


class Finding(NamedTuple):
    """The Finding of runtime/Races.h."""

    kind: str
    position: RawPosition
    site: int
    lane: int
    code: int
    value: int
    address: int
    rival_program: int
    rival_site: int
    rival_lane: int
    loop: int
    jumps: int

    @property
    def needs_layouts(self) -> bool:
        return self.kind in ("meeting", "handover")

    @property
    def is_within_one_store(self) -> bool:
        return self.site == self.rival_site and not self.jumps


def name_of_access(use: int) -> str:
    if use & _STORES:
        return "store"
    return "load" if use & _LOADS else "atomic access" if use & (_UPDATES | _POLLS) else ""


def unravel(index: int, shape: Sequence[int]) -> tuple[int, ...]:
    coordinates = []
    for extent in reversed(shape):
        index, coordinate = divmod(index, extent)
        coordinates.append(coordinate)
    return tuple(reversed(coordinates))


class Site:
    """A check or an access, from the attributes of its op in lib/Check/CheckOps.h."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        #: The file, line and column of the op and of its callers.
        self.at: list[list[Any]] = fields.get("at", [])
        self.line = (self.at[0][0], self.at[0][1]) if self.at else ("unknown", 0)
        self.access = name_of_access(fields.get("use", 0)).removesuffix(" access")
        self._run_shape: list[int] = fields.get("shape", [])
        #: The back end may have swapped two dimensions.
        self.order: list[int] = fields.get("order", list(range(len(self._run_shape))))
        self.shape = tuple(self._run_shape[dim] for dim in self.order)

    def coordinates(self, lane: int) -> tuple[int, ...]:
        """Of one of the runtime's lanes, in the block as the kernel has it."""
        coordinates = unravel(lane, self._run_shape)
        return tuple(coordinates[dim] for dim in self.order)

    def untranspose(self, lane: int) -> int:
        flat = 0
        for coordinate, extent in zip(self.coordinates(lane), self.shape):
            flat = flat * extent + coordinate
        return flat
