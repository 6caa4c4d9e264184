"""Compiles tests' kernels for AArch64, and runs them on its launcher under qemu-user.

    python emulate.py ../test_math.py ../test_random_kernels.py

It needs Debian's qemu-user and g++-aarch64-linux-gnu. Arguments must be NumPy arrays,
integers or fp32 scalars; checked mode is turned off.
"""

import functools
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from triton_graft.backend import Driver
from triton_graft_cpu._compiler import CpuCompiler
from triton_graft_cpu._driver import CpuDriver

HERE = Path(__file__).parent
NEED_PYTHON = "Arguments.cpp", "Module.cpp"


def launch(runner, scratch_bytes, binary, grid, arguments):
    objects_start = 8 * (7 + 2 * len(arguments))
    body, words, arrays = bytearray(objects_start) + binary, [], {}
    for value in arguments:
        if isinstance(value, np.ndarray):
            whole = value.base if isinstance(value.base, np.ndarray) else value
            assert whole.flags.forc
            if id(whole) not in arrays:
                body += bytes(-len(body) % 64)
                arrays[id(whole)] = whole, len(body)
                body += whole.tobytes("A")
            words += [1, arrays[id(whole)][1] + value.ctypes.data - whole.ctypes.data]
        elif isinstance(value, float):
            words += [0, int(np.float32(value).view(np.uint32))]
        else:
            words += [0, int(value) % 2**64]
    words = [*grid, scratch_bytes, objects_start, len(binary), len(arguments), *words]
    struct.pack_into(f"<{len(words)}Q", body, 0, *words)
    path = runner.with_suffix(".launch")
    path.write_bytes(body)
    subprocess.run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", runner, path], check=True)
    result = path.read_bytes()
    for array, offset in arrays.values():
        array.ravel("A")[:] = np.frombuffer(result, array.dtype, array.size, offset)


def main(runner):
    runtime = (HERE / "../../runtime").rglob("*.cpp")
    sources = [HERE / "Runner.cpp", *(path for path in runtime if path.name not in NEED_PYTHON)]
    flags = ["-std=c++17", "-O1", f"-I{HERE}/../../include"]
    subprocess.run(["aarch64-linux-gnu-g++", *flags, *sources, "-o", runner], check=True)

    def make_launcher(self, parameters, metadata):
        emulator = mock.Mock(launch=functools.partial(launch, runner, metadata.scratch_bytes))
        return Driver.make_launcher(emulator, parameters, metadata)

    parse_options = CpuCompiler.parse_options
    CpuCompiler.parse_options = lambda self, given: parse_options(
        self, {**given, "cpu_check": False}
    )
    CpuDriver.architecture = lambda self: "aarch64-unknown-linux-gnu:neoverse-v1"
    CpuDriver.load, CpuDriver.make_launcher = Driver.load, make_launcher
    sys.path.insert(0, str(HERE.parent))
    # Whole arrays are copied for the emulator, so no page of theirs may fault.
    with (
        mock.patch("random_kernels.fence._protect"),
        mock.patch("random_kernels.products.PROCESSORS", ["", "", "-bf16,-dotprod"]),
    ):
        return pytest.main(sys.argv[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder, "runner")))
