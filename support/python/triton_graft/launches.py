"""Shows every kernel launch in the process, or the first of each kernel, to a callback.

Triton and PyTorch are patched only while a watch is open. Replays of a CUDA graph, and launches
from Inductor's C++ wrapper, do not pass through Python and are not seen.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator

import triton

from ._model import registry
from ._patch import Patch, lock
from ._triton import gates
from ._triton import watch as _watch
from ._triton.gates import FirstLaunch, unexamined
from ._triton.install import install
from ._triton.launch_info import LaunchInfo
from ._triton.launch_sites import Launch, callbacks
from ._triton.torch import cpp_graphs
from ._triton.torch.kernels import HEURISTICS

__all__ = ["FirstLaunch", "Launch", "LaunchInfo", "added_options", "examine", "unexamined", "watch"]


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


def examine(
    patch: Patch,
    examiner: Callable[[FirstLaunch], object],
    unseen: Callable[[str], object] = lambda path: None,
) -> None:
    """Until the patch is undone, calls `examiner(launch)` in place of the launches of each binary
    that is loaded from now on, until it calls `launch.settle()`.

    It does not see an autotuner's trials, or a launch with no programs. For a graph whose kernels
    Inductor's C++ wrapper launches, it calls `unseen(path)` with the graph's generated file.
    """
    install()
    gates.examiners.append(examiner)
    patch.on_undo(lambda: gates.examiners.remove(examiner))
    patch.wrap(triton.runtime.Autotuner, "_bench", gates.run_unexamined)

    def exempt_inductors_trials() -> None:
        patch.wrap(sys.modules[HEURISTICS].CachingAutotuner, "bench", gates.run_unexamined)

    patch.when_imported(HEURISTICS, exempt_inductors_trials)
    cpp_graphs.report(patch, unseen)
