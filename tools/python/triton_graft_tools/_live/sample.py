"""Runs as many of a launch's programs on the CPU as is cheap, and judges what they write.

It starts with a part of the launch's memory, and asks for each other page that a run has touched.
"""

import math
import time
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import triton

import triton_graft_cpu

from .._check.habits import computes_in_assembly
from .._check.judge import CannotJudge, InvalidLaunch, Judge, on_one_thread
from .._check.lanes import partition
from .._check.steering import sample_settings, sampled, steered
from .._check.wording import describe_difference
from .._portable.trace import Record
from .memory import PAGE, Excerpt, Pages, Tensor, size_of
from .sparse import SparseMemory
from .subject import Subject

#: The sample grows until one run of it takes this long, or needs this much more memory.
_SECONDS, _BYTES = 0.04, 6 << 20
#: Only a whole launch can be judged by what it adds up atomically.
_ALLOWANCE_FOR_ATOMICS = 8
#: The first program and the last.
_FEWEST_PROGRAMS = 2
_MOST_GROWTH = 128
_MOST_BYTES = 96 << 20
#: Each follows addresses one step further.
_MOST_REQUESTS = 24
_MOST_PROGRAMS = 1 << 32


class Sample(Judge):
    """Call `prepare`, then `advance` until it wants no more pages, and then `judge_result`."""

    def __init__(self, subject: Subject, target: Any) -> None:
        """`target` is the CPU's."""
        super().__init__({}, [])
        self._subject, self._target = subject, target
        self._is_renumbered = subject.can_be_sampled

    def _compile(self, **options: Any) -> Any:
        subject = self._subject
        options = {
            **subject.record["options"],
            "default_dot_input_precision": subject.options.get("default_dot_input_precision"),
            # The CPU's own kernels are held against code that its optimiser has not seen.
            "cpu_general": subject.target.backend == self._target.backend,
            **options,
        }
        with steered(sample=self._is_renumbered or None):
            return triton.compile(subject.source, target=self._target, options=options)

    def _execute(self, compiled: Any) -> list[Any]:
        self._memory = SparseMemory(self._whole, self._pages, self.before)
        with triton_graft_cpu.active():
            launcher = compiled[(self._count, 1, 1) if self._is_renumbered else self._whole["grid"]]
            start = time.perf_counter()
            launcher(*self._memory.arguments)
            self._seconds = time.perf_counter() - start
        return self._memory.contents()

    def _locate(self, error: triton_graft_cpu.KernelError) -> tuple[str, Record]:
        where, _, _ = str(error).partition(": in ")
        return where, {}

    @property
    def _can_run_backwards(self) -> bool:
        return self._is_renumbered and self._count > 1

    def build(self, with_noise: bool) -> None:
        """Only leaves a build in the cache. They do not depend on the launch."""
        _ = self._perturbed if with_noise else self._checked

    def prepare(self, launch: Record) -> str:
        """Returns why the CPU cannot run the launch, or ""."""
        self.launch = self._whole = launch
        self._total = math.prod(launch["grid"])
        self._count = min(_FEWEST_PROGRAMS, self._total) if self._is_renumbered else self._total
        #: The most programs that have run on nothing but the launch's own data.
        self._complete = 0
        self._pages: Pages = [np.zeros(0, np.int64) for _ in launch["buffers"]]
        self.before: list[Any] = [np.zeros(0, np.uint8) for _ in launch["buffers"]]
        self._given = self._requests = 0
        self._seconds = 0.0
        if self._total > _MOST_PROGRAMS:
            return f"it has more than {_MOST_PROGRAMS:,} programs"
        sampled.update(sample_settings(launch["grid"]))
        try:
            self.build(with_noise=False)
        except CannotJudge as reason:
            return str(reason)
        if computes_in_assembly(self._checked.asm["ttir"]):
            # The CPU runs it, but could not call a difference wrong. Another build can.
            return "the CPU does not know how a GPU rounds or packs its inline assembly"
        return ""

    def _take_in(self, pages: Pages, rows: Sequence[Any]) -> None:
        for index, (new, content) in enumerate(zip(pages, rows, strict=True)):
            if len(new):
                numbers = np.concatenate([self._pages[index], new])
                order = np.argsort(numbers, kind="stable")
                merged = np.concatenate([self.before[index].reshape(-1, PAGE), content])
                self._pages[index], self.before[index] = numbers[order], merged[order].ravel()
        self._given = self._given or size_of(self._pages)

    def _next_count(self) -> int:
        allowance = _ALLOWANCE_FOR_ATOMICS if self._subject.has_atomics else 1
        fetched = size_of(self._pages) - self._given
        room = allowance * min(_SECONDS / max(self._seconds, 1e-6), _BYTES / max(fetched, 1))
        if room * self._count >= self._total / 2 and self._total <= _MOST_GROWTH * self._count:
            return self._total
        return min(int(self._count * min(room, _MOST_GROWTH)), self._total) if room >= 2 else 0

    def _grow(self) -> Pages | None:
        """The pages that the next run needs, or None when the sample is as large as it gets."""
        while True:
            fault = None
            try:
                with on_one_thread():
                    result = self._run(self._checked)
            except InvalidLaunch as error:
                fault = error  # It may come of the zeros in a page that is still missing.
            if size_of(missed := self._memory.missed()):
                self._requests += 1
                is_allowed = size_of(missed) + size_of(self._pages) <= _MOST_BYTES
                if is_allowed and self._requests <= _MOST_REQUESTS:
                    return missed
                if self._complete in (0, self._count):
                    raise CannotJudge("even its fewest programs touch too much memory for the CPU")
                self._count, self._requests = self._complete, _MOST_REQUESTS
                continue
            if fault:
                raise fault
            self._complete, self.expected = self._count, result
            if self._requests >= _MOST_REQUESTS or self._next_count() <= self._count:
                return None
            self._count = self._next_count()

    def _find_writes(self, read: Collection[int], written: Collection[int]) -> list[Any]:
        """For each buffer, which bytes the programs have written, as far as that can be told."""
        masks = [one != other for one, other in zip(self.before, self.expected)]
        # A write of the value that was there shows only in a run that starts with another.
        if unread := [index for index in written if index not in read]:
            before = self.before
            self.before = [~each if index in unread else each for index, each in enumerate(before)]
            try:
                with on_one_thread():
                    again = self._run(self._checked)
            finally:
                self.before = before
            for index in unread:
                masks[index] = again[index] == self.expected[index]
        for lanes in partition(self.launch, self.before):
            elements = lanes.bits(masks)
            elements[elements != 0] = int.from_bytes(b"\1" * elements.itemsize, "little")
        return masks

    def _choose_what_counts(self, read: Sequence[Tensor], written: Sequence[Tensor]) -> Record:
        self._excerpt = Excerpt(self._whole, self._pages)
        self.launch, self._stays_in_bounds = self._excerpt.launch, True
        inputs, outputs = ({each.allocation for each in it} for it in (read, written))
        self._counts = self._find_writes(inputs, outputs)
        spans = {}
        for index, mask in enumerate(self._counts):
            if mask.any():
                ends = int(mask.argmax()), len(mask) - 1 - int(mask[::-1].argmax())
                low, high = (self._excerpt.offset_of(index, end) for end in ends)
                spans[index] = low, high + 1
        is_whole, is_partial = self._count == self._total, False
        if is_whole:
            # So that a write where there should be none is seen too.
            for tensor in filter(lambda it: it.is_dense, written):
                low, high = (self._excerpt.place_of(tensor.allocation, it) for it in tensor.span)
                self._counts[tensor.allocation][low:high] = True
        elif self._subject.has_atomics:
            for index in inputs & outputs:
                self._counts[index][:], is_partial = False, True
        if not is_whole and not any(mask.any() for mask in self._counts):
            raise CannotJudge(
                "it is too large to run whole on the CPU, and "
                + ("it writes only by atomics" if is_partial else "a sample of it changes nothing")
            )
        pages = [it if index in outputs else it[:0] for index, it in enumerate(self._pages)]
        return {"programs": self._count, "is_partial": is_partial, "pages": pages, "spans": spans}

    def advance(
        self, pages: Pages, rows: Sequence[Any], read: Sequence[Tensor], written: Sequence[Tensor]
    ) -> Record:
        """Takes in these pages, as they are before the launch. The result is one of three.

        - `wanted` has the pages to call it with next.
        - `reason` says why the launch cannot be judged, and `is_invalid` if that is its own fault.
        - `programs` have run, and written within `spans`. `judge_result` needs `pages`. If the
          result `is_partial`, it leaves out the tensors that the kernel writes by atomics.
        """
        self._take_in(pages, rows)
        try:
            if (wanted := self._grow()) is not None:
                return {"wanted": wanted}
            return self._choose_what_counts(read, written)
        except CannotJudge as error:
            return _unjudged(error)

    def judge_result(self, rows: Sequence[Any]) -> Record:
        """The `verdict` is "right", "wrong" with `differences` and `bounds`, or "unjudged"."""
        actual = [
            np.where(counts, content.ravel(), expected) if len(content) else expected
            for counts, content, expected in zip(self._counts, rows, self.expected, strict=True)
        ]
        try:
            result = self.compare(actual)
            bounds = self.bounds
            if result.get("is_marginal"):
                # The tolerance is statistical, and a program must not be stopped on a whisker.
                first = self._excerpt.in_whole(result, [])["differences"][0]
                told = describe_difference(first, "the CPU")
                raise CannotJudge(f"it differs by little more than rounding explains ({told})")
            if result["verdict"] == "wrong":
                self.validate()
        except CannotJudge as error:
            return _unjudged(error)
        return self._excerpt.in_whole(result, bounds)

    def inputs(self) -> tuple[Pages, Sequence[Any]]:
        return self._pages, self.before


def _unjudged(error: CannotJudge) -> Record:
    reason = str(error)
    if isinstance(error, InvalidLaunch):
        kind = error.finding["kind"].replace("_", " ")
        reason = f"the CPU finds a fault of its own, which `graft check` explains ({kind}: {error})"
    return {"verdict": "unjudged", "reason": reason, "is_invalid": isinstance(error, InvalidLaunch)}
