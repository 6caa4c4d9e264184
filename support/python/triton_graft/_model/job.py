"""One call of `triton.compile`: what was asked for, and how it is going."""

import contextlib
import contextvars
import dataclasses
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from .._errors import GraftError
from .._keys.digest import digest_text
from . import facts
from . import snapshot as snapshots
from .facts import Facts
from .parameters import Leaf, item_at, leaves_of
from .snapshot import Snapshot
from .steps import Step

#: For each back end of our own, a function that makes its compiler, and its `variant`.
backends: dict[str, tuple[Callable[[], Any], Callable[[], object]]] = {}


@dataclasses.dataclass(frozen=True)
class Request:
    """All that Graft adds to a compilation, fixed when the compilation is asked for."""

    snapshot: Snapshot
    #: Stand in for the `default_options` of our back ends, which may read variables.
    backend_options: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    #: The facts to compile for. Missing codes come from `measured`, or else from the source.
    facts: Facts = Facts()
    #: The codes of the launch that asks, one for each of the function's parameters.
    measured: tuple[Any, ...] | None = None
    #: The divisibility of example arguments, by path. Only for a kernel whose launches are tested.
    examples: Mapping[tuple[int, ...], int] = dataclasses.field(default_factory=dict)
    #: Gives the kernels that the launched function has in memory for this snapshot and device.
    loaded: Callable[[], Mapping[Any, Any] | None] = dict
    #: What to take a pointer for, if nothing has been measured.
    may_be_large: bool = True
    #: Whether Inductor has written the kernel.
    is_from_inductor: bool = False
    #: Whether `triton.compile` sets up the kernel's launcher. Otherwise its caller does.
    prepares_launcher: bool = True
    #: The names of the options that the program gave. The others are the target's defaults.
    chosen_options: frozenset[str] = frozenset()


def specialized_bits(parameter: Any, bits: int) -> int:
    """Those of the facts that Triton's `do_not_specialize` settings leave to a parameter."""
    if parameter.is_constexpr:
        return 0
    is_exempt = parameter.do_not_specialize or parameter.do_not_specialize_on_alignment
    return bits & ~facts.DIVISIBILITY if is_exempt else bits


class Job:
    """It takes several attempts if a step fails and is left out, or if a switch disturbs one."""

    def __init__(self, request: Request, source: Any = None) -> None:
        self.request = request
        self.snapshot = request.snapshot
        self.source = source
        bits = facts.bits_of(self.snapshot.launch_facts)
        #: The run-time parameters, if any fact is asked about them, and the bits that each has.
        self.leaves = leaves_of(source) if source and bits else []
        self.asked_bits = [self._bits_for(leaf, bits) for leaf in self.leaves]
        codes = request.facts.codes or map(self._code_for, self.leaves)
        self.facts = Facts(
            request.facts.may_overlap or "overlap" not in self.snapshot.launch_facts,
            tuple(code & asked for code, asked in zip(codes, self.asked_bits)),
        )
        #: As the back end has parsed them, before any step has changed one.
        self.options: dict[str, Any] = {}
        #: Extensions that failed and would rather warn, and their steps that are not to run.
        self.failed: list[str] = []
        self.left_out: set[Step] = set()
        #: What each extension that has rescued the kernel is to do otherwise, by its name.
        self.remedies: dict[str, Any] = {}
        #: Whether the remedies are only being tried. Those that are kept have the kernel's own key.
        self.is_trial = False
        #: The stage of Triton's in which the present attempt has failed, and how far it had come.
        self.failure: tuple[str, Any] | None = None
        self.has_its_patches: Callable[[], bool] = lambda: True
        #: Whether an attempt has missed Triton's cache.
        self.has_missed = False
        #: Holds locks until the present attempt's kernel is in the cache, or it has failed.
        self.until_stored = contextlib.ExitStack()

    def _bits_for(self, leaf: Leaf, bits: int) -> int:
        if parameters := getattr(self.source.fn, "params", None):
            bits = specialized_bits(parameters[leaf.path[0]], bits)
        return bits if leaf.is_pointer else bits & facts.DIVISIBILITY * leaf.is_integer

    def _code_for(self, leaf: Leaf) -> int:
        if self.request.measured is not None:
            # A kernel that is preloaded may have other tuples than the latest launch had.
            with contextlib.suppress(IndexError, TypeError):
                return int(item_at(self.request.measured, leaf.path))
        hints = dict(self.source.attrs.get(leaf.path) or ())
        divisor = max(hints.get("tt.divisibility", 1), self.request.examples.get(leaf.path, 1))
        return int(
            facts.measure(divisor, facts.DIVISIBILITY) | facts.LARGE * self.request.may_be_large
        )

    @property
    def steps(self) -> list[Step]:
        return [step for each in self.snapshot.extensions for step in each.steps]

    @property
    def key(self) -> str:
        """Joins Triton's key. A kernel that lacks a step does not get that of one that has it."""
        if self.facts == Facts() and not self.failed and not self.is_trial:
            return self.snapshot.key
        left_out = [index for index, step in enumerate(self.steps) if step in self.left_out]
        failed = sorted(set(self.failed)), left_out
        trial = [self.remedies] * self.is_trial
        return digest_text(repr((self.snapshot.key, self.facts, self.asked_bits, failed, *trial)))

    @property
    def rescuers(self) -> list[Step]:
        return [it for it in self.steps if it.kind == "rescuer" and it not in self.left_out]

    def is_undisturbed(self) -> bool:
        return self.has_its_patches() and self.snapshot.with_present_libraries() is self.snapshot

    def confirm(self) -> None:
        """Stops an attempt whose output may not be what its key stands for."""
        if not self.is_undisturbed():
            raise GraftError("the extensions changed during the compilation")


#: For the next `triton.compile` in this thread.
requested: contextvars.ContextVar[Request | None] = contextvars.ContextVar("request", default=None)
running: contextvars.ContextVar[Job | None] = contextvars.ContextVar("job", default=None)

_bound: dict[int, Request] = {}


def bind(carrier: object, request: Request) -> None:
    """Has a target or a back end carry a request to whichever thread compiles with it."""
    _bound[id(carrier)] = request
    weakref.finalize(carrier, _bound.pop, id(carrier)).atexit = False


def bound_to(carrier: object) -> Request | None:
    return _bound.get(id(carrier))


def snapshot_for(backend: object) -> Snapshot:
    """The one that a back end is compiling with, or would compile with."""
    asker = running.get() or bound_to(backend)
    return asker.snapshot if asker else snapshots.pinned.get() or snapshots.latest


def cache_key(backend: object) -> str:
    """What the extensions add to a back end's hash."""
    return (running.get() or snapshot_for(backend)).key
