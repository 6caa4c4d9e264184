"""Takes masks off the hot path. Importing this switches it on."""

from pathlib import Path

import triton_graft

__all__ = ["extension"]

extension = triton_graft.register(
    "split",
    __name__,
    plugin=Path(__file__).with_name("libsplit.so"),
    # Cures should see a kernel as it was written.
    after="errata",
    options={"always": False, "max_growth": 4},
)
extension.add_pass("split", at="ttir", options=lambda compilation: extension.options)
