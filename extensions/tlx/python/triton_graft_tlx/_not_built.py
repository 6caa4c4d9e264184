"""The names of TLX's that are not built here. Calling one is an error that says so."""

import functools
from typing import Any, NoReturn

from triton_graft import GraftError
from triton_graft.language import Builder, builtin

_NAMES = {
    "it is for Blackwell": """
        async_dot_scaled tcgen05_commit tmem_copy subslice stoch_round clc_create_context
        clc_producer clc_consumer clc_response clc_response_type CLCPipelineContext
        tensor_memory_layout_encoding
    """,
    "tlx chooses each buffer's layout itself": """
        layout_encoding shared_layout_encoding swizzled_shared_layout_encoding
        nv_mma_shared_layout_encoding DummyRegisterLayoutEncoding
    """,
    "buffers that reuse memory all begin at its start": "reuse_group reuse_group_type",
    "a program reaches another's buffers only by multicast": """
        remote_shmem_store async_remote_shmem_store
    """,
    "pass on the descriptor that make_tensor_descriptor returns": "reinterpret_tensor_descriptor",
    "use tl.inline_asm_elementwise": "vote_ballot_sync",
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
