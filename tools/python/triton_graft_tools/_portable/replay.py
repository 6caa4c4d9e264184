"""Launches recorded kernels, on copies of their recorded memory."""

import importlib
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import triton

from .trace import Record

ALIGNMENT = 256
#: Zeros around each buffer, so that a small overrun harms nothing.
_MARGIN = 4096


def element_size(kind: str) -> int:
    """Of a type as Triton spells it, such as "bf16" or "fp8e4nv"."""
    bits = kind.lstrip("bfpiu").partition("e")[0]
    return max(int(bits) // 8, 1)


def pointers(arguments: dict[str, Record]) -> Iterator[tuple[str, Record]]:
    """Each recorded tensor, with its name."""
    for name, argument in arguments.items():
        if "items" in argument:
            yield from pointers({f"{name}[{i}]": each for i, each in enumerate(argument["items"])})
        elif "buffer" in (pointer := argument.get("base", argument)):
            yield name, pointer


class HostMemory:
    """The buffers of a launch, aligned as they were."""

    def __init__(self, launch: Record, contents: Sequence[Any]) -> None:
        self.buffers = []
        for buffer, content in zip(launch["buffers"], contents):
            block, address = self.allocate(len(content) + ALIGNMENT + 2 * _MARGIN)
            start = _MARGIN + (buffer["misalignment"] - address) % ALIGNMENT
            self.buffers.append(block[start : start + len(content)])
            self.fill(self.buffers[-1], content)
        self.arguments = [self._decode(each) for each in launch["arguments"].values()]

    def allocate(self, size: int) -> tuple[Any, int]:
        block = np.zeros(size, np.uint8)
        return block, block.ctypes.data

    def fill(self, buffer: Any, content: Any) -> None:
        buffer[:] = content

    def pointer(self, buffer: Any, tensor: Record) -> Any:
        """With the recorded shape and strides, which are what checked mode holds accesses to."""
        size = element_size(tensor["type"])
        strides = [stride * size for stride in tensor["strides"]]
        return np.ndarray(tensor["shape"], f"u{size}", buffer, tensor["offset"], strides)

    def contents(self) -> list[Any]:
        return self.buffers

    def _decode(self, argument: Record) -> Any:
        if "items" in argument:
            return tuple(map(self._decode, argument["items"]))
        if "buffer" in argument:
            return self.pointer(self.buffers[argument["buffer"]], argument)
        if "base" in argument:
            kind = importlib.import_module("triton.tools.tensor_descriptor").TensorDescriptor
            descriptor = object.__new__(kind)
            vars(descriptor).update(argument["fields"], base=self._decode(argument["base"]))
            return descriptor
        return float(argument["float"]) if "float" in argument else argument["value"]


class DeviceMemory(HostMemory):
    def allocate(self, size: int) -> tuple[Any, int]:
        import torch

        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        block = torch.zeros(size, dtype=torch.uint8, device="cuda")
        return block, block.data_ptr()

    def fill(self, buffer: Any, content: Any) -> None:
        import torch

        buffer.copy_(torch.from_numpy(content.copy()))

    def pointer(self, buffer: Any, tensor: Record) -> Any:
        return buffer[tensor["offset"] :]

    def contents(self) -> list[Any]:
        return [buffer.cpu().numpy() for buffer in self.buffers]


def run(compiled: Any, launch: Record, memory: HostMemory) -> list[Any]:
    """The buffers' contents after the launch."""
    compiled[tuple(launch["grid"])](*memory.arguments)
    return memory.contents()


def time_on_gpu(compiled: Any, launch: Record, before: Sequence[Any]) -> Record:
    """Median microseconds on the device, and on the host to launch, each from the same inputs."""
    import torch

    memory, pristine = DeviceMemory(launch, before), DeviceMemory(launch, before)
    runner = compiled[tuple(launch["grid"])]
    device, host = [], []
    for _ in range(21):
        for buffer, content in zip(memory.buffers, pristine.buffers):
            buffer.copy_(content)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Keeps the GPU busy while the host launches, so that the events time the kernel alone.
        torch.cuda._sleep(1_000_000)
        start.record()
        began = time.perf_counter()
        runner(*memory.arguments)
        host.append(1e6 * (time.perf_counter() - began))
        end.record()
        torch.cuda.synchronize()
        device.append(1e3 * start.elapsed_time(end))
    return {"kernel_us": statistics.median(device), "launch_us": statistics.median(host)}
