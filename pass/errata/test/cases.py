"""What a reproducer is made of. Each module of `reproducers` yields cases from `cases()`."""

import dataclasses
import importlib
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

RELEASE = tuple(map(int, triton.__version__.split(".")[:2]))
HOPPER = GPUTarget("cuda", 90, 32)
ADA = GPUTarget("cuda", 89, 32)
BLACKWELL = GPUTarget("cuda", 100, 32)
MI300 = GPUTarget("hip", "gfx942", 64)
E5M2, E4M3, BF16 = ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16

_TYPES = {
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{"bfloat16": "bf16", "float8_e5m2": "fp8e5", "float8_e4m3fn": "fp8e4nv"},
}


#: Among a case's inputs, stands for `out` itself.
OUT = object()


@dataclasses.dataclass
class Descriptor:
    """A descriptor made on the host, over all of an array or over a part of `OUT`."""

    array: Any
    block: list[int]
    start: int = 0
    shape: list[int] | None = None
    strides: list[int] | None = None


@dataclasses.dataclass
class Case:
    """`kernel(out, *inputs, **constants)` must leave `want` in `out`."""

    name: str
    kernel: Any
    want: np.ndarray
    inputs: tuple = ()
    constants: dict = dataclasses.field(default_factory=dict)
    options: dict = dataclasses.field(default_factory=dict)
    #: False for a kernel that looks like the fault, but is not affected.
    hit: bool = True
    on_cpu: bool = True
    programs: int = 1
    #: What `out` holds before, if not zeros.
    initial: np.ndarray | None = None

    def arguments(self):
        out = np.zeros_like(self.want) if self.initial is None else self.initial
        out, *inputs = (
            np.array(x, order="C") if isinstance(x, np.ndarray) else x for x in (out, *self.inputs)
        )
        return [out, *(out if x is OUT else x for x in inputs)]

    def compile(self, target=HOPPER):
        """Specialises as a launch with aligned arrays would."""
        signature, attributes, constants = {}, {}, dict(self.constants)
        for index, (name, value) in enumerate(zip(self.kernel.arg_names, self.arguments())):
            if isinstance(value, Descriptor):
                dtype = (self.want if value.array is OUT else value.array).dtype
                signature[name] = f"tensordesc<{_TYPES[dtype.name]}{value.block}>"
                continue
            is_array = isinstance(value, np.ndarray)
            if not is_array and value == 1:
                signature[name], constants[name] = "constexpr", 1
                continue
            signature[name] = "*" + _TYPES[value.dtype.name] if is_array else "i32"
            if is_array or value % 16 == 0:
                attributes[index,] = [["tt.divisibility", 16]]
            if is_array and target.backend == "hip":
                attributes[index,].append(["tt.pointer_range", 32])
        signature |= dict.fromkeys(self.constants, "constexpr")
        source = ASTSource
        if type(self.kernel).__name__ == "GluonJITFunction":
            from triton.experimental.gluon._runtime import GluonASTSource as source
        return triton.compile(
            source(self.kernel, signature, constants, attributes), target, self.options
        )

    def run_on_cpu(self):
        arguments = self.arguments()
        self.kernel[(self.programs,)](*arguments, **self.constants)
        return arguments[0]

    def prepare_on_gpu(self):
        """Returns `out`, as bytes on the GPU, and a function that launches the kernel."""
        import torch

        def move(value):
            if isinstance(value, Descriptor):
                from triton.tools.tensor_descriptor import TensorDescriptor

                if value.array is OUT:
                    part = moved.flatten()[value.start :]
                    return TensorDescriptor(part, value.shape, value.strides, value.block)
                return TensorDescriptor.from_tensor(move(value.array), value.block)
            if not isinstance(value, np.ndarray):
                return value
            raw = torch.from_numpy(value.view(np.uint8)).cuda()
            return raw.view(getattr(torch, value.dtype.name))

        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        out, *inputs = self.arguments()
        arguments = [moved := move(out), *(moved if x is out else move(x) for x in inputs)]
        launch = self.kernel[(self.programs,)]
        return arguments[0].view(torch.uint8), lambda: launch(
            *arguments, **self.constants, **self.options
        )

    def run_on_gpu(self):
        out, launch = self.prepare_on_gpu()
        launch()
        return out.cpu().numpy().view(self.want.dtype)


def same(got, want):
    """Equal in value and in the sign of zero. Any NaN stands for any other."""
    with np.errstate(invalid="ignore"):
        got, want = got.astype(np.float64), want.astype(np.float64)
    equal = (got == want) & (np.signbit(got) == np.signbit(want))
    return bool(np.all(equal | (np.isnan(got) & np.isnan(want))))


def integers(*shape, low=1, high=9, dtype=np.float32):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


def all_cases():
    """Each case, with the id of its erratum."""
    for path in sorted(Path(__file__).with_name("reproducers").glob("*.py")):
        for case in importlib.import_module(f"reproducers.{path.stem}").cases():
            yield path.stem.replace("_", "-"), case
