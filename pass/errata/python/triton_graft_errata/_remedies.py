"""What can be changed in a compilation that has failed, without changing what the kernel means."""

import dataclasses
from collections.abc import Mapping
from typing import Any


@dataclasses.dataclass(frozen=True, kw_only=True)
class Remedy:
    #: A rewrite of the pass `errata-remedy`.
    rewrite: str | None = None
    removes_dead_code: bool = False
    #: Passes of Triton's to leave out, as far as this release and target have them.
    skip: tuple[str, ...] = ()
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    #: Whether it is tried when ptxas is what has failed.
    for_ptxas: bool = False
    #: Whether it suits Gluon, and kernels with an extension's ops.
    for_any_kernel: bool = False


def _skipping(*passes: str) -> dict[str, Remedy]:
    return {f"without the pass {name}": Remedy(skip=(name,)) for name in passes}


def _dropping(hint: str) -> dict[str, Remedy]:
    return {f"without `{hint}`": Remedy(rewrite=f"tt.{hint}", for_ptxas=True, for_any_kernel=True)}


#: By how the warning describes them. The two that help most often come first, and then those that
#: cost the kernel least.
REMEDIES: dict[str, Remedy] = {
    "with each early `return` written as `else`": Remedy(rewrite="early-returns"),
    "with `num_ctas=1`": Remedy(options={"num_ctas": 1}, for_ptxas=True),
    "without cache hints": Remedy(rewrite="cache-hints", for_ptxas=True, for_any_kernel=True),
    **_dropping("warp_specialize"),
    **_dropping("flatten"),
    **_dropping("loop_unroll_factor"),
    "without `tl.assume`": Remedy(rewrite="assumptions", for_any_kernel=True),
    "without code that never runs": Remedy(removes_dead_code=True),
    "with fp8 and pointers worked on as plainer types": Remedy(rewrite="plain-types"),
    "with `dot_scaled` written out": Remedy(rewrite="scaled-dots", for_ptxas=True),
    "with descriptors scattering row by row": Remedy(rewrite="scatters", for_ptxas=True),
    "with descriptors gathering row by row": Remedy(rewrite="gathers", for_ptxas=True),
    "with its `noinline` functions inlined": Remedy(rewrite="inline"),
    "with its combiners called as functions": Remedy(rewrite="combiners"),
    **_skipping(
        "ttgpuir.optimize_thread_locality",
        "ttir.combine",
        "ttir.reorder_broadcast",
        "ttgpuir.fuse_nested_loops",
        "ttgpuir.combine_tensor_select_and_if",
        "ttgpuir.prefetch",
        "ttgpuir.reorder_instructions",
        "ttgpuir.optimize_accumulator_init",
        "ttgpuir.optimize_dot_operands",
        "ttir.loop_aware_cse",
        "ttir.triton_licm",
        "common.sccp",
        "nvidia.ttnvgpuir.promote_lhs_to_tmem",
        "nvidia.ttnvgpuir.interleave_tmem",
        "nvidia.ttnvgpuir.optimize_tmem_layouts",
        "amd.ttgpuir.optimize_dot_operands",
        "amd.ttgpuir.optimize_epilogue",
        "amd.ttgpuir.hoist_layout_conversions",
        "amd.ttgpuir.sink_layout_conversions",
        "amd.ttgpuir.in_thread_transpose",
        "amd.ttgpuir.reorder_instructions",
        "amd.ttgpuir.block_pingpong",
        "amd.ttgpuir.fold_true_cmpi",
    ),
    "without buffer instructions": Remedy(
        skip=("amd.ttgpuir.canonicalize_pointers", "amd.ttgpuir.convert_to_buffer_ops")
    ),
    "without pipelining": Remedy(
        rewrite="tt.num_stages", options={"num_stages": 1}, for_ptxas=True
    ),
    **{
        f"with `num_warps={count}`": Remedy(options={"num_warps": count}, for_ptxas=True)
        for count in (4, 8, 2, 1)
    },
    "without what it knew of alignment": Remedy(rewrite="alignment", for_ptxas=True),
    **_skipping("ttgpuir.remove_layout_conversions"),
    "with `ptxas -O1`": Remedy(
        options={"ptx_options": "--opt-level=1"}, for_ptxas=True, for_any_kernel=True
    ),
    "without tensor cores": Remedy(rewrite="tensor-cores", for_ptxas=True),
    "without tensor cores, even for float64": Remedy(
        rewrite="tensor-cores", skip=("ttgpuir.accelerate_matmul", "amd.ttgpuir.accelerate_matmul")
    ),
}
