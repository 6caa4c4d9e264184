import numpy as np
import pytest
from attention import attention
from devices import random
from matmul import matmul


@pytest.mark.parametrize("step", ["plain", "pipelined", "specialized", "deferred", "clustered"])
def test_matmul(device, step):
    # Every size is ragged, and each program takes several tiles.
    a, b = random(368, 336), random(336, 528)
    c = np.zeros((368, 528), np.float16)
    device.run(lambda *x: matmul(*x, step=step, programs=4), a, b, c)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))


@pytest.mark.parametrize("causal", [False, True])
def test_attention(device, causal):
    q, k, v = np.random.default_rng(0).standard_normal((3, 3, 336, 128)).astype(np.float16)
    out = np.zeros_like(q)
    device.run(lambda *x: attention(*x, causal=causal, programs=2), q, k, v, out)
    scores = q.astype(np.float32) @ k.astype(np.float32).transpose(0, 2, 1) / np.sqrt(128)
    weights = np.exp(scores) * (np.tri(336) if causal else 1)
    np.testing.assert_allclose(out, weights / weights.sum(2, keepdims=True) @ v, atol=3e-3)
