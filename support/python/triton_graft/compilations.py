"""Shows every compilation in the process to a callback."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ._model.compilation import Compilation
from ._pipeline import observers
from ._triton.accesses import Accesses, accesses
from ._triton.install import install

__all__ = ["Accesses", "accesses", "watch"]


@contextlib.contextmanager
def watch(
    on_kernel: Callable[[Any], object] | None = None,
    *,
    on_step: Callable[[Compilation, str], object] | None = None,
) -> Iterator[None]:
    """Follows the compilations of every thread, torch.compile's included, until the block ends.

    `on_kernel(kernel)` gets each CompiledKernel, whether it is new or comes from Triton's cache on
    disk. `kernel.asm` has the IR of each stage.

    `on_step(compilation, step)` is called after each pass and stage of a kernel that is not in the
    cache, with the result in `compilation.ir`. All calls for one kernel get the same `compilation`.
    """
    install()
    with contextlib.ExitStack() as stack:
        if on_kernel:
            observers.on_kernel.append(on_kernel)
            stack.callback(observers.on_kernel.remove, on_kernel)
        if on_step:
            observers.on_step.append(on_step)
            stack.callback(observers.on_step.remove, on_step)
        yield
