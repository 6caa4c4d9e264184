"""Takes masks off the hot path. Importing this switches it on."""

from pathlib import Path
from typing import Any

import triton_graft
from triton_graft.features import ptxas_version

__all__ = ["extension"]

extension = triton_graft.register(
    "split",
    __name__,
    plugin=Path(__file__).with_name("libsplit.so"),
    # Cures should see a kernel as it was written.
    after="errata",
    options={"always": False, "max_growth": 4},
)


def _pass_options(compilation: triton_graft.Compilation) -> dict[str, Any]:
    # Where warp groups share a dot's rows, ptxas 12.8 can build the descriptor of an operand in
    # one copy of a loop from a register that only another copy sets.
    target = compilation.target
    is_hit = (target.backend, target.arch) == ("cuda", 90) and ptxas_version(90) == (12, 8)
    return {**extension.options, "least_dot_rows": 16 * compilation.options.num_warps * is_hit}


extension.add_pass("split", at="ttir", options=_pass_options)
