"""Host time for launch-bound ops of flash-linear-attention and Liger, in microseconds.

It needs a GPU, fla-core and liger-kernel. The share that is not Triton's is the op's time with
every `kernel[grid](...)` doing nothing at all.
"""

import contextlib
from unittest import mock

import torch
from fla.modules.norm.l2norm import l2norm
from fla.modules.norm.layernorm import rms_norm
from fla.ops.gated_delta_rule import fused_recurrent_gated_delta_rule
from fla.ops.gla import fused_recurrent_gla
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from liger_kernel.ops.rope import LigerRopeFunction
from liger_kernel.ops.swiglu import LigerSiLUMulFunction
from overhead import best, repeated
from triton.runtime import KernelInterface

import triton_graft


def ops():
    def tensor(*shape, dtype=torch.bfloat16):
        return torch.rand(*shape, device="cuda", dtype=dtype) / 8

    q, k, v, g = (tensor(1, 1, 8, 128) for _ in range(4))
    gate, beta, state = -tensor(1, 1, 8), tensor(1, 1, 8), tensor(1, 8, 128, 128, dtype=torch.float)
    decode = {"initial_state": state, "output_final_state": True}
    x, y, weight, angles = tensor(1, 1, 2048), tensor(1, 1, 2048), tensor(2048), tensor(1, 1, 128)
    heads = [tensor(1, 8, 1, 128) for _ in range(2)]
    return {
        "FLA gated delta rule": lambda: fused_recurrent_gated_delta_rule(
            q, k, v, g=gate, beta=beta, **decode
        )[0],
        "FLA GLA": lambda: fused_recurrent_gla(q, k, v, g, **decode)[0],
        "FLA RMS norm": lambda: rms_norm(x, weight, None),
        "FLA L2 norm": lambda: l2norm(q),
        "Liger RMS norm": lambda: LigerRMSNormFunction.apply(x, weight, 1e-6),
        "Liger SwiGLU": lambda: LigerSiLUMulFunction.apply(x, y),
        "Liger RoPE": lambda: LigerRopeFunction.apply(*heads, angles, angles)[0],
    }


@contextlib.contextmanager
def without_launches():
    nothing = lambda kernel, grid: lambda *args, **kwargs: None  # noqa: E731
    with (
        triton_graft.disabled("launch"),
        mock.patch.object(KernelInterface, "__getitem__", nothing),
    ):
        yield


def main():
    surroundings = {
        "stock": lambda: triton_graft.disabled("launch"),
        "launch": contextlib.nullcontext,
        "not Triton's": without_launches,
    }
    for name, op in ops().items():
        with triton_graft.disabled("launch"):
            expected = op().clone()
        # RoPE turns its arguments in place.
        assert name == "Liger RoPE" or all(op().equal(expected) for _ in range(2))
        settings = {key: (each, repeated(op)) for key, each in surroundings.items()}
        times = best(settings, torch.cuda.synchronize, rounds=30)
        figures = ", ".join(f"{key} {value:.1f}" for key, value in times.items())
        print(f"{name}: {figures}; {times['stock'] / times['launch']:.2f}x", flush=True)


if __name__ == "__main__":
    main()
