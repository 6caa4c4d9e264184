"""Works on the program's tensors without its noticing."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from triton_graft import system
from triton_graft_tools.judging import Memory, Pages, Span

#: What a launch only writes is kept up to this size. A cure writes it all again.
_MOST_OUTPUT_BYTES = 64 << 20
#: A copy takes at most this share of the memory that is free.
_SHARE = 0.5


def _cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_initialized() else None


@contextlib.contextmanager
def working_on(stream: int, backend: str) -> Iterator[None]:
    """In the order of the launch's own stream, and unseen by PyTorch's modes and transforms."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch._C.DisableTorchFunction())
            stack.enter_context(torch._C._DisableTorchDispatch())
            stack.enter_context(torch._C._DisableFuncTorch())
        cuda = _cuda() if backend != "cpu" else None
        if cuda and cuda.current_stream().cuda_stream != stream:
            own = cuda.ExternalStream(stream) if stream else cuda.default_stream()
            stack.enter_context(cuda.stream(own))
        yield


def synchronize() -> None:
    """Waits for this stream alone. Another may be waiting for what the program has yet to do."""
    if cuda := _cuda():
        cuda.current_stream().synchronize()


def _room_beside(data: Any) -> int:
    if isinstance(data, np.ndarray):
        return system.free_memory()
    cuda = _cuda()
    unused = cuda.memory_reserved(data.device) - cuda.memory_allocated(data.device)
    return int(cuda.mem_get_info(data.device)[0] + unused)


def copy_of(data: Any) -> Any:
    """On the same device, or None if there is no room."""
    if len(data) > _MOST_OUTPUT_BYTES and len(data) > _SHARE * _room_beside(data):
        return None
    try:
        return data.copy() if isinstance(data, np.ndarray) else data.clone()
    except (MemoryError, RuntimeError) as error:
        if "MemoryError" not in type(error).__name__:
            raise
        return None


class Backup:
    """What a launch is about to overwrite. `spans` are by allocation, and it reads `inputs` too.

    Where a span is not saved, the `compared` pages are, so that no trial passes on another's work.
    """

    def __init__(
        self, memory: Memory, spans: Mapping[int, Span], inputs: set[int], compared: Sequence[Pages]
    ) -> None:
        self._saved: list[tuple[Any, Any, Any]] = []
        #: Whether the launch can be made again, and whether no trace of the first would be left.
        self.has_inputs = self.has_all = True
        allowance = _MOST_OUTPUT_BYTES
        for index, span in spans.items():
            data = memory.allocations[index].between(span)
            is_wanted = index in inputs or len(data) <= allowance
            if is_wanted and (saved := copy_of(data)) is not None:
                self._saved.append((data, slice(None), saved))
                allowance -= len(data) * (index not in inputs)
                continue
            self.has_all, self.has_inputs = False, self.has_inputs and index not in inputs
            for pages in compared:
                parts = memory.allocations[index].parts(pages[index])
                self._saved += [(array, where, array[where]) for array, where, _ in parts]

    def restore(self) -> None:
        synchronize()  # A GPU may be writing to the host's memory.
        for array, where, saved in self._saved:
            array[where] = saved
