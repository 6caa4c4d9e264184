"""The libraries that the runner knows, and which of their tests it runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    #: The checkout's folder, and the tag that the manual's figures are for.
    name: str
    tag: str
    #: The package's folder within the checkout.
    package: str
    #: The checkout's own test files that need no compiled extension.
    tests: tuple[str, ...] = ()
    #: Our file of checks, for the ops that those leave out.
    checks: str | None = None
    #: CUDA extensions that the package imports at start-up.
    extensions: tuple[str, ...] = ()


def _files(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/test_{name}.py" for name in names.split())


LIBRARIES = (
    Library(
        "mamba",
        "v2.0.3",
        "mamba_ssm",
        _files("tests/ops/triton", "selective_state_update"),
        "check_mamba.py",
        ("selective_scan_cuda",),
    ),
    Library(
        "flash-attention",
        "v2.5.8",
        "flash_attn",
        _files("tests", "rotary")
        + _files("tests/ops/triton", "layer_norm")
        + _files("tests/losses", "cross_entropy"),
        "check_flash_attention.py",
        ("flash_attn_2_cuda",),
    ),
    Library(
        "Liger-Kernel",
        "v0.3.1",
        "src/liger_kernel",
        _files(
            "test/transformers",
            "cross_entropy embedding fused_linear_cross_entropy geglu kl_div layer_norm rms_norm "
            "rope swiglu",
        )
        + _files("test/triton", "triton_monkey_patch"),
    ),
    Library(
        "FlagGems",
        "v2.1",
        "src/flag_gems",
        _files(
            "tests",
            "binary_pointwise_ops blas_ops distribution_ops pointwise_type_promotion reduction_ops "
            "special_ops tensor_constructor_ops unary_pointwise_ops",
        ),
    ),
    Library("bitsandbytes", "0.43.1", "bitsandbytes", checks="check_bitsandbytes.py"),
)
