"""The extension and its options."""

from typing import Any

import triton_graft
from triton_graft import system

extension = triton_graft.register(
    "verify",
    "triton_graft_verify",
    in_cache_key=False,
    options={"skip": system.listed("GRAFT_VERIFY_SKIP")},
)


def skipped() -> list[str]:
    names: Any = extension.options["skip"]
    if isinstance(names, list | tuple) and all(isinstance(each, str) for each in names):
        return list(names)
    raise triton_graft.GraftError(
        f"verify's option skip is {names!r}; give a list of kernels' names"
    )
