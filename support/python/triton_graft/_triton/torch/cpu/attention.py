"""The gradient of attention, as one kernel. PyTorch's calls its library for each small block."""

import inspect
import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V

from ...._patch import Patch
from .graph import is_ours, size_of
from .operators import FLOATS, lower_with

_BLOCK = 64
_WIDEST_HEAD = 256


@triton.jit
def attention_backward(  # type: ignore[no-untyped-def]
    q, q_b, q_h, q_i, k, k_b, k_h, k_i, v, v_b, v_h, v_i, g, g_b, g_h, g_i,
    bias, bias_b, bias_h, bias_i, bias_j, logs, logs_b, logs_h, logs_i,
    dots, dots_b, dots_h, dots_i, dq, dk, dv, heads, queries, keys,
    SCALE: tl.constexpr, IS_CAUSAL: tl.constexpr, HAS_BIAS: tl.constexpr,
    WIDTH: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    # A program has one head to itself, so it adds to `dq` without atomics.
    b, h = tl.program_id(1).to(tl.int64), tl.program_id(0).to(tl.int64)
    d = tl.arange(0, PADDED)[None, :]
    for first_key in range(0, keys, BLOCK):
        j = (first_key + tl.arange(0, BLOCK)).to(tl.int64)
        is_key = (j[:, None] < keys) & (d < WIDTH)
        key = tl.load(k + b * k_b + h * k_h + j[:, None] * k_i + d, is_key, 0.0)
        value = tl.load(v + b * v_b + h * v_h + j[:, None] * v_i + d, is_key, 0.0)
        key_sum = tl.zeros((BLOCK, PADDED), tl.float32)
        value_sum = tl.zeros((BLOCK, PADDED), tl.float32)
        for first_query in range(first_key if IS_CAUSAL else 0, queries, BLOCK):
            i = (first_query + tl.arange(0, BLOCK)).to(tl.int64)[:, None]
            is_query = (i < queries) & (d < WIDTH)
            query = tl.load(q + b * q_b + h * q_h + i * q_i + d, is_query, 0.0)
            gradient = tl.load(g + b * g_b + h * g_h + i * g_i + d, is_query, 0.0)
            log = tl.load(logs + b * logs_b + h * logs_h + i * logs_i, i < queries, 0.0)
            dot = tl.load(dots + b * dots_b + h * dots_h + i * dots_i, i < queries, 0.0)
            is_seen = (i < queries) & (j[None, :] < keys)
            scores = tl.dot(query, tl.trans(key)) * SCALE
            if HAS_BIAS:
                offsets = b * bias_b + h * bias_h + i * bias_i + j[None, :] * bias_j
                scores += tl.load(bias + offsets, is_seen, 0.0).to(tl.float32)
            if IS_CAUSAL:
                is_seen &= j[None, :] <= i
            weights = tl.where(is_seen, tl.exp(scores - log), 0.0)
            changes = weights * (tl.dot(gradient, tl.trans(value)) - dot) * SCALE
            changes = changes.to(query.dtype)
            value_sum = tl.dot(tl.trans(weights.to(query.dtype)), gradient, value_sum)
            key_sum = tl.dot(tl.trans(changes), query, key_sum)
            query_sums = dq + ((b * queries + i) * heads + h) * WIDTH + d
            so_far = tl.load(query_sums, is_query & (first_key > 0), 0.0)
            tl.store(query_sums, tl.dot(changes, key, so_far), is_query)
        places = ((b * keys + j[:, None]) * heads + h) * WIDTH + d
        tl.store(dk + places, key_sum, is_key)
        tl.store(dv + places, value_sum, is_key)


def _with_strides(name: str, tensor: Any, axes: str) -> dict[str, Any]:
    """An axis that is not named is contiguous."""
    stored = ir.ExternKernel.realize_input(tensor)
    stored.freeze_layout()
    if len(axes) < len(stored.get_size()) and stored.get_stride()[-1] != 1:
        stored = ir.ExternKernel.require_contiguous(stored)
    strides = zip(axes, stored.get_stride())
    return {name: ir.TensorBox(stored), **{f"{name}_{axis}": stride for axis, stride in strides}}


def _launch(grid: tuple[Any, ...], arguments: dict[str, Any]) -> None:
    takes_options = "launch_kwargs" in inspect.signature(ir.UserDefinedTritonKernel).parameters
    ir.UserDefinedTritonKernel(
        kernel_idx=kernel_side_table.add_kernel(attention_backward),
        grid=[grid],
        tma_descriptor_metadata={},
        kernel_args=arguments,
        **({"launch_kwargs": ()} if takes_options else {}),
    )


def _suits(query: Any, key: Any, value: Any) -> bool:
    sizes, (*_, width) = V.graph.sizevars, query.get_size()
    pairs = [*zip(key.get_size(), value.get_size()), *zip(query.get_size()[:2], key.get_size())]
    return (
        is_ours(query.get_device())
        and query.get_dtype() in FLOATS
        and sizes.statically_known_equals(width, size_of(width))
        and 1 < size_of(width) <= _WIDEST_HEAD
        and all(sizes.statically_known_equals(*pair) for pair in pairs)
        and all(sizes.statically_known_gt(each.get_numel(), 0) for each in (query, key))
    )


def _lower(usual: Any, *args: Any, attn_mask: Any = None, scale: Any = None) -> Any:
    gradient, query, key, value, output, logs, dropout, is_causal = args
    if dropout or not isinstance(scale, (int, float, type(None))) or not _suits(query, key, value):
        return usual(*args, attn_mask=attn_mask, scale=scale)
    (batch, heads, queries, width), keys = query.get_size(), key.get_size()[2]
    width, dtype, device = size_of(width), query.get_dtype(), query.get_device()
    wide = (lowering.to_dtype(each, torch.float32) for each in (gradient, output))
    dots = lowering.sum_(lowering.mul(*wide), [3])
    bias = lowering.unsqueeze(logs, 3) if attn_mask is None else attn_mask
    results = {
        name: lowering.empty_strided(
            [batch, heads, length, width],
            [length * heads * width, width, heads * width, 1],
            dtype=kind,
            device=device,
        )
        for name, length, kind in (
            ("dq", queries, torch.float32),
            ("dk", keys, dtype),
            ("dv", keys, dtype),
        )
    }
    inputs = {"q": query, "k": key, "v": value, "g": gradient, "logs": logs, "dots": dots}
    arguments = _with_strides("bias", lowering.expand(bias, [batch, heads, queries, keys]), "bhij")
    for name, tensor in inputs.items():
        arguments |= _with_strides(name, tensor, "bhi")
    arguments |= results | {"heads": heads, "queries": queries, "keys": keys}
    arguments |= {
        "SCALE": float(1 / math.sqrt(width) if scale is None else scale),
        "IS_CAUSAL": bool(is_causal),
        "HAS_BIAS": attn_mask is not None,
        "WIDTH": width,
        "PADDED": triton.next_power_of_2(width),
        "BLOCK": _BLOCK,
    }
    _launch((heads, batch, 1), arguments)
    return lowering.to_dtype(results["dq"], dtype), results["dk"], results["dv"]


def install(patch: Patch) -> None:
    operator = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward.default
    lower_with(patch, operator, _lower)
