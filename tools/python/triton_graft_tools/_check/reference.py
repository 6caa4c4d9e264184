"""Holds a launch's result against the CPU back end."""

import ctypes
import dataclasses
import functools
import random
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import triton_graft
import triton_graft_cpu

from .._portable import kernels, replay
from .._portable.trace import Record, Trace
from . import lanes as lanes_module
from .lanes import Lanes
from .steering import steered

#: A difference passes if it is within this many times the largest that the noise has caused.
_MARGIN = 3.0
_MAX_SAMPLES = 32
#: Lanes this far outside their tolerance will not come inside it with more samples.
_HOPELESS, _SAMPLES_BEFORE_GIVING_UP, _MANY_LANES = 16.0, 16, 8
_FILLS = (1, 2, 3)


class _Settings(ctypes.Structure):
    """What a kernel reads after `graft-perturb`."""

    _fields_ = [
        ("seed", ctypes.c_uint32),
        ("scale", ctypes.c_float),
        ("drift", ctypes.c_float),
        ("fill", ctypes.c_int32),
    ]


_settings = _Settings()


class CannotJudge(Exception):
    pass


@dataclasses.dataclass
class _Suspects:
    """Lanes that differ, and how far the noise has moved each so far."""

    lanes: Lanes
    expected: Any
    actual: Any
    spread: Any
    inexact: bool

    @property
    def tolerance(self) -> Any:
        return _MARGIN * self.spread + self.inexact * self.lanes.last_place(self.expected)

    def excess(self) -> Any:
        """Each difference over its tolerance."""
        ratio = _distance(self.actual, self.expected) / self.tolerance
        return np.where(np.isinf(self.spread), 0, np.nan_to_num(ratio, nan=np.inf, posinf=np.inf))

    def bounds(self, contents: Sequence[Any]) -> Record:
        """The lowest and highest right bit patterns of the first lanes. None crosses zero."""
        lanes = self.lanes
        low = high = lanes.bits(contents)
        if lanes.is_float:
            size = np.abs(self.expected)
            ends = np.maximum(size - self.tolerance, 0), size + self.tolerance
            low, high = (
                np.where(np.isfinite(size), lanes.encode(np.copysign(end, self.expected)), low)
                for end in ends
            )
        arrays = {"indices": lanes.indices, "low": low, "high": high}
        place = lanes.buffer, lanes.start, lanes.stop, replay.element_size(lanes.kind)
        return {"place": place, **{k: v[:_MANY_LANES].tolist() for k, v in arrays.items()}}

    def keep(self, which: Any) -> None:
        self.lanes.indices = self.lanes.indices[which]
        self.expected, self.actual = self.expected[which], self.actual[which]
        self.spread = self.spread[which]


def _distance(one: Any, other: Any) -> Any:
    alike = (one == other) | (np.isnan(one) & np.isnan(other))
    return np.where(alike, 0, np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf))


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


