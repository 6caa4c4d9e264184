"""Runs inside the recorded program. Whatever goes wrong here, the program carries on."""

import contextlib
import fcntl
import json
import os
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triton_graft import Compilation
from triton_graft.launches import Launch

from .._portable.replay import ALIGNMENT
from .._portable.trace import Record, Trace, array_header, digest, write_whole
from . import kernels, memory
from .arguments import describe
from .command import LOADED
from .source import Unsupported

#: Tensors may fill this much of the budget, so that later kernels' sources still fit.
_TENSOR_SHARE = 0.9
#: After this many repeats of a launch, others with its grid and integers are taken as repeats.
_REPEATS_EXAMINED = 8


class Recorder:
    def __init__(self, trace: str, budget: int, per_kernel: int, ledger: str) -> None:
        self._trace = Trace(trace)
        self._budget, self._per_kernel = budget, per_kernel
        #: Its length is the size of the trace, for all processes. It takes no space on disk.
        self._ledger = Path(ledger)
        self._seen: weakref.WeakKeyDictionary[Any, dict[str, int]] = weakref.WeakKeyDictionary()
        self._tuned: set[str] = set()
        self._lock = threading.RLock()
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.RLock()))
        with contextlib.suppress(OSError):  # This process may have outlived the command.
            self._ledger.with_name(LOADED).touch()

    def _spend(self, size: int, share: float = 1.0) -> None:
        with self._ledger.open("r+b") as ledger:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            total = os.fstat(ledger.fileno()).st_size + size
            if size > 0 and total > self._budget * share:
                raise Unsupported("the size budget is spent")
            ledger.truncate(total)

    def _add(self, kind: str, name: str, *parts: Any) -> None:
        path = self._trace.path(kind, name)
        if not path.exists():
            self._spend(sum(map(len, parts)), _TENSOR_SHARE if kind == "buffers" else 1.0)
            write_whole(path, *parts)

    def _add_buffer(self, data: Any) -> str:
        name = digest(data)
        self._add("buffers", name, array_header(data), data)
        return name

    def _add_kernel(self, name: str, record: Record, source: str) -> str:
        self._add("sources", record["source"], source.encode())
        self._add("kernels", name, json.dumps(record).encode())
        return name

    def _omit(self, kernel: str, reason: str) -> None:
        note = {"kernel": kernel, "reason": reason}
        # The second place is for when the trace's disk is full.
        for path in (self._trace.path("omitted", digest(note)), self._ledger.parent / digest(note)):
            with contextlib.suppress(OSError):
                return write_whole(path, json.dumps(note).encode())

    @contextlib.contextmanager
    def _noting_failure(self, kernel: str) -> Iterator[None]:
        try:
            yield
        except Unsupported as error:
            self._omit(kernel, str(error))
        except OSError as error:
            self._omit(kernel, f"the trace cannot be written: {error.strerror}")
        except Exception as error:
            first_line = str(error).partition("\n")[0]
            self._omit(kernel, f"recording failed with {type(error).__name__}: {first_line}")

    def compiling(self, compilation: Compilation) -> None:
        """Keeps a kernel before the compiler has a chance to crash on it."""
        source, target, options = compilation.source, compilation.target, vars(compilation.options)
        if kernels.is_gpu(target):
            with self._lock, self._noting_failure(source.name):
                recipe = kernels.Recipe(source, target, options, compilation.chosen_options, {})
                self._add_kernel(*recipe.describe())

    def launching(self, launch: Launch) -> None:
        started = None
        with self._lock, self._noting_failure("a kernel"):
            with self._noting_failure(launch.kernel.name):
                started = self._begin(launch)
        launch.run()
        if started:
            with self._lock, self._noting_failure(launch.kernel.name):
                self._finish(*started)

    def _keep_kernel(self, launch: Launch) -> str:
        kernel = launch.kernel
        recipe = kernels.Recipe(
            kernel.src,
            kernel.metadata.target,
            launch.options,
            launch.chosen_options,
            launch.arguments,
        )
        name = self._add_kernel(*recipe.describe())
        if name not in self._tuned:
            with self._noting_failure(f"other configurations of {kernel.name}"):
                choices = list(launch.configurations())
                tuned = {name for settings in choices for name in settings}
                for settings in choices:
                    self._tuned.add(self._add_kernel(*recipe.describe(settings, tuned)))
        return name

    def _begin(self, launch: Launch) -> tuple[str, Record, list[memory.Region]] | None:
        kernel, arguments = launch.kernel, launch.arguments
        seen = self._seen.setdefault(kernel, {})
        try:
            if not hasattr(kernel.src, "fn"):
                raise Unsupported("it was compiled from an IR file")
            described, regions = describe(arguments, kernels.signature_of(kernel.src))
        except Exception:
            launch.mute()
            self._keep_kernel(launch)
            raise
        misalignments = [region.low % ALIGNMENT for region in regions]
        key = repr((launch.grid, described, [each % 16 for each in misalignments]))
        if key in seen:
            seen[key] += 1
            if seen[key] >= _REPEATS_EXAMINED:
                launch.mute(repeats_only=True)
            return None
        if len(seen) >= self._per_kernel:
            launch.mute()
            raise Unsupported(f"it has more than {self._per_kernel} distinct launches")
        if memory.is_capturing():
            self._keep_kernel(launch)
            raise Unsupported("a launch went into a CUDA graph without running first")
        seen[key] = 0
        record: Record = {"kernel": self._keep_kernel(launch), "grid": launch.grid}
        name = digest([record["kernel"], key])
        if self._trace.path("launches", name).exists():
            return None
        size = sum(region.high - region.low for region in regions)
        if size > self._budget * _TENSOR_SHARE:
            raise Unsupported("a launch is larger than the size budget")
        record["arguments"] = described
        record["buffers"] = [
            {"misalignment": misalignment, "before": self._add_buffer(region.read()), "after": None}
            for region, misalignment in zip(regions, misalignments)
        ]
        # Written now as well, in case the launch ends the process.
        pending = json.dumps(record).encode()
        self._add("launches", name, pending.ljust(len(pending) + 32 * len(regions)))
        return name, record, regions

    def _finish(self, name: str, record: Record, regions: list[memory.Region]) -> None:
        for buffer, region in zip(record["buffers"], regions):
            buffer["after"] = self._add_buffer(region.read())
        write_whole(self._trace.path("launches", name), json.dumps(record).encode())
