import numpy as np
import pytest
import torch
import triton


def test_matmul():
    from triton.ops import matmul

    a, b = torch.randn(5, 7).half(), torch.randn(7, 3).bfloat16()
    assert matmul(a, b).dtype == torch.bfloat16
    exact = a.bfloat16().double() @ b.double()
    torch.testing.assert_close(matmul(a, b, None, None, True, torch.float32), exact.float())
    a, b = (torch.randint(-128, 128, it, dtype=torch.int8) for it in ((5, 4096), (4096, 3)))
    assert matmul(a, b, None, None, True, torch.int32).equal(a.int() @ b.int())


def test_cross_entropy():
    import triton.ops

    logits, labels = torch.randn(2, 3, 9, requires_grad=True), torch.randint(9, (2, 3))
    losses = triton.ops.cross_entropy(logits, labels)
    expected = torch.nn.functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none")
    torch.testing.assert_close(losses, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(it.sum(), logits) for it in (losses, expected))
    )


@pytest.mark.parametrize("options", [(0.3,), (True, 0.3), (False, 0.3, True)])
def test_attention(options):
    from triton.ops.flash_attention import attention

    q, k, v = torch.randn(3, 1, 2, 6, 4)
    hidden = torch.ones(6, 6).triu(1).bool() & bool(options[0])
    weights = (q @ k.mT * 0.3).masked_fill(hidden, -torch.inf).softmax(-1)
    torch.testing.assert_close(attention(q, k, v, *options), weights @ v)


def test_comparisons():
    x = torch.tensor([100.0, 1.0])
    assert triton.testing.allclose(x, x + 0.9) and not triton.testing.allclose(x, x + 1.1)
    assert not triton.testing.allclose(x.int() * 9, x.int() * 9 + 1)
    triton.testing.assert_almost_equal(x.bfloat16(), np.array([100.01, 1]))
    with pytest.raises(AssertionError):
        triton.testing.assert_almost_equal(x, x + 0.02)
