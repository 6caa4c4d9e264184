"""The extensions that a kernel may have been recorded with."""

import functools
from importlib.metadata import entry_points


@functools.cache
def extensions() -> dict[str, str]:
    """Each one's module, by name. The others are no part of a kernel's recipe."""
    found = entry_points(group="triton_graft.extensions")
    return {it.name: it.module for it in found if it.name not in ("record", "cpu", "verify")}
