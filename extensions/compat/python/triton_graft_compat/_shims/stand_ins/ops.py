"""The ops of `triton.ops`, computed by PyTorch."""

from typing import Any

__all__ = ["attention", "cross_entropy", "get_higher_dtype", "matmul"]


def get_higher_dtype(a: Any, b: Any) -> Any:
    """Unlike PyTorch's promotion, it ranks bf16 above fp16, and takes fp8 for fp16."""
    import torch

    pair = [torch.float16 if "fp8" in str(it) or "float8" in str(it) else it for it in (a, b)]
    if pair[0] == pair[1]:
        return pair[0]
    return max(pair, key=[torch.int8, torch.float16, torch.bfloat16, torch.float32].index)


def matmul(
    a: Any,
    b: Any,
    acc_dtype: Any = None,
    input_precision: Any = None,
    fp8_fast_accum: bool = True,
    output_dtype: Any = None,
) -> Any:
    """The three options in the middle traded accuracy for speed, and are passed over."""
    import torch

    if not (isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor)):
        raise NotImplementedError("compat's triton.ops.matmul takes only PyTorch's own tensors")
    common = get_higher_dtype(a.dtype, b.dtype)
    output = output_dtype or common
    if not common.is_floating_point:  # A GPU has no integer matmul, and these sums fit in fp64.
        return (a.double() @ b.double()).long().to(output)
    wide = common if output == common else torch.promote_types(common, torch.float32)
    return (a.to(common).to(wide) @ b.to(common).to(wide)).to(output)


def cross_entropy(logits: Any, indices: Any) -> Any:
    """One loss for each row, with the classes along the last dimension."""
    picked = logits.float().log_softmax(-1).gather(-1, indices.unsqueeze(-1))
    return -picked.squeeze(-1).to(logits.dtype)


def attention(
    q: Any, k: Any, v: Any, causal: Any, sm_scale: Any = None, sequence_parallel: bool = False
) -> Any:
    from torch.nn import functional

    if sm_scale is None:  # Triton 2.0's was always causal, and took no such argument.
        causal, sm_scale = True, causal
    return functional.scaled_dot_product_attention(q, k, v, is_causal=bool(causal), scale=sm_scale)
