"""Kernels for the operators that PyTorch has for CUDA alone."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _lstm_cell(inputs: Tensor, hidden: Tensor, cell: Tensor, *biases: Any) -> tuple[Tensor, ...]:
    gates = sum((each for each in biases if each is not None), inputs + hidden)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Tensor, Tensor]:
    given = (inputs if input_bias is None else inputs + input_bias).chunk(3, 1)
    kept = (hidden if hidden_bias is None else hidden + hidden_bias).chunk(3, 1)
    reset, update = ((given[i] + kept[i]).sigmoid() for i in range(2))
    new = (given[2] + reset * kept[2]).tanh()
    return new + update * (state - new), new


def _product_in(
    function: Callable[..., Tensor], *args: Any, out: Any = None, **more: Any
) -> Tensor:
    *operands, dtype = args
    result = function(*(each.float() for each in operands), **more).to(dtype)
    return result if out is None else out.resize_(result.shape).copy_(result)


def _histogram(values: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """The host's takes no integers, with which routers count their tokens."""
    wide = values.dtype if values.is_floating_point() else torch.float64
    return torch.histc(values.to("cpu", wide), *args, **kwargs).to(values)


def _flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    dropout: float,
    is_causal: bool,
    returns_mask: bool,
    *,
    scale: float | None = None,
    window_size_left: int | None = None,
    window_size_right: int | None = None,
    **more: Any,
) -> tuple[Tensor, ...]:
    """Suites call it for their reference. The axes are batch, position, head and feature."""
    if dropout or query_starts is not None or any(each is not None for each in more.values()):
        raise NotImplementedError(
            "the pretended GPU runs aten::_flash_attention_forward only on whole batches, with no "
            "dropout and no ALiBi"
        )
    groups = query.size(2) // key.size(2)
    key, value = (each.float().repeat_interleave(groups, 2) for each in (key, value))
    scores = torch.einsum("bqhd,bkhd->bhqk", query.float(), key)
    scores *= query.size(3) ** -0.5 if scale is None else scale
    # The last query is aligned with the last key.
    queries, keys = (torch.arange(-each.size(1), 0, device=query.device) for each in (query, key))
    ahead = keys - queries[:, None]
    for distance, most in (
        (-ahead, window_size_left),
        (ahead, 0 if is_causal else window_size_right),
    ):
        if most is not None and most >= 0:
            scores.masked_fill_(distance > most, -math.inf)
    totals = scores.logsumexp(3).nan_to_num(math.nan, math.inf, neginf=math.inf)
    result = torch.einsum("bhqk,bkhd->bqhd", (scores - totals[..., None]).exp(), value)
    unused = (query.new_zeros(shape, dtype=torch.uint64) for shape in (2, ()))
    return result.to(query.dtype).contiguous(), totals, *unused, query.new_empty(0)


KERNELS: dict[str, Callable[..., Any]] = {
    "_flash_attention_forward": _flash_attention,
    "histc": _histogram,
    "record_stream": lambda tensor, stream: None,
    **{
        f"_use_{library}_ctc_loss{overload}": lambda *args: False
        for library in ("cudnn", "miopen")
        for overload in ("", ".Tensor")
    },
    **{
        f"{name}.{overload}": functools.partial(_product_in, getattr(torch, name))
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for overload in ("dtype", "dtype_out")
    },
}
#: The same, with autograd following the kernel's own operators.
DIFFERENTIABLE: dict[str, Callable[..., Any]] = {
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_gru_cell": _gru_cell,
}


def decompose(name: str, /, *args: Any, **kwargs: Any) -> Any:
    from torch._decomp import decomposition_table

    packet, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.aten, packet), overload or "default")
    if op not in decomposition_table:
        raise NotImplementedError(
            f"the pretended GPU cannot run aten::{name}, which PyTorch has only for a real one"
        )
    return decomposition_table[op](*args, **kwargs)
