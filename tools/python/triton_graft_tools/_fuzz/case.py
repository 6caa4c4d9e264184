"""One generated kernel, with all that its launch needs."""

import ast
import dataclasses
from typing import Any

from .._portable.trace import Record
from .functions import definitions

#: Each type by Triton's name for it, with NumPy's and PyTorch's, and the one in a signature.
TYPES = {
    "int8": ("int8", "i8"),
    "int16": ("int16", "i16"),
    "int32": ("int32", "i32"),
    "int64": ("int64", "i64"),
    "uint8": ("uint8", "u8"),
    "uint16": ("uint16", "u16"),
    "uint32": ("uint32", "u32"),
    "float8e4nv": ("float8_e4m3fn", "fp8e4nv"),
    "float8e5": ("float8_e5m2", "fp8e5"),
    "float16": ("float16", "fp16"),
    "bfloat16": ("bfloat16", "bf16"),
    "float32": ("float32", "fp32"),
    "float64": ("float64", "fp64"),
}
BOOL = "int1"
#: The type that holds each of `dot_scaled`'s formats.
SCALED_TYPES = {
    "e2m1": "uint8",
    "e4m3": "float8e4nv",
    "e5m2": "float8e5",
    "bf16": "bfloat16",
    "fp16": "float16",
}


def is_float(dtype: str) -> bool:
    return "float" in dtype and not is_pointer(dtype)


def is_fp8(dtype: str) -> bool:
    return dtype.startswith("float8")


def is_pointer(dtype: str) -> bool:
    return dtype.startswith("*")


def bits(dtype: str) -> int:
    return int(dtype.lstrip("abfilnotu").partition("e")[0])


def names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


@dataclasses.dataclass(frozen=True)
class Case:
    """The kernel's parameters are its buffers, its scalars and its descriptors, in that order."""

    body: str
    #: Each has a `dtype`, a `seed`, and the `low` and `high` of its whole numbers, or else a list
    #: of `choices`. It is as long as the kernel needs.
    buffers: dict[str, Record]
    scalars: dict[str, int]
    #: Those made on the host. Each has its `buffer`, `shape`, `strides` and `block`.
    descriptors: dict[str, Record]
    programs: int
    options: dict[str, int]
    warp_size: int = 32

    def with_(self, **changes: Any) -> "Case":
        return dataclasses.replace(self, **changes)

    @property
    def parameters(self) -> list[str]:
        return [*self.buffers, *self.scalars, *self.descriptors]

    @property
    def threads(self) -> int:
        return self.warp_size * self.options.get("num_warps", 4)

    @property
    def source(self) -> str:
        """The kernel and the functions that it calls."""
        body = "".join(f"\n    {line}" for line in self.body.splitlines())
        kernel = f"@triton.jit\ndef kernel({', '.join(self.parameters)}):{body}\n"
        return "\n\n".join([*definitions(names_in(self.body)), kernel])
