"""Remembers which CPU tensors a suite believes to be on a GPU."""

from typing import Any

import torch

#: A GPU's index, or None for the host.
Place = int | None

_MARK = "_graft_gpu"


class _GpuName(str):
    pass


#: These say "cpu" to all who ask, and are told from the host's by their identity.
GPU_NAME = _GpuName("cpu")
_stand_ins: dict[int, torch.device] = {}
_places: dict[int, int] = {id(GPU_NAME): 0}


def stand_in(gpu: int) -> torch.device:
    if gpu not in _stand_ins:
        _stand_ins[gpu] = torch.device("cpu")
        _places[id(_stand_ins[gpu])] = gpu
    return _stand_ins[gpu]


def is_device(value: Any) -> bool:
    return isinstance(value, str | torch.device) or type(value) is int


def names_cuda(value: Any) -> bool:
    if isinstance(value, torch.device):
        return value.type == "cuda"
    return type(value) is int or (isinstance(value, str) and value.partition(":")[0] == "cuda")


def place_named(device: Any) -> Place:
    if type(device) is int:
        return device
    return (torch.device(device).index or 0) if names_cuda(device) else _places.get(id(device))


def memory_of(tensor: torch.Tensor) -> object:
    """The object that a tensor shares with its views."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    try:
        with torch._C.DisableTorchFunction():  # A subclass may refuse the question.
            return tensor.untyped_storage()
    except RuntimeError:  # It is sparse, or a wrapper.
        return tensor


def place_of(tensor: torch.Tensor) -> Place:
    return getattr(memory_of(tensor), _MARK, None)


def put(tensor: Any, place: Place) -> Any:
    """Anything but a tensor is passed through."""
    if isinstance(tensor, torch.Tensor) and place_of(tensor) != place:
        setattr(memory_of(tensor), _MARK, place)
    return tensor
