"""The extensions that a kernel may have been recorded with."""

import functools
from importlib.metadata import entry_points


@functools.cache
def extensions() -> dict[str, str]:
    """Each one's module, by name. The recorder and the CPU back end change no kernel."""
    found = entry_points(group="triton_graft.extensions")
    return {each.name: each.module for each in found if each.name not in ("record", "cpu")}
