"""Chooses which operators become kernels, where a kernel beats the CPU's usual choice."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import config, decomposition, lowering
from torch._inductor.virtualized import V
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ...._patch import Patch
from .graph import is_ours

aten = torch.ops.aten

FLOATS = torch.float32, torch.bfloat16, torch.float16
#: In elements. Copying less than this takes no longer than launching a kernel for each part.
_SMALL_CAT = 16384


def _has_heads_inside(query: torch.Tensor) -> bool:
    """The result is laid out as the query is, and a later view may depend on that."""
    batch, heads, _, width = query.shape
    cases = batch == 1, heads == 1, torch.empty_like(query).stride(1) == width
    return any(map(statically_known_true, cases))


def _attend_from_one_query(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: torch.Tensor | None = None,
    scale: float | None = None,
) -> Any:
    """As reductions, which read the keys and values where they are, and not a repeated copy."""
    if (
        query.dtype not in FLOATS
        or dropout_p
        or is_causal
        or not statically_known_true(query.size(2) == 1)
        or not statically_known_true(query.size(1) == key.size(1))
        or not statically_known_true(key.size(2) > 0)
        or not isinstance(query.size(3), int)
        or (attn_mask is not None and attn_mask.dtype == torch.bool)
        or not _has_heads_inside(query)
    ):
        return NotImplemented
    scale = 1 / math.sqrt(query.size(3)) if scale is None else scale
    scores = (query.float() * key.float()).sum(3).unsqueeze(2) * scale
    if attn_mask is not None:
        scores = scores + attn_mask.float()
    # A query that may see no key gives zeros.
    top = scores.amax(3, keepdim=True)
    top = torch.where(top == -math.inf, 0, top)
    weights = (scores - top).exp()
    total = weights.sum(3, keepdim=True)
    total = torch.where(total == 0, 1, total)
    mixed = ((weights / total).transpose(2, 3) * value.float()).sum(2, keepdim=True)
    return mixed.to(query.dtype), (top + total.log()).squeeze(3)


def _keep_whole(*args: Any, **kwargs: Any) -> Any:
    return NotImplemented


_DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: _attend_from_one_query,
    # Its decomposition scatters with atomics, into another layout than the input's.
    aten.max_pool2d_with_indices_backward.default: _keep_whole,
}


def _decompose(ours: Any, usual: Any, first: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    return (ours if is_ours(first.device) else usual)(first, *args, **kwargs)


def _choose_decompositions(stock: Any) -> Any:
    table = stock()
    if config.cpu_backend != "triton":
        return table
    return table | {
        operator: functools.partial(_decompose, ours, table.get(operator, _keep_whole))
        for operator, ours in _DECOMPOSITIONS.items()
    }


def _concatenate(usual: Any, inputs: list[Any], dim: int = 0) -> Any:
    first, sizes = inputs[0], V.graph.sizevars
    if (
        is_ours(first.get_device())
        and 1 < len(inputs) <= config.max_pointwise_cat_inputs
        and all(each.get_dtype() == first.get_dtype() in FLOATS for each in inputs)
        and all(sizes.statically_known_gt(each.get_numel(), 0) for each in inputs)
        and sizes.statically_known_leq(sum(each.get_numel() for each in inputs), _SMALL_CAT)
    ):
        return lowering.pointwise_cat(inputs, dim % len(first.get_size()))
    return usual(inputs, dim)


def _unpool(usual: Any, gradient: Any, x: Any, window: Any, stride: Any, *rest: Any) -> Any:
    """Where windows overlap, a gather looks at each several times, and PyTorch's scatter once."""
    if is_ours(x.get_device()):
        # One number may stand for both axes, which the usual lowering refuses.
        window, stride, padding, dilation = (
            [each[0], each[-1]] for each in (window, stride or window, *rest[:2])
        )
        rest = padding, dilation, *rest[2:]
        if stride != window:
            usual = lowering.fallback_max_pool2d_with_indices_backward
    return usual(gradient, x, window, stride, *rest)


def lower_with(patch: Patch, operator: Any, function: Callable[..., Any]) -> None:
    """`function` takes the usual lowering, and then the operator's arguments."""
    usual = lowering.lowerings[operator]
    patch.item(lowering.lowerings, operator, functools.partial(function, usual))


def install(patch: Patch) -> None:
    # Not `select_decomp_table`, which is pickled by name for a graph's key.
    patch.wrap(decomposition, "fast_random_decomps", _choose_decompositions)
    lower_with(patch, aten.cat.default, _concatenate)
    lower_with(patch, aten.max_pool2d_with_indices_backward.default, _unpool)
