"""`torch.cuda`'s streams and events, over the ones that PyTorch has for any device."""

import time
from typing import Any

import torch


class Stream(torch.Stream):
    priority = 0

    def __new__(cls, device: Any = None, priority: int = 0, **identity: Any) -> "Stream":
        if identity:
            return super().__new__(cls, **identity)
        index = torch.cuda._get_device_index(device, optional=True)
        stream = super().__new__(cls, torch.device("cuda", index))
        stream.priority = priority
        return stream

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def record_event(self, event: Any = None) -> Any:
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        event.wait(self)

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    def __new__(cls, stream_ptr: int, device: Any = None) -> Any:
        return super().__new__(cls, **identity_of(stream_ptr))


class Event(torch.Event):
    _is_timed = False
    _recorded_at: float | None = None

    def __new__(
        cls,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> "Event":
        event = super().__new__(cls, "cuda", enable_timing=enable_timing, blocking=blocking)
        event._is_timed = enable_timing
        return event

    def record(self, stream: Any = None) -> None:
        self._recorded_at = time.perf_counter()

    def elapsed_time(self, end_event: Any) -> float:
        """The base class's refuses an event of a subclass."""
        if not (self._is_timed and end_event._is_timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self._recorded_at is None or end_event._recorded_at is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return float(1000 * (end_event._recorded_at - self._recorded_at))


def identity_of(stream_id: int) -> dict[str, int]:
    device_type = int(torch._C._autograd.DeviceType.CUDA)
    return {"stream_id": stream_id, "device_index": 0, "device_type": device_type}


def current_id(device: int = 0) -> int:
    return int(torch._C._accelerator_getStream(device).stream_id)


def _set_stream(**identity: int) -> None:
    torch._C._accelerator_setStream(torch.Stream(**identity))


#: Functions of `torch._C`.
BINDINGS = {
    "_cuda_getCurrentStream": lambda device: (*identity_of(current_id(device)).values(),),
    "_cuda_getDefaultStream": lambda device: (*identity_of(0).values(),),
    "_cuda_getStreamFromExternal": lambda stream, device: (*identity_of(stream).values(),),
    "_cuda_getCurrentRawStream": current_id,
    "_cuda_setStream": _set_stream,
}
