"""Times launches on the active device, as `triton.testing.do_bench` does: with a cold L2 cache."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import triton

from triton_graft import backend, tuning

_MOST_FLUSHES = 8


def _active_driver() -> Any:
    """None if there is none. Triton's interpreter needs none for a kernel with its own timing."""
    try:
        method = triton.runtime.driver.active.get_current_target
    except RuntimeError:
        return None
    # Before 3.5, the default driver is behind a proxy.
    return getattr(method, "__self__", triton.runtime.driver.active)


class Stopwatch:
    def __init__(self) -> None:
        self._driver = _active_driver()
        #: Whether kernels run on the processors that also compile.
        self.is_host = isinstance(self._driver, backend.Driver | None)
        self._flushes = 1

    @functools.cached_property
    def _interface(self) -> Any:
        return self._driver and self._driver.get_device_interface()

    @property
    def device(self) -> str:
        """As PyTorch names it."""
        return "cpu" if self.is_host else str(self._driver.get_active_torch_device())

    def synchronize(self) -> None:
        if self._driver:
            self._interface.synchronize()

    def is_capturing(self) -> bool:
        """Whether launches go into a CUDA graph, and do not run."""
        return bool(getattr(self._interface, "is_current_stream_capturing", bool)())

    def alone(self) -> contextlib.AbstractContextManager[None]:
        if self.is_host:
            return tuning.alone_on(str(sorted(os.sched_getaffinity(0))))
        properties = self._interface.get_device_properties(self._driver.get_current_device())
        return tuning.alone_on(str(getattr(properties, "uuid", self.device)))

    @functools.cached_property
    def _filler(self) -> Any:
        """What is written to flush the cache. A device that is full goes without."""
        try:
            return self._driver.get_empty_cache_for_benchmark()
        except RuntimeError as error:
            if type(error).__name__ != "OutOfMemoryError":
                raise
            return None

    def _record(self, call: Callable[[], object], reset: Callable[[], object]) -> tuple[Any, Any]:
        start, end = (self._interface.Event(enable_timing=True) for _ in range(2))
        while True:
            reset()
            for _ in range(self._flushes if self._filler is not None else 0):
                self._driver.clear_cache(self._filler)
            start.record()
            call()
            end.record()
            # If the device has come to the start already, it may have waited for Python since.
            # Another flush gives Python a longer lead.
            if self._filler is None or self._flushes == _MOST_FLUSHES or not start.query():
                return start, end
            self._flushes += 1

    def time(
        self, calls: Sequence[Callable[[], object]], reset: Callable[[], object]
    ) -> list[float]:
        """The milliseconds of each call. `reset` runs before each, and is not timed."""
        self._flushes = max(self._flushes - 1, 1)
        with self.alone():
            events = [self._record(call, reset) for call in calls]
            self.synchronize()
        return [start.elapsed_time(end) for start, end in events]
