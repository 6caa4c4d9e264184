"""Triton's cache on disk."""

from collections.abc import Callable

from ._patch import Patch
from ._pipeline import observers
from ._triton import disk_cache
from ._triton.disk_cache import Entry, folder, is_writable
from ._triton.exact_keys import key_on_captured_values, key_on_exact_constants
from ._triton.orders import Order
from ._triton.stored_kernels import load, reference_to

__all__ = [
    "Entry",
    "folder",
    "is_writable",
    "key_on_captured_values",
    "key_on_exact_constants",
    "load",
    "reference_to",
    "share",
]


def share(patch: Patch, on_miss: Callable[[Order], object] | None = None) -> None:
    """Until the patch is undone, the cache may have been moved, and may be read-only.

    Processes that use it together compile each kernel once, and so do compilations that come to
    the same IR. `on_miss(order)` is called after each compilation that the cache could not save,
    except those of torch.compile and of workers.
    """
    disk_cache.share(patch)
    if on_miss:
        observers.on_miss.append(on_miss)
        patch.on_undo(lambda: observers.on_miss.remove(on_miss))
