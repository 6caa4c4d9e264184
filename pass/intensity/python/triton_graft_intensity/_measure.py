"""Counts and times the launches in a block of code."""

import contextlib
import functools
import numbers
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import triton_graft
from triton_graft import launches

from ._model import Counts, count, extension, flatten, model_of

#: GPU cycles of idling, so that a kernel is queued before its timer starts.
_HEAD_START = 200_000


class Launch:
    """One launch. Its counts are worked out when first read."""

    def __init__(self, launch: launches.Launch) -> None:
        #: Triton's CompiledKernel.
        self.kernel = launch.kernel
        self.name: str = launch.kernel.name
        self.grid = launch.grid
        # Only integers are kept, so that tensors can be freed.
        self._arguments = tuple(
            (name, int(value) if isinstance(value, numbers.Integral | np.bool_) else None)
            for name, value in flatten(launch.kernel.src, launch.arguments)
        )
        self._read_timer = _time(launch)

    def __repr__(self) -> str:
        fields = ", ".join(f"{kind}={value}" for kind, value in self._counts.totals.items())
        return f"Launch({self.name}, {fields}, seconds={self.seconds:.3g}, exact={self.exact})"

    @functools.cached_property
    def _counts(self) -> Counts:
        return _count_once(self.kernel, self._arguments, self.grid)

    @functools.cached_property
    def seconds(self) -> float:
        return self._read_timer()

    @property
    def bytes_loaded(self) -> int:
        return self._counts.totals["bytes_loaded"]

    @property
    def bytes_stored(self) -> int:
        return self._counts.totals["bytes_stored"]

    @property
    def dot_flops(self) -> int:
        return self._counts.totals["dot_flops"]

    @property
    def flops(self) -> int:
        """Those outside dots."""
        return self._counts.totals["flops"]

    @property
    def by_pointer(self) -> dict[str, dict[str, int]]:
        """`{"bytes_loaded": {argument: bytes}, "bytes_stored": {...}}`."""
        return self._counts.by_pointer

    @property
    def bound(self) -> str | None:
        """If the counts depend on data, whether they are an "upper" or a "lower" bound."""
        return self._counts.bound

    @property
    def exact(self) -> bool:
        return self.bound is None


@functools.lru_cache(maxsize=1024)
def _count_once(
    kernel: Any, arguments: tuple[tuple[str, Any], ...], grid: tuple[int, ...]
) -> Counts:
    return count(model_of(kernel), arguments, grid)


def is_on_gpu(kernel: Any) -> bool:
    return kernel.metadata.target.backend in ("cuda", "hip")


def _time(launch: launches.Launch) -> Callable[[], float]:
    if not is_on_gpu(launch.kernel):
        start = time.perf_counter()
        launch.run()
        seconds = time.perf_counter() - start
        return lambda: seconds
    import torch

    if torch.cuda.is_current_stream_capturing():
        launch.run()
        return lambda: 0.0
    before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(_HEAD_START)
    before.record()
    launch.run()
    after.record()

    def read() -> float:
        after.synchronize()
        return float(before.elapsed_time(after)) / 1000

    return read


@contextlib.contextmanager
def measure() -> Iterator[list[Launch]]:
    """Gives a list that gets a Launch for each launch in the block, torch.compile's included."""
    if not extension.enabled:
        raise triton_graft.GraftError("measure() needs the extension 'intensity', which is off")
    measured: list[Launch] = []
    with launches.watch(lambda launch: measured.append(Launch(launch))):
        yield measured
