"""Finds why kernels' results have changed, from how the two Tritons translate them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from .._faults import Fault, kernel_name
from .._faults.fault import results_changed_by
from .._faults.places import short_name
from .._portable.outlines import CAST
from .._portable.trace import Record
from .causes import result_key

#: By kernel.
Outlines = Mapping[str, Sequence[Record]]


class _Change(NamedTuple):
    use: str
    removed: frozenset[str]
    added: frozenset[str]


def _changes(old: Sequence[Record], new: Sequence[Record], stage: str) -> Iterator[_Change]:
    before = {each["variant"]: each["uses"] for each in old if each["stage"] == stage}
    for each in new:
        if each["stage"] == stage and each["variant"] in before:
            was, now = before[each["variant"]], each["uses"]
            for use in {**was, **now}:
                first, second = frozenset(was.get(use, ())), frozenset(now.get(use, ()))
                if first != second:
                    yield _Change(short_name(use), first - second, second - first)


def _in_the_front_end(changes: Sequence[_Change]) -> tuple[str, ...]:
    # Once one use gives another type, those after it gain or lose a cast.
    uses = [x.use for x in changes if not all(map(CAST.match, x.removed | x.added))]
    return tuple(sorted(set(uses or [each.use for each in changes[:1]])))


def _in_the_passes(changes: Sequence[_Change]) -> str:
    removed = {x.split()[0] for each in changes for x in each.removed} - {"arith.constant"}
    added = {x.split()[0] for each in changes for x in each.added} - {"arith.constant"}
    if not removed or not added:
        return ""
    return (
        f"the ttir passes, which turn {', '.join(sorted(removed))} into {', '.join(sorted(added))}"
    )


def blame(
    wrong: Collection[str],
    right: Collection[str],
    old: Outlines,
    new: Outlines,
    passes: Mapping[str, str],
) -> dict[str, Fault]:
    """The fault of each wrong kernel. `passes` has the pass without which a kernel is right again.

    Failing that, it is the part of the language that has changed in the kernel. A change that a
    right kernel has too is harmless.
    """

    def changes(kernel: str, stage: str) -> Iterator[_Change]:
        return _changes(old.get(kernel, ()), new.get(kernel, ()), stage)

    def unexcused(stage: str) -> dict[str, list[_Change]]:
        harmless = {
            each for kernel in right if kernel not in wrong for each in changes(kernel, stage)
        }
        return {x: [each for each in changes(x, stage) if each not in harmless] for x in wrong}

    suspects = {kernel: _in_the_front_end(each) for kernel, each in unexcused("source").items()}
    certain = {uses[0] for uses in suspects.values() if len(uses) == 1}
    later, faults = unexcused("ttir"), {}
    for kernel, uses in suspects.items():
        known = certain.intersection(uses)
        culprit = " or ".join(known if len(known) == 1 else uses)
        culprit = passes.get(kernel) or culprit or _in_the_passes(later[kernel])
        key = results_changed_by(culprit) if culprit else result_key(kernel)
        at_fault = culprit or f"the kernel {kernel_name(kernel)}"
        is_named = bool(culprit) and " or " not in culprit
        faults[kernel] = Fault("result", "", at_fault, key, is_explained=is_named, kernel=kernel)
    return faults
