"""Compares an op with a reference, forward and backward."""

from collections.abc import Callable
from typing import Any

import torch


def assert_near(actual: Any, expected: Any, tolerance: float, what: str = "the output") -> None:
    """`tolerance` bounds the relative RMS error."""
    assert actual.shape == expected.shape
    error = float((actual.double() - expected.double()).norm() / expected.double().norm())
    assert error < tolerance, f"{what} is off by {error:.1e}"


def compare(
    op: Callable[..., Any], reference: Callable[..., Any], inputs: list[Any], tolerance: float
) -> None:
    """The reference gets its inputs in fp32."""
    ours = [it.clone().requires_grad_() for it in inputs]
    theirs = [it.float().clone().requires_grad_() for it in inputs]
    actual, expected = op(*ours), reference(*theirs)
    assert_near(actual.detach(), expected.detach(), tolerance)
    upstream = torch.randn_like(actual)
    found = torch.autograd.grad(actual, ours, upstream.clone())
    wanted = torch.autograd.grad(expected, theirs, upstream.float())
    for index, pair in enumerate(zip(found, wanted, strict=True)):
        assert_near(*pair, tolerance, f"the gradient of input {index}")
