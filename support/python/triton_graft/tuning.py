"""Lets an extension choose among the configurations of `@triton.autotune`."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

from ._locks import Lock
from ._model.snapshot import setting
from ._patch import Patch
from ._triton import autotuner
from ._triton.autotuner import Choice
from ._triton.tuning_call import REFUSALS, Tuning

__all__ = ["REFUSALS", "Choice", "Tuning", "alone_on", "take_over"]

_held_devices = contextvars.ContextVar[tuple[str, ...]]("timing on", default=())


def take_over(
    patch: Patch,
    choose: Callable[[Tuning], Choice],
    warm_up: Callable[[Tuning], object] = id,
) -> None:
    """Until the patch is undone, `choose(tuning)` runs where Triton would time configurations.

    `warm_up(tuning)` runs before an autotuner's `warmup` compiles them all.
    """
    autotuner.take_over(patch, choose, warm_up)


@contextlib.contextmanager
def alone_on(device: str) -> Iterator[None]:
    """Keeps the user's other threads and processes out of such a block, so that none disturbs
    another's timing. `device` is any name that they agree on. Blocks may be nested."""
    if device in (held := _held_devices.get()):
        yield
        return
    with Lock.of_machine(f"timing on {device}").held(), setting(_held_devices, (*held, device)):
        yield
