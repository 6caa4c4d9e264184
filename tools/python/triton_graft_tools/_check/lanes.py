"""Reads a launch's buffers as the numbers that its arguments hold."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from .._portable.replay import element_size, pointers
from .._portable.trace import Record

_FLOATS = {
    "fp64": np.float64,
    "fp32": np.float32,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8e5": ml_dtypes.float8_e5m2,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5b16": ml_dtypes.float8_e5m2fnuz,
}
#: Of the largest value in a buffer.
GROSS = 0.05
MANY_LANES = 8


@dataclasses.dataclass
class Lanes:
    """Some elements of one buffer, all of one type. Indices count from byte `start`."""

    buffer: int
    start: int
    stop: int
    kind: str
    #: The arguments that point here, with the index of each one's first element.
    owners: list[tuple[str, int]]
    indices: Any = None

    @property
    def is_float(self) -> bool:
        return self.kind in _FLOATS

    def bits(self, contents: Sequence[Any]) -> Any:
        window = contents[self.buffer][self.start : self.stop].view(f"u{element_size(self.kind)}")
        return window if self.indices is None else window[self.indices]

    def values(self, contents: Sequence[Any]) -> Any:
        if self.is_float:
            with np.errstate(invalid="ignore"):
                return self.bits(contents).view(_FLOATS[self.kind]).astype(np.float64)
        sign = "i" if self.kind.startswith("i") else "u"
        # Wide enough to hold any 64-bit integer exactly.
        return self.bits(contents).view(f"{sign}{element_size(self.kind)}").astype(np.longdouble)

    def last_place(self, values: Any) -> Any:
        """One step of the type at `values`, or what flushing a subnormal float32 can lose."""
        if not self.is_float:
            return 0
        limits = ml_dtypes.finfo(_FLOATS[self.kind])
        exponent = np.frexp(np.maximum(np.abs(values), float(limits.tiny)))[1]
        step = np.ldexp(float(limits.eps), exponent - 1)
        return step if self.kind == "fp64" else np.maximum(step, np.finfo(np.float32).tiny)

    def encode(self, values: Any) -> Any:
        return values.astype(_FLOATS[self.kind]).view(f"u{element_size(self.kind)}")

    def bounds(self, contents: Sequence[Any], centre: Any, tolerance: Any) -> Record:
        """The lowest and highest right bit patterns of the first lanes. None crosses zero."""
        low = high = self.bits(contents)
        if self.is_float:
            size = np.abs(centre)
            low, high = (
                np.where(np.isfinite(size), self.encode(np.copysign(end, centre)), low)
                for end in (np.maximum(size - tolerance, 0), size + tolerance)
            )
        arrays = {"indices": self.indices, "low": low, "high": high}
        place = self.buffer, self.start, self.stop, element_size(self.kind)
        return {"place": place, **{k: v[:MANY_LANES].tolist() for k, v in arrays.items()}}

    def locate(self, index: int) -> tuple[str, int]:
        name, first = max(
            (o for o in self.owners if o[1] <= index), default=self.owners[0], key=_at
        )
        return name, index - first


def _at(owner: tuple[str, int]) -> int:
    return owner[1]


def partition(launch: Record, contents: Sequence[Any]) -> list[Lanes]:
    """Gives each byte the type of the nearest argument that points at or before it."""
    parts: list[Lanes] = []
    ordered = sorted(pointers(launch["arguments"]), key=lambda p: (p[1]["buffer"], p[1]["offset"]))
    for name, pointer in ordered:
        buffer, offset, kind = pointer["buffer"], pointer["offset"], pointer["type"]
        size = element_size(kind)
        last = parts[-1] if parts and parts[-1].buffer == buffer else None
        if last is None or last.kind != kind:
            start = offset if last else offset % size
            if last:
                last.stop = offset - (offset - last.start) % element_size(last.kind)
            stop = len(contents[buffer]) - (len(contents[buffer]) - start) % size
            parts.append(Lanes(buffer, start, stop, kind, []))
        parts[-1].owners.append((name, (offset - parts[-1].start) // size))
    return parts


def differing(
    launch: Record, one: Sequence[Any], other: Sequence[Any], zeros_alike: bool = True
) -> list[Lanes]:
    """Where two results differ. All NaNs are alike."""
    found = []
    for lanes in partition(launch, one):
        lanes.indices = np.flatnonzero(lanes.bits(one) != lanes.bits(other))
        left, right = lanes.values(one), lanes.values(other)
        alike = np.isnan(left) & np.isnan(right)
        lanes.indices = lanes.indices[~(alike | (left == right) if zeros_alike else alike)]
        if len(lanes.indices):
            found.append(lanes)
    return found


def grossly_differing(launch: Record, one: Sequence[Any], other: Sequence[Any]) -> list[Lanes]:
    """Differences that no rounding explains, for kernels whose own rounding is not known."""
    found = []
    for lanes in differing(launch, one, other):
        everything = np.abs(dataclasses.replace(lanes, indices=None).values(one))
        scale = everything[np.isfinite(everything)].max(initial=0)
        left, right = lanes.values(one), lanes.values(other)
        with np.errstate(invalid="ignore"):
            allowed = np.maximum(GROSS * scale, lanes.last_place(left)) if lanes.is_float else 1
            lanes.indices = lanes.indices[~(np.abs(left - right) <= allowed)]
        if len(lanes.indices):
            found.append(lanes)
    return found


def _number(value: Any, is_float: bool) -> Any:
    return (float(value) if np.isfinite(value) else str(value)) if is_float else int(value)


def summarize(found: Sequence[tuple[Lanes, Any, Any, Any]]) -> Record:
    """From the wrong lanes, with their expected and actual values and their tolerances."""
    differences = []
    for lanes, expected, actual, tolerance in found:
        name, offset = lanes.locate(int(lanes.indices[0]))
        differences.append(
            {
                "argument": name,
                "count": len(lanes.indices),
                "offset": offset,
                "expected": _number(expected[0], lanes.is_float),
                "actual": _number(actual[0], lanes.is_float),
                "tolerance": _number(tolerance[0], True),
            }
        )
    return {"verdict": "wrong", "differences": differences}


def summarize_exactly(
    changed: Sequence[Lanes], expected: Sequence[Any], actual: Sequence[Any]
) -> Record:
    """As `summarize`, where no tolerance is known."""
    return summarize([(x, x.values(expected), x.values(actual), [0]) for x in changed])
