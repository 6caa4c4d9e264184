"""Warns of launches that the CPU can run and an NVIDIA GPU would refuse."""

from collections.abc import Callable, Iterator
from typing import Any

import triton
import triton.language as tl

from . import _targets
from ._errors import GpuLimitWarning
from ._position import Line
from ._shown import warn_once

_MAX_WARPS = 32
_TYPES = {8: tl.int8, 16: tl.float16, 32: tl.float32, 64: tl.float64}


def _small_dots(metadata: Any) -> Iterator[tuple[Line, str]]:
    for dot in metadata.cpu_checks["dots"]:
        (m, n, k), element = dot["sizes"], _TYPES[dot["bits"]]
        backend = triton.compiler.make_backend(_targets.for_threads()[0])
        find_least = backend.get_codegen_implementation(backend.parse_options({}))["min_dot_size"]
        least = find_least(tl.block_type(element, [m, k]), tl.block_type(element, [k, n]))
        if any(size < limit for size, limit in zip((m, n, k), least)):
            file, line, _ = dot["at"][0] if dot["at"] else ("unknown", 0, 0)
            yield (file, line), f"a dot with (M, N, K) = {m, n, k}, where it needs at least {least}"


def watching(launch: Callable[..., None], metadata: Any) -> Callable[..., None]:
    """Unless pytest's `--graft-target` holds launches to its own cards."""
    if _targets.requested:
        return launch
    file, number, _ = next(iter(metadata.cpu_checks["at"]), ("unknown", 0, 0))
    faults = list(_small_dots(metadata))
    warps = metadata.num_warps
    if not 0 < warps <= _MAX_WARPS or warps & (warps - 1):
        text = f"num_warps={warps}, which must be a power of two up to {_MAX_WARPS}"
        faults.append(((file, number), text))

    def warn(line: Line, text: str) -> None:
        message = f"{line[0]}:{line[1]}: in {metadata.name}, an NVIDIA GPU would refuse {text}"
        warn_once(GpuLimitWarning, line, lambda: message, topic=text.partition(" ")[0])

    def watched(x: int, y: int, z: int, *rest: Any) -> None:
        for fault in faults:
            warn(*fault)
        if max(y, z) > _targets.MAX_PROGRAMS:
            text = f"the grid {x, y, z}: axes 1 and 2 take at most {_targets.MAX_PROGRAMS} programs"
            warn((file, number), text)
        launch(x, y, z, *rest)

    return watched
