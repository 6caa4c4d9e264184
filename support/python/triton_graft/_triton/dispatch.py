"""Sends each launch to the version of a kernel that was compiled for its facts.

Only a kernel whose compilation has read a fact is tested, and only for the facts that were read.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._model import facts
from .._model.facts import DIVISIBILITY, LARGE_BYTES, MOST_DIVISIBLE, Facts, tensor_types
from .._model.parameters import Leaf, item_at, leaves_of
from .._model.progress import stored_in
from . import launchers
from .launch_info import Launcher, Layer, launcher_of

Recompile = Callable[[Facts], Any]


class Assumptions:
    """What one version of a kernel takes to be true of a launcher's arguments."""

    def __init__(self, kernel: Any, tests_overlap: bool, leaves: Sequence[Leaf] = ()) -> None:
        """`leaves` are for a launcher that has its arguments in other places than Triton's."""
        self.tests_overlap = tests_overlap
        stored = stored_in(kernel).get("facts", {})
        leaves = leaves or leaves_of(kernel.src)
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
        #: Of an integer that has a divisibility, the lowest bits are known. They are quick to test.
        self._quick = [
            (place, bits, code, (2 * code - 1) % MOST_DIVISIBLE, code % MOST_DIVISIBLE)
            for place, bits, code in self._read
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

    def match(self, values: tuple[Any, ...]) -> bool:
        """Whether each code that the version has read is that of its argument."""
        for place, bits, code, mask, low in self._quick:
            value = values[place[0]] if len(place) == 1 else item_at(values, place)
            if type(value) is int and bits == DIVISIBILITY:
                if value & mask != low:
                    return False
            elif facts.measure(value, bits) != code:
                return False
        return True

    def hold(self, values: tuple[Any, ...]) -> bool:
        """Whether the version is right for these arguments, even if another would be faster."""
        return (self.may_overlap or not self.overlap(values)) and all(
            facts.implies(facts.measure(item_at(values, place), bits), code)
            for place, bits, code in self._read
        )


class Version(NamedTuple):
    #: Triton's CompiledKernel.
    kernel: Any
    assumed: Assumptions
    #: Takes the arguments that the dispatcher does, and tests nothing.
    launch: Launcher


class Dispatcher(Layer):
    def __init__(self, assumed: Assumptions, recompile: Recompile, launcher: Launcher) -> None:
        super().__init__(launcher)
        self._recompile = recompile
        self._assumed = assumed
        self._small_places = assumed.small_places()
        #: None for a version that cannot be compiled or loaded.
        self._versions: dict[Facts, Version | None] = {}

    def _load(self, wanted: Facts) -> Version:
        kernel = self._recompile(wanted)
        launchers.prepare(kernel)
        kernel._init_handles()

        def launch(*values: Any) -> Any:
            launcher = launcher_of(kernel)
            return launcher(*values[:4], kernel.function, kernel.packed_metadata, *values[6:])

        return Version(kernel, Assumptions(kernel, self._assumed.tests_overlap), launch)

    def _add_version(self, wanted: Facts, values: tuple[Any, ...]) -> Version | None:
        """None if it fails, and this kernel is right as well."""
        is_optional = self._assumed.hold(values)
        if is_optional and wanted in self._versions:
            return None
        try:
            self._versions[wanted] = self._load(wanted)
        except Exception:
            if not is_optional:
                raise
            self._versions[wanted] = None  # It may not fit in the GPU.
        return self._versions[wanted]

    def _version(self, may_overlap: bool, values: tuple[Any, ...]) -> Version | None:
        for wanted, version in list(self._versions.items()):
            if version and wanted.may_overlap == may_overlap and version.assumed.match(values):
                break
        else:
            wanted = Facts(may_overlap, self._assumed.codes(values))
            version = self._versions.get(wanted) or self._add_version(wanted, values)
        if version and not may_overlap:
            assumed = version.assumed
            if not assumed.may_overlap and assumed.overlap(values):
                # It depends on other pairs than this one does.
                return self._version(True, values)
        return version

    def compares_any(self) -> bool:
        """Whether overlap matters to this version, or to one that a launch has gone to."""
        others = (version.assumed for version in self._versions.values() if version)
        return any(each._pairs for each in (self._assumed, *others))

    def _other(self, values: tuple[Any, ...]) -> Version | None:
        assumed = self._assumed
        overlap = assumed.overlap(values)
        if overlap == assumed.may_overlap and assumed.match(values):
            return None
        return self._version(overlap, values)

    def other_version(self, values: tuple[Any, ...]) -> Any:
        """The kernel that a launch goes to, or None if it stays with this one."""
        return (other := self._other(values)) and other.kernel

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
        other = self._other(values)
        return other.launch(*values) if other else self._launcher(*values)


def is_needed(kernel: Any, *, tests_overlap: bool = True) -> bool:
    """Whether the kernel's code depends on facts that each launch must test."""
    stored = stored_in(kernel).get("facts", {})
    return any(stored.get("read", ())) or (
        tests_overlap and bool(stored.get("pairs") or stored.get("unpaired"))
    )


def prepare(kernel: Any, recompile: Recompile, *, tests_overlap: bool = True) -> None:
    """As `launchers.prepare`, with a test of the facts if the kernel depends on any."""
    if is_needed(kernel, tests_overlap=tests_overlap):
        assumed = Assumptions(kernel, tests_overlap)
        launchers.prepare(kernel, functools.partial(Dispatcher, assumed, recompile))
    else:
        launchers.prepare(kernel)
