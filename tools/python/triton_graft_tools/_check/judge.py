"""Holds a launch's result against the CPU back end."""

import abc
import contextlib
import ctypes
import dataclasses
import functools
import random
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import triton_graft
import triton_graft_cpu
from triton_graft import launches

from .._portable.trace import Record
from .habits import has_atomics
from .lanes import MANY_LANES, Lanes, differing, grossly_differing, summarize
from .steering import steered, variable
from .tolerance import Suspects, distance, negligible

_MAX_SAMPLES, _SAMPLES_BEFORE_GIVING_UP = 32, 16
_FILLS = (1, 2, 3)
# The judge deals with undefined lanes and with the order of programs by itself.
_ACCESSES_ONLY = "-all,overwrites"
_KINDS = {
    triton_graft_cpu.OutOfBoundsError: "out_of_bounds",
    triton_graft_cpu.RaceError: "race",
    triton_graft_cpu.DeviceAssertionError: "assertion",
    triton_graft_cpu.DeadlockError: "deadlock",
}
_FOREIGN_POINTERS = "it makes pointers from integers, into memory that is not among its arguments"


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


class InvalidLaunch(CannotJudge):
    """The kernel itself is at fault, so there is no one right result."""

    def __init__(self, kind: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.finding = {"kind": kind, "message": message, **details}


def on_one_thread() -> contextlib.AbstractContextManager[None]:
    """Programs then run in the order of their ids."""
    return variable("OMP_NUM_THREADS", "1")


class Judge(abc.ABC):
    """One launch on the CPU. `before` has the content of each of its buffers."""

    def __init__(self, launch: Record, before: Sequence[Any]) -> None:
        self.launch, self.before = launch, before
        #: The lanes that were last found wrong, and for a reproducer, what they should hold.
        self.wrong_lanes: list[Lanes] = []
        self.bounds: list[Record] = []
        self._stays_in_bounds = self._is_valid = False

    @abc.abstractmethod
    def _compile(self, **options: Any) -> Any:
        """The kernel for the CPU."""

    @abc.abstractmethod
    def _execute(self, compiled: Any) -> list[Any]:
        """The buffers' contents after a launch."""

    @abc.abstractmethod
    def _locate(self, error: triton_graft_cpu.KernelError) -> tuple[str, Record]:
        """The message, and the file and line that it is about."""

    @property
    @abc.abstractmethod
    def _can_run_backwards(self) -> bool:
        """Whether there is another order of the programs that must work too."""

    def _build(self, **options: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return self._compile(**{"cpu_check": False, "cpu_exact_dots": True, **options})
        except triton_graft.CompileError as error:
            reason = re.sub(
                r".*(\.py:[\d: ]*|'cpu' failed on \w+: )", "", str(error).partition("\n")[0]
            )
            raise CannotJudge(f"the CPU back end refuses it: {reason}") from None

    def _run(self, compiled: Any) -> list[Any]:
        try:
            with warnings.catch_warnings(), launches.unexamined():
                warnings.simplefilter("ignore", triton_graft_cpu.OffsetWrapWarning)
                return self._execute(compiled)
        except triton_graft_cpu.KernelError as error:
            if "in none of the tensors" in str(error) and "int_to_ptr" in compiled.asm["ttir"]:
                raise CannotJudge(_FOREIGN_POINTERS) from None
            message, place = self._locate(error)
            raise InvalidLaunch(_KINDS.get(type(error), "misuse"), message, **place) from None

    @functools.cached_property
    def _plain(self) -> Any:
        return self._build()

    @property
    def binary(self) -> bytes:
        return bytes(self._plain.kernel)

    @functools.cached_property
    def expected(self) -> list[Any]:
        self.require_valid_accesses()
        with on_one_thread():
            return self._run(self._plain)

    @functools.cached_property
    def _perturbed(self) -> Any:
        with steered(noise_settings=ctypes.addressof(_settings)):
            return self._build(debug=False)

    @functools.cached_property
    def _perturbed_backwards(self) -> Any:
        with steered(noise_settings=ctypes.addressof(_settings), backwards=True):
            return self._build(debug=False)

    @property
    def traits(self) -> Record:
        """What `graft-perturb` publishes."""
        return triton_graft.kernel_data(self._perturbed, "tools")

    def _sample(
        self,
        seed: int = 0,
        scale: float = 0,
        drift: float = 0,
        fill: int = 0,
        backwards: bool = False,
    ) -> Any:
        _settings.seed, _settings.scale, _settings.drift, _settings.fill = seed, scale, drift, fill
        return self._run(self._perturbed_backwards if backwards else self._perturbed)

    @functools.cached_property
    def _checked(self) -> Any:
        checked = self._build(cpu_check=_ACCESSES_ONLY)
        if "int_to_ptr" in checked.asm["ttir"] and self.traits["foreign_pointers"]:
            raise CannotJudge(_FOREIGN_POINTERS)
        return checked

    def require_valid_accesses(self) -> None:
        """Runs in checked mode, which stops a stray access before it does harm."""
        if not self._stays_in_bounds:
            self._run(self._checked)
            self._stays_in_bounds = True

    def _require_any_order(self) -> None:
        """Checked mode does not see one program read what another writes."""
        if not self._can_run_backwards:
            return
        with steered(backwards=True):
            backwards = self._build()
        with on_one_thread():
            result = self._run(backwards)
            if not differing(self.launch, self.expected, result):
                return
            if self.traits["unmodelled"] and has_atomics(backwards.asm["ttir"]):
                return
            # The noise is that of one order of the additions, and the reverse may round far more.
            if self.traits["float_atomics"]:
                if not grossly_differing(self.launch, self.expected, result):
                    return
            try:
                differences = self.compare(result).get("differences")
            except CannotJudge:
                if self.traits["float_atomics"]:
                    return
                raise
        if differences:
            message = "one program reads what another writes, so their order changes the result"
            raise InvalidLaunch("race", message, differences=differences)

    def validate(self) -> None:
        """Raises InvalidLaunch, or CannotJudge if the CPU cannot tell."""
        if not self._is_valid:
            self.require_valid_accesses()
            self._require_any_order()
            self._is_valid = True

    def _mark_undefined(self, suspects: Sequence[Suspects]) -> list[Suspects]:
        """Returns those in whose tensor the launch wrote nothing that is defined."""
        if not self.traits["undefined_lanes"]:
            return []
        zero = self._sample()
        wholes = [dataclasses.replace(each.lanes, indices=None) for each in suspects]
        defined = [x.bits(zero) != x.bits(self.before) for x in wholes]
        for fill in _FILLS:
            filled = self._sample(fill=fill)
            for each, whole, written in zip(suspects, wholes, defined):
                each.undefined |= distance(each.lanes.values(zero), each.lanes.values(filled)) > 0
                written &= whole.bits(zero) == whole.bits(filled)
        return [each for each, written in zip(suspects, defined) if not written.any()]

    def _drop_rounding(self, suspects: Sequence[Suspects]) -> None:
        generator = random.Random(0)
        # How much a sum by atomics rounds depends on which programs come first.
        orders = 2 if self.traits["float_atomics"] and self._can_run_backwards else 1
        for count in range(_MAX_SAMPLES if self.traits["inexact"] else 0):
            is_hopeless = sum(each.count_hopeless() for each in suspects) >= MANY_LANES
            if not any(map(len, suspects)) or (is_hopeless and count >= _SAMPLES_BEFORE_GIVING_UP):
                return
            # The extremes of the drift come first, in each order.
            drift = (-1.0) ** count if count < 2 * orders else generator.uniform(-1, 1)
            backwards = count // 2 % orders == 1
            sample = self._sample(generator.getrandbits(32), 1, drift, backwards=backwards)
            for each in suspects:
                each.observe(sample)

    @np.errstate(all="ignore")
    def compare(self, actual: Sequence[Any]) -> Record:
        """As `judge`, without asking whether the order of the programs matters."""
        found = differing(self.launch, self.expected, actual)
        if not found:
            return {"verdict": "right", "undefined": 0}
        inexact = self.traits["inexact"]
        tiny = negligible(self.launch, self.before, self.expected)
        suspects = [Suspects(x, self.before, self.expected, actual, inexact, tiny) for x in found]
        meaningless = self._mark_undefined(suspects)
        self._drop_rounding(suspects)
        if wrong := [each for each in suspects if each.wrong().any()]:
            if self.traits["unmodelled"]:
                raise CannotJudge(f"the results differ, but {self.traits['unmodelled'][0]}")
            for each in wrong:
                each.keep(each.wrong())
            self.wrong_lanes = [each.lanes for each in wrong]
            self.bounds = [each.bounds(self.expected) for each in wrong]
            result = summarize([(s.lanes, s.expected, s.actual, s.tolerance) for s in wrong])
            return {**result, "is_marginal": all(each.is_marginal() for each in wrong)}
        undefined = sum(int(each.undefined.sum()) for each in suspects)
        for each in suspects:
            if each in meaningless and each.undefined.any():
                name = each.lanes.locate(int(each.lanes.indices[0]))[0]
                raise CannotJudge(
                    f"{name} differs, but all that it is given depends on a masked load with no "
                    "`other`"
                )
            each.keep(~each.undefined)
            if len(each):
                raise CannotJudge(each.describe_doubt())
        return {"verdict": "right", "undefined": undefined}

    def judge(self, actual: Sequence[Any]) -> Record:
        """The `verdict` is "right" or "wrong". Raises as `validate` does."""
        self.validate()
        return self.compare(actual)
