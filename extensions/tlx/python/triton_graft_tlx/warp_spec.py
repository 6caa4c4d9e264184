"""Helpers for pipelines of buffers."""

import triton
import triton.language as tl


@triton.jit
def get_bufidx_phase(
    accum_cnt: tl.tensor, NUM_BUFFERS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The buffer of a ring that a step uses, and the parity of its barrier's phase."""
    return accum_cnt % NUM_BUFFERS, accum_cnt // NUM_BUFFERS % 2
