"""The extension and its options."""

from typing import Any

import triton_graft
from triton_graft import system

extension = triton_graft.register(
    "tune",
    "triton_graft_tune",
    in_cache_key=False,
    options={
        "background": system.is_on("GRAFT_TUNE_BACKGROUND"),
        "remember": not system.is_on("GRAFT_TUNE_AFRESH"),
        "workers": None,
    },
)


def workers() -> int | None:
    count: Any = extension.options["workers"]
    if count is None or (type(count) is int and count > 0):
        return count
    raise triton_graft.GraftError(f"tune's option workers is {count!r}; give None, or 1 or more")


def short_name(name: str) -> str:
    """A kernel's name without its module's."""
    return name.rpartition(".")[2]
