"""The names of TLX's that are not built here. Calling one is an error that says so."""

import functools
from typing import Any, NoReturn

from triton_graft import GraftError
from triton_graft.language import Builder, builtin

_NAMES = {
    "it is for Blackwell": """
        async_dot_scaled tcgen05_commit tmem_copy subslice stoch_round clc_create_context
        clc_producer clc_consumer clc_response clc_response_type CLCPipelineContext
        tensor_memory_layout_encoding TMemCTAMode
    """,
    "it is for AMD GPUs": """
        buffer_load buffer_store buffer_load_to_local buffer_atomic_add assume_uniform dot_scaled
        amd_mfma_layout amd_mfma_commit amd_register_handoff amd_register_resident
        amd_scheduled_mfma amd_sched_barrier amd_descriptor_prefetch_tensor extract_slice
        async_amd_descriptor_load async_amd_descriptor_load_fused async_amd_descriptor_store
        async_amd_descriptor_wait update_tensor_descriptor require_amd_wmma_layout
        rematerialized_range warp_pipeline_stage
    """,
    "tlx chooses each layout itself": """
        layout_encoding shared_layout_encoding swizzled_shared_layout_encoding
        nv_mma_shared_layout_encoding DummyRegisterLayoutEncoding layout swizzled_layout
        padded_shared_layout_encoding shared_linear_layout_encoding dot_operand_layout
        require_layout release_layout assert_same_layout dump_layout zeros
    """,
    "buffers that reuse memory all begin at its start": "reuse_group reuse_group_type",
    "a program reaches another's buffers only by multicast": """
        remote_shmem_store async_remote_shmem_store async_remote_shmem_copy
    """,
    "pass on the descriptor that make_tensor_descriptor returns": "reinterpret_tensor_descriptor",
    "use tl.inline_asm_elementwise": "vote_ballot_sync warp_redux",
    "use tl.gather on the block that local_load gives": "local_gather local_scatter",
}
REASONS = {name: reason for reason, names in _NAMES.items() for name in names.split()}


@functools.cache
def __getattr__(name: str) -> Any:
    """A kernel may hold such a name in a branch that it does not compile."""
    if name not in REASONS:
        raise AttributeError(f"module 'triton_graft_tlx' has no attribute {name!r}")

    def refuse(builder: Builder, *args: Any, **kwargs: Any) -> NoReturn:
        raise GraftError(f"tlx.{name} is not built: {REASONS[name]}")

    refuse.__name__ = name
    return builtin(refuse)
