"""Sends each launch to the version of a kernel that was compiled for its facts.

Only a kernel whose compilation has read a fact is tested, and only for the facts that were read.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

from .._model import facts
from .._model.facts import LARGE_BYTES, Facts, tensor_types
from .._model.parameters import item_at, leaves_of
from .._model.progress import stored_in
from . import launchers
from .launchers import Launcher

Recompile = Callable[[Facts], Any]


class _Assumptions:
    """What one version of a kernel takes to be true of a launcher's arguments."""

    def __init__(self, kernel: Any, tests_overlap: bool) -> None:
        stored = stored_in(kernel).get("facts", {})
        leaves = leaves_of(kernel.src)
        memory = [leaf.place for leaf in leaves if leaf.is_pointer or leaf.is_descriptor]
        pairs = stored.get("pairs", ()) if tests_overlap else ()
        if tests_overlap and stored.get("unpaired"):
            pairs = list(itertools.combinations(range(len(memory)), 2))
        used = sorted({place for pair in pairs for place in pair})
        self.may_overlap = stored.get("may_overlap", True)
        self._compared = [memory[place] for place in used]
        self._pairs = [(used.index(first), used.index(second)) for first, second in pairs]
        self._asked = [(leaf.place, bits) for leaf, bits in zip(leaves, stored.get("asked", ()))]
        self._read = [
            (leaf.place, bits, code & bits)
            for leaf, bits, code in zip(leaves, stored.get("read", ()), stored.get("codes", ()))
            if bits
        ]

    def small_places(self) -> list[int] | None:
        """Where the tensors are, if all that the kernel assumes is that they are not large."""
        is_all = all(
            (len(place), bits, code) == (1, facts.LARGE, 0) for place, bits, code in self._read
        )
        return [place[0] for place, _, _ in self._read] if is_all and not self._pairs else None

    def overlap(self, values: tuple[Any, ...]) -> bool:
        """Whether a pair shares memory. Without pairs, what the kernel took to be so."""
        if not self._pairs:
            return bool(self.may_overlap)
        spans = [facts.reach(item_at(values, place)) for place in self._compared]
        for first, second in self._pairs:
            if spans[first][0] < spans[second][1] and spans[second][0] < spans[first][1]:
                return True
        return False

    def codes(self, values: tuple[Any, ...]) -> tuple[int, ...]:
        return tuple([facts.measure(item_at(values, place), bits) for place, bits in self._asked])

    def codes_match(self, values: tuple[Any, ...]) -> bool:
        for place, bits, code in self._read:
            if facts.measure(item_at(values, place), bits) != code:
                return False
        return True

    def hold(self, values: tuple[Any, ...]) -> bool:
        """Whether the version is right for these arguments, even if another would be faster."""
        return (self.may_overlap or not self.overlap(values)) and all(
            facts.implies(facts.measure(item_at(values, place), bits), code)
            for place, bits, code in self._read
        )


class Dispatcher(launchers.Layer):
    def __init__(
        self, kernel: Any, recompile: Recompile, tests_overlap: bool, launcher: Launcher
    ) -> None:
        super().__init__(launcher)
        self._recompile = recompile
        self._tests_overlap = tests_overlap
        self._assumed = _Assumptions(kernel, tests_overlap)
        self._small_places = self._assumed.small_places()
        #: None for a version that cannot be compiled or loaded.
        self._versions: dict[Facts, tuple[Any, _Assumptions] | None] = {}

    def _version(self, wanted: Facts, values: tuple[Any, ...]) -> Any:
        """The kernel for these facts, or None if it fails and this one is right as well."""
        version = self._versions.get(wanted)
        if version is None:
            is_optional = self._assumed.hold(values)
            if is_optional and wanted in self._versions:
                return None
            try:
                kernel = self._recompile(wanted)
                launchers.prepare(kernel)
                kernel._init_handles()
            except Exception:
                if not is_optional:
                    raise
                self._versions[wanted] = None  # It may not fit in the GPU.
                return None
            version = self._versions[wanted] = kernel, _Assumptions(kernel, self._tests_overlap)
        kernel, assumed = version
        if not wanted.may_overlap and not assumed.may_overlap and assumed.overlap(values):
            # It depends on other pairs than this one does.
            return self._version(dataclasses.replace(wanted, may_overlap=True), values)
        return kernel

    def compares_any(self) -> bool:
        """Whether overlap matters to this version, or to one that a launch has gone to."""
        others = (version[1] for version in self._versions.values() if version)
        return any(each._pairs for each in (self._assumed, *others))

    def other_version(self, values: tuple[Any, ...]) -> Any:
        """The kernel that a launch goes to, or None if it stays with this one."""
        assumed = self._assumed
        overlap = assumed.overlap(values)
        if overlap == assumed.may_overlap and assumed.codes_match(values):
            return None
        return self._version(Facts(overlap, assumed.codes(values)), values)

    def __call__(self, *values: Any) -> Any:
        # Nearly every launch under `widen` is of this kind, so it is spared the calls below.
        if (places := self._small_places) is not None:
            for place in places:
                value = values[place]
                if (
                    type(value) not in tensor_types
                    or value.untyped_storage().nbytes() >= LARGE_BYTES
                ):
                    break
            else:
                return self._launcher(*values)
        if (other := self.other_version(values)) is None:
            return self._launcher(*values)
        launcher = launchers.launcher_of(other)
        return launcher(*values[:4], other.function, other.packed_metadata, *values[6:])


def is_needed(kernel: Any, *, tests_overlap: bool = True) -> bool:
    """Whether the kernel's code depends on facts that each launch must test."""
    stored = stored_in(kernel).get("facts", {})
    return any(stored.get("read", ())) or (
        tests_overlap and bool(stored.get("pairs") or stored.get("unpaired"))
    )


def prepare(kernel: Any, recompile: Recompile, *, tests_overlap: bool = True) -> None:
    """As `launchers.prepare`, with a test of the facts if the kernel depends on any."""
    dispatcher = functools.partial(Dispatcher, kernel, recompile, tests_overlap)
    needed = is_needed(kernel, tests_overlap=tests_overlap)
    launchers.prepare(kernel, dispatcher if needed else None)
