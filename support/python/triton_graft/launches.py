"""Shows every kernel launch in the process to a callback.

Triton and PyTorch are patched only while a watch is open. Replays of a CUDA graph, and launches
from Inductor's C++ wrapper, do not pass through Python and are not seen.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator

from ._model import registry
from ._patch import lock
from ._triton import watch as _watch
from ._triton.install import install
from ._triton.launch_sites import Launch, LaunchInfo, callbacks

__all__ = ["Launch", "LaunchInfo", "added_options", "watch"]


def added_options() -> dict[str, str]:
    """Each launch option that an extension has added, on or off, with that extension's name."""
    definitions = (entry.definition for entry in list(registry.entries.values()))
    return {option.name: each.name for each in definitions for option in each.launch_options}


@contextlib.contextmanager
def watch(callback: Callable[[Launch], object]) -> Iterator[None]:
    """Calls `callback(launch)` in place of each launch, in any thread, until the block ends.

    Watches nest: the innermost is called first, and its `launch.run()` calls the next.
    """
    install()
    entry = functools.partial(callback)  # Tells two watches with one callback apart.
    with lock:
        _watch.set_callbacks((entry, *callbacks()))
    try:
        yield
    finally:
        with lock:
            _watch.set_callbacks(tuple(each for each in callbacks() if each is not entry))