class Reference:
    """One launch on the CPU. `text` is IR to run in place of the kernel's source."""

    def __init__(self, trace: Trace, launch: Record, text: str | None = None) -> None:
        self.trace, self.launch, self.text = trace, launch, text
        self.kernel = trace.read("kernels", launch["kernel"])
        self.before = [trace.buffer(each["before"]) for each in launch["buffers"]]
        #: For a reproducer: what the lanes that were last found wrong should hold.
        self.bounds: list[Record] = []

    def build(self, **options: Any) -> Any:
        if self.kernel["gluon"]:
            raise CannotJudge("the CPU back end does not compile Gluon")
        if self.kernel.get("dot_precision"):
            options["default_dot_input_precision"] = self.kernel["dot_precision"]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return kernels.build(self.trace, self.kernel, None, self.text, **options)
        except triton_graft.CompileError as error:
            reason = str(error).partition("\n")[0].rpartition(self.kernel["source"] + ".py:")[2]
            raise CannotJudge(
                f"the CPU back end refuses it: {reason.lstrip('0123456789: ')}"
            ) from None

    def run(self, compiled: Any) -> list[Any]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", triton_graft_cpu.OffsetWrapWarning)
                return replay.run(
                    compiled, self.launch, replay.HostMemory(self.launch, self.before)
                )
        except triton_graft_cpu.KernelError as error:
            detail = str(error).partition("): ")[2] or str(error)
            raise CannotJudge(f"on the CPU it fails: {detail}") from None

    @functools.cached_property
    def _plain(self) -> Any:
        return self.build()

    @functools.cached_property
    def expected(self) -> list[Any]:
        if "int_to_ptr" in self._plain.asm["ttir"] and self.traits["foreign_pointers"]:
            raise CannotJudge("it makes pointers from integers, into memory that was not recorded")
        return self.run(self._plain)

    @functools.cached_property
    def _perturbed(self) -> Any:
        with steered(noise_settings=ctypes.addressof(_settings)):
            return self.build(debug=False)

    @property
    def traits(self) -> Record:
        """What `graft-perturb` publishes."""
        return triton_graft.kernel_data(self._perturbed, "tools")

    def _sample(self, seed: int = 0, scale: float = 0, drift: float = 0, fill: int = 0) -> Any:
        _settings.seed, _settings.scale, _settings.drift, _settings.fill = seed, scale, drift, fill
        return self.run(self._perturbed)

    def require_valid_accesses(self) -> None:
        """A stray access or a race means that there is no one right answer."""
        self.run(self.build(cpu_check=True))

    def _drop_undefined(self, suspects: Sequence[_Suspects]) -> int:
        before = sum(len(each.spread) for each in suspects)
        if self.traits["undefined_lanes"]:
            zero = self._sample()
            for fill in _FILLS:
                filled = self._sample(fill=fill)
                for each in suspects:
                    each.keep(_distance(each.lanes.values(zero), each.lanes.values(filled)) == 0)
        return before - sum(len(each.spread) for each in suspects)

    def _drop_rounding(self, suspects: Sequence[_Suspects]) -> None:
        generator = random.Random(0)
        for count in range(_MAX_SAMPLES if self.traits["inexact"] else 0):
            excess = np.concatenate([each.excess() for each in suspects])
            hopeless = (excess > _HOPELESS).sum() >= _MANY_LANES
            if not len(excess) or (hopeless and count >= _SAMPLES_BEFORE_GIVING_UP):
                return
            # The extremes of the drift come first.
            drift = (-1.0) ** count if count < 2 else generator.uniform(-1, 1)
            sample = self._sample(generator.getrandbits(32), 1, drift)
            for each in suspects:
                moved = _distance(each.lanes.values(sample), each.expected)
                each.spread = np.maximum(each.spread, moved)
                each.keep(each.excess() > 1)

    def judge(self, actual: Sequence[Any]) -> Record:
        """The `verdict` is "right" or "wrong". Raises CannotJudge."""
        found = lanes_module.differing(self.launch, self.expected, actual)
        if not found:
            return {"verdict": "right", "undefined": 0}
        inexact = self.traits["inexact"]
        suspects = [
            _Suspects(x, x.values(self.expected), x.values(actual), 0.0 * x.indices, inexact)
            for x in found
        ]
        with np.errstate(all="ignore"):
            undefined = self._drop_undefined(suspects)
            self._drop_rounding(suspects)
            wrong = [
                (s.lanes, s.expected, s.actual, s.tolerance) for s in suspects if len(s.spread)
            ]
        if not wrong:
            return {"verdict": "right", "undefined": undefined}
        if self.traits["unmodelled"]:
            raise CannotJudge(f"the results differ, but {self.traits['unmodelled'][0]}")
        self.require_valid_accesses()
        with np.errstate(all="ignore"):
            self.bounds = [each.bounds(self.expected) for each in suspects if len(each.spread)]
        return summarize(wrong)
