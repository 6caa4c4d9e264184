"""The extension. It changes no kernel, and so no key."""

import triton_graft

extension = triton_graft.register("launch", "triton_graft_launch", in_cache_key=False)
