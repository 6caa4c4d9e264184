"""Each bug changes one function of a workload's module, as `ast.unparse` spells it."""

from typing import NamedTuple


class Bug(NamedTuple):
    kind: str
    workload: str
    #: A part of the function's name.
    function: str
    pattern: str
    replacement: str


_SOFTMAX = "softmax", "single_block_forward"
_SWIGLU = "swiglu", "forward_kernel$"
_LOOKUP = "embedding", "forward_kernel"
_CACHE = "cache", "cache_kernel"
_UPDATE = "state_update", "update_kernel"
_PRODUCT = "chunk_product", "fwd_kernel"
_LOSS = "flash_loss", "fwd_kernel"
_OTHER = r", other=[^,()]*(\('inf'\))?"
_BARRIER = r"tl.debug_barrier\(\)", "pass"
_WIDENING = r"\.to\(tl.int64\)", ""

BUGS = {
    "mask one too wide": Bug("bounds", *_SOFTMAX, "< n_cols", "<= n_cols"),
    "store with no mask": Bug("bounds", *_SWIGLU, r"(store.*), mask=mask", r"\1"),
    "half of a mask": Bug("bounds", *_LOOKUP, r"(load.*) & mask_n\[None, :\]", r"\1"),
    "padding slot written": Bug("bounds", *_CACHE, "slot_index < 0", "slot_index < -1"),
    "ignored label read": Bug("bounds", "cross_entropy", "_kernel", "y == ignore_index", "False"),
    "store into a view's gaps": Bug("bounds", *_UPDATE, r"(store\(state.*)dstate", r"\g<1>16"),
    "chosen pointer a row on": Bug(
        "bounds", "residuals", "fwd_kernel", r"\(i_n \* D", r"(D + i_n * D"
    ),
    "maximum of padding": Bug("masked lanes", *_SOFTMAX, _OTHER, ""),
    "logits of padding": Bug("masked lanes", *_LOSS, _OTHER, ""),
    "sum of padding": Bug("masked lanes", "softmax", "single_block_backward", _OTHER, ""),
    "dot of padding": Bug("masked lanes", *_PRODUCT, ", other=0.0", ""),
    "mask from padding": Bug("masked lanes", "voxels", "^generate_voxels", _OTHER, ""),
    "false multiple_of": Bug("hints", *_SOFTMAX, r"row_id \* X_\w+", r"tl.multiple_of(\g<0>, 16)"),
    "false max_contiguous": Bug("hints", *_LOOKUP, r"indices\[", "tl.max_contiguous(indices, 4)["),
    "false assume": Bug("hints", *_CACHE, "if (slot_index) < 0", r"tl.assume(\1 >= 0)\n    \g<0>"),
    "page size of zero": Bug("division", *_CACHE, "// (cache_block_size)", r"// (\1 // 32)"),
    "group size of zero": Bug("division", *_UPDATE, r"// (nheads_\w+)", r"// (\1 - 1 + pid_h)"),
    "failing assertion": Bug(
        "assertions", *_LOOKUP, "mask_m = .*", r"\g<0>; tl.device_assert(mask_m)"
    ),
    "sum without atomics": Bug(
        "races",
        "embedding",
        "backward_kernel",
        r"tl.atomic_add\(([^,]*), (\w+), (mask=.*)\)",
        r"tl.store(\1, tl.load(\1, \3, other=0) + \2, \3)",
    ),
    "store for an atomic": Bug("races", "group_norm", "backward_kernel", "atomic_add", "store"),
    "zeroed in the kernel": Bug(
        "races",
        "chunk_sums",
        "cumsum_bwd_kernel",
        r"tl.atomic_add\((dA_ptr[^,]*), dA, mask=(.*)\)",
        r"tl.store(\1, 0.0, (\2) & (pid_b + pid_c == 0)); \g<0>",
    ),
    "counter read early": Bug(
        "races",
        "voxels",
        "dense",
        r"(\w+) = tl.atomic_add\(([^,]*), 1, (mask=\w+).*",
        r"\1 = tl.load(\2, \3, other=0); tl.atomic_add(\2, 1, \3)",
    ),
    "one row for all": Bug("races", *_SWIGLU, r"c_ptr \+= .*", "pass"),
    "no barrier before a fix": Bug("barriers", "cross_entropy", "_kernel", *_BARRIER),
    "no barrier in a loop": Bug("barriers", "suppression", "suppression_kernel", *_BARRIER),
    "no barrier between passes": Bug("barriers", "delta_rule", "bwd_kernel", *_BARRIER),
    "narrow program id": Bug("wraps", *_SWIGLU, *_WIDENING),
    "narrow stride": Bug("wraps", *_LOSS, *_WIDENING),
    "narrow loaded index": Bug("wraps", *_LOOKUP, r"indices = .*", r"\g<0>.to(tl.int32)"),
    "exp with no shift": Bug("infinities", *_SOFTMAX, "x - m", "x"),
}
