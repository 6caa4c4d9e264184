"""The memory of a launch that is under way, which is read a page at a time."""

import copy
import dataclasses
import mmap
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._portable import replay
from .._portable.trace import Record
from .._record.arguments import describe
from .._record.memory import Region, View
from .._record.source import Unsupported

PAGE = mmap.PAGESIZE

#: For each allocation, the numbers of some of its pages, in order.
Pages = list[Any]
#: From one byte of an allocation up to another.
Span = tuple[int, int]


def size_of(pages: Pages) -> int:
    return PAGE * sum(map(len, pages))


def pages_in(span: Span) -> Any:
    return np.arange(span[0] // PAGE, -(-span[1] // PAGE))


def _on_host(data: Any) -> Any:
    return data if isinstance(data, np.ndarray) else data.cpu().numpy()


class Allocation:
    """One that some arguments point into. Offsets count from an aligned address before it."""

    def __init__(self, region: Region) -> None:
        whole = (view for view in region.views if view.allocation == (region.low, region.high))
        if (owner := next(whole, None)) is None:
            raise Unsupported("two of its tensors share a part of their storages")
        #: Its bytes, as an array or a tensor.
        self.data = owner.window(region.low, region.high)
        self.padding = region.low % replay.ALIGNMENT
        self.size = -(-(self.padding + len(self.data)) // PAGE) * PAGE

    def between(self, span: Span) -> Any:
        return self.data[max(span[0] - self.padding, 0) : max(span[1] - self.padding, 0)]

    def parts(self, pages: Any) -> Iterator[tuple[Any, Any, Any]]:
        """Where these pages are: each `array[index]`, and its place among a row for each page."""
        first, last = int(self.padding > 0), (self.padding + len(self.data)) // PAGE
        is_full = (first <= pages) & (pages < last)
        if is_full.any():
            full = self.between((first * PAGE, last * PAGE)).reshape(-1, PAGE)
            yield full, pages[is_full] - first, is_full
        for row in np.flatnonzero(~is_full):
            start = int(pages[row]) * PAGE
            part, skipped = self.between((start, start + PAGE)), self.padding * (not start)
            yield part, np.arange(len(part)), (row, slice(skipped, skipped + len(part)))

    def read(self, pages: Any) -> Any:
        """A row for each page. What is outside the allocation reads as zero."""
        rows = np.zeros((len(pages), PAGE), np.uint8)
        for array, index, place in self.parts(pages):
            rows[place] = _on_host(array[index])
        return rows


@dataclasses.dataclass(frozen=True)
class Tensor:
    """Where one argument lies."""

    allocation: int
    span: Span
    is_dense: bool


def _reach_everywhere(pointer: Record, allocation: Allocation) -> None:
    """A kernel may go beside a view. Checked mode gives a tensor all between overlapping axes."""
    size = replay.element_size(pointer["type"])
    below, above = pointer["offset"] // size, (len(allocation.data) - pointer["offset"]) // size
    pointer["offset"] += allocation.padding
    pointer["shape"], pointer["strides"] = (
        ([above, below + 1], [1, -1]) if below else ([above], [1])
    )


class Memory:
    """All that a launch's arguments point into. Raises `Unsupported` if that cannot be told."""

    def __init__(self, source: Any, grid: Sequence[int], arguments: dict[str, Any]) -> None:
        described, regions = describe(arguments, source.signature, whole=True)
        self._arguments = [arguments[name] for name in described]
        self.allocations = [Allocation(region) for region in regions]
        self.tensors: dict[str, Tensor] = {}
        for name, pointer in replay.pointers(described):
            allocation, size = (
                self.allocations[pointer["buffer"]],
                replay.element_size(pointer["type"]),
            )
            strides = tuple(step * size for step in pointer["strides"])
            start = pointer["offset"] + allocation.padding
            view = View(start, tuple(pointer["shape"]), strides, size, (0, 0))
            self.tensors[name] = Tensor(pointer["buffer"], view.span, view.is_dense)
            _reach_everywhere(pointer, allocation)
        #: As in a trace.
        self.launch: Record = {
            "grid": list(grid),
            "arguments": described,
            "buffers": [{"misalignment": 0, "size": each.size} for each in self.allocations],
        }

    def _pages_of(self, spans: Sequence[tuple[int, Any]]) -> Pages:
        """With the page that each pointer points into, which an `Excerpt` counts from."""
        found: list[list[Any]] = [[] for _ in self.allocations]
        for _, pointer in replay.pointers(self.launch["arguments"]):
            found[pointer["buffer"]].append([pointer["offset"] // PAGE])
        for index, pages in spans:
            found[index].append(pages)
        merged = (np.unique(np.concatenate(each)).astype(np.int64) for each in found)
        return [it[it < each.size // PAGE] for it, each in zip(merged, self.allocations)]

    def smallest_tensors(self, most_bytes: int) -> Pages:
        """All of as many as fit. Those that say where the others are read are usually small."""
        chosen = []
        for tensor in sorted(set(self.tensors.values()), key=lambda it: it.span[1] - it.span[0]):
            if (most_bytes := most_bytes - (tensor.span[1] - tensor.span[0])) >= 0:
                chosen.append((tensor.allocation, pages_in(tensor.span)))
        return self._pages_of(chosen)

    def spread_over(self, names: Collection[str], most_bytes: int) -> Pages:
        """Pages from end to end of each of these tensors."""
        chosen = []
        for tensor in (self.tensors[name] for name in names):
            first, last = tensor.span[0] // PAGE, (tensor.span[1] - 1) // PAGE
            count = min(last - first + 1, max(most_bytes // len(names) // PAGE, 2))
            chosen.append((tensor.allocation, np.linspace(first, last, max(count, 0)).round()))
        return self._pages_of(chosen)

    def read(self, pages: Pages) -> list[Any]:
        return [each.read(numbers) for each, numbers in zip(self.allocations, pages, strict=True)]

    def moved_to(self, copies: Mapping[int, Any]) -> "Memory":
        """The same, with these copies of the `data` of some allocations in place of them."""
        moved = copy.copy(self)
        moved.allocations = list(map(copy.copy, self.allocations))
        for index, data in copies.items():
            moved.allocations[index].data = data
        records = self.launch["arguments"].values()
        moved._arguments = [moved._point(*it, copies) for it in zip(self._arguments, records)]
        return moved

    def _point(self, value: Any, record: Record, moved: Collection[int]) -> Any:
        if "items" in record:
            return tuple(self._point(*it, moved) for it in zip(value, record["items"]))
        if "base" in record:
            value = copy.copy(value)
            vars(value)["base"] = self._point(value.base, record["base"], moved)
        elif record.get("buffer") in moved:
            return self.allocations[record["buffer"]].between((record["offset"], sys.maxsize))
        return value

    @property
    def arguments(self) -> list[Any]:
        """What a launcher takes."""
        return list(self._arguments)


class Excerpt:
    """Some pages of each allocation, end to end, as if they were all of it."""

    def __init__(self, launch: Record, pages: Pages) -> None:
        self._whole, self._pages = launch, pages
        self.launch = copy.deepcopy(launch)
        for _, pointer in replay.pointers(self.launch["arguments"]):
            pointer["offset"] = self.place_of(pointer["buffer"], pointer["offset"])

    def place_of(self, buffer: int, offset: int) -> int:
        """Of a byte, or else of the next that is there."""
        pages = self._pages[buffer]
        row = int(np.searchsorted(pages, offset // PAGE))
        return row * PAGE + offset % PAGE * int(row < len(pages) and pages[row] == offset // PAGE)

    def offset_of(self, buffer: int, place: int) -> int:
        return int(self._pages[buffer][place // PAGE]) * PAGE + place % PAGE

    def in_whole(self, result: Record, bounds: Sequence[Record]) -> Record:
        """A verdict and its `bounds`, with the offsets that the allocations have."""
        ours, theirs = (dict(replay.pointers(it["arguments"])) for it in (self.launch, self._whole))
        for each in result.get("differences", ()):
            pointer = ours[each["argument"]]
            size = replay.element_size(pointer["type"])
            offset = self.offset_of(pointer["buffer"], pointer["offset"] + each["offset"] * size)
            each["offset"] = (offset - theirs[each["argument"]]["offset"]) // size
        moved = []
        for each in bounds if result["verdict"] == "wrong" else ():
            buffer, start, _, size = each["place"]
            indices = [self.offset_of(buffer, start + it * size) // size for it in each["indices"]]
            stop = self._whole["buffers"][buffer]["size"] - -start % size
            moved.append({**each, "place": (buffer, start % size, stop, size), "indices": indices})
        return {**result, "bounds": moved}
