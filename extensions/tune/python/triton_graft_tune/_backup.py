"""Saves what trials may write, and puts it back."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from triton_graft import system
from triton_graft.compilations import Accesses

from . import _addresses
from ._memory import (
    Allocation,
    Bytes,
    View,
    are_equal,
    assign,
    is_array,
    is_memory,
    leaves,
    moved,
    view_of,
)

#: How far on each side of a tensor its allocation is watched. Kernels do write past a view.
MARGIN_BYTES = 256 << 20
#: What a copy leaves free, for the program's hooks, the driver and the workers.
_SPARE_BYTES = 512 << 20

Replace = Callable[[Any], Any]
Launch = Callable[[Replace], object]


class CannotSave(Exception):
    """Trials would change what could not be put back. The text says why."""


def room_on(device: str) -> int:
    if device == "cpu":
        return system.free_memory()
    cuda = sys.modules["torch"].cuda
    unused = cuda.memory_reserved(device) - cuda.memory_allocated(device)
    return int(cuda.mem_get_info(device)[0] + unused)


def _copy_on(device: str, data: Any) -> Any:
    """None if there is no room."""
    # The hook behind `restore_value` may make one more.
    if room_on(device) < min(_SPARE_BYTES, 16 * len(data)) + len(data) * (1 + (device != "cpu")):
        return None
    try:
        return data.copy() if is_array(data) else data.to(device, copy=True)
    except MemoryError:
        return None
    except RuntimeError as error:
        if type(error).__name__ == "OutOfMemoryError" or "can't allocate memory" in str(error):
            return None
        raise


class _Saved:
    """A copy of one stretch of an allocation. Only the views that are written are put back, since
    other threads may be at work beside them."""

    def __init__(self, view: View) -> None:
        allocation, elements = view.allocation, view.elements
        self.allocation = allocation
        self.views: set[Bytes] = set()
        self.low = max(elements.offset - MARGIN_BYTES, 0)
        self.high = min(elements.end + MARGIN_BYTES, allocation.size)
        self._all = Bytes.between(self.low, self.high)
        data = allocation.data[self.low : self.high]
        self._copy = _copy_on(allocation.device, data)
        if self._copy is None and allocation.device != "cpu":
            self._copy = _copy_on("cpu", data)
        if self._copy is None:
            raise CannotSave(f"there is no room for a copy of {len(data):,} bytes that it writes")

    def holds(self, view: View) -> bool:
        return view.allocation == self.allocation and (
            self.low <= view.elements.offset and view.elements.end <= self.high
        )

    def _pairs(self, data: Any, views: Iterable[Bytes]) -> Iterable[tuple[Any, Any]]:
        pieces = (piece for view in views for piece in view.pieces())
        return ((it.within(data), it.within(self._copy, self.low)) for it in pieces)

    def put_back(self, data: Any = None) -> None:
        for present, saved in self._pairs(
            self.allocation.data if data is None else data, self.views
        ):
            # Host memory may be a file's, which is not to be written without need.
            if self.allocation.device != "cpu" or not are_equal(present, saved):
                assign(present, saved)

    def _matches(self, data: Any) -> bool:
        return all(are_equal(*pair) for pair in self._pairs(data, [self._all]))

    def _is_overrun_by(self, launch: Launch) -> bool:
        """Launches on a copy of the allocation, where nothing else writes."""
        if (scratch := _copy_on(self.allocation.device, self.allocation.data)) is None:
            return True
        for pair in self._pairs(scratch, [self._all]):
            assign(*pair)
        were_moved = []

        def replace(argument: Any) -> Any:
            other = moved(argument, self.allocation, scratch)
            were_moved.append(other is not argument)
            return other

        try:
            launch(replace)
        except Exception:  # The program's own hooks and heuristics run too.
            return True
        self.put_back(scratch)
        # A default, or a heuristic's own tensor, is no argument that can be moved.
        return not any(were_moved) or not self._matches(scratch)

    def is_changed_beside(self) -> bool:
        """For when the views have just been put back."""
        return self._all not in self.views and not self._matches(self.allocation.data)

    def find_writer(self, launch: Launch | None) -> None:
        """If it may be the kernel that writes beside the views, all is put back from now on."""
        if not launch or self._is_overrun_by(launch):
            self.views = {self._all}


class Backup:
    """Leaving the `with` block puts everything back, whatever has happened."""

    def __init__(self, synchronize: Callable[[], object], device: str) -> None:
        self._synchronize, self._device = synchronize, device
        self._saved: list[_Saved] = []
        self._read: set[Allocation] = set()
        self._has_followed_addresses = False
        self._unexamined: Launch | None = None

    def __enter__(self) -> "Backup":
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.look_beside()
        finally:
            self._saved.clear()
            self._unexamined = None

    def _save(self, view: View) -> None:
        if view.is_writable and view.allocation.size:
            if not (saved := next((each for each in self._saved if each.holds(view)), None)):
                self._synchronize()  # Other streams may still be writing to it.
                self._saved.append(saved := _Saved(view))
            saved.views.add(view.elements)

    def cover_what_fits(self, arguments: Mapping[str, Any]) -> None:
        """For hooks, whose writes no analysis sees."""
        for view in filter(None, (view_of(value) for _, value in leaves(arguments))):
            try:
                self._save(view)
            except CannotSave:
                continue

    def cover(self, arguments: Mapping[str, Any], accesses: Accesses | None) -> None:
        """Saves what a kernel may write. Without `accesses`, that is every argument."""
        named = dict(leaves(arguments))
        by_address = bool(accesses and accesses.written_elsewhere)
        for name, value in named.items():
            view, is_written = view_of(value), not accesses or name in accesses.written
            if view and (not accesses or name in accesses.read):
                self._read.add(view.allocation)
            if view and is_written:
                self._save(view)
            elif is_written and is_memory(value):
                kind = type(value).__name__
                raise CannotSave(f"it writes to {name}, and the size of a {kind} is not known")
            elif accesses and is_written and value:
                by_address = True  # A parameter that is declared a pointer takes a number too.
        if (by_address or not accesses or accesses.is_guess) and not self._has_followed_addresses:
            views = _addresses.views_behind(named.values())
            if views is None and not by_address:
                raise CannotSave(
                    "there is no IR to say if it writes to an address that it is given"
                )
            if views is None or (by_address and not views):
                place = accesses and accesses.written_elsewhere
                line = f"line {place[1]}" if place else "it"
                raise CannotSave(f"{line} writes to an address that is in no tensor of Python's")
            for view in views:
                self._save(view)
                self._read.add(view.allocation)
            self._has_followed_addresses = bool(views)

    def _put_back(self, saved: list[_Saved]) -> None:
        # The current stream orders only the copies on the kernel's own device.
        others = {each.allocation.device for each in saved} - {self._device}
        if others:
            self._synchronize()
        for each in saved:
            each.put_back()
        for device in others - {"cpu"}:
            sys.modules["torch"].cuda.synchronize(device)

    def reset(self) -> None:
        """Puts back what the kernel also reads, so that each trial does what the first did."""
        read = self._read
        self._put_back([it for it in self._saved if any(map(it.allocation.overlaps, read))])

    def restore(self) -> None:
        self._put_back(self._saved)

    def expect(self, launch: Launch) -> None:
        """Before a kernel's first trial, so that it is examined even if that is interrupted."""
        self._unexamined = launch

    def look_beside(self) -> None:
        """Restores, and finds out whether the kernel that was expected writes past a view."""
        self.restore()
        launch = self._unexamined
        for saved in self._saved if launch else ():
            if saved.is_changed_beside():
                try:
                    # An address in a table would not follow its tensor to a copy.
                    saved.find_writer(None if self._has_followed_addresses else launch)
                finally:
                    self.restore()
        self._unexamined = None
