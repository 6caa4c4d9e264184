"""Finds the native functions behind those of PyTorch's that each launch calls.

Each is held against the Python one before it is used. Without them, a launch is only slower.
"""

import contextlib
import ctypes
import functools
import sys
import threading
from typing import Any, NamedTuple

_WORD = ctypes.sizeof(ctypes.c_void_p)
_TENSOR_FUNCTIONS = "data_ptr", "dtype", "device_type", "device_index"
_IS_IN_MODE = "_ZN2at4impl27torch_function_mode_enabledEv"
_GET_DEVICE = "_ZN3c104cuda9GetDeviceEPa"


class TensorAccess(NamedTuple):
    #: In bytes: of the handle in a `torch.Tensor`, of the storage in what that points to, and of
    #: the address and the size in the storage.
    offsets: tuple[int, ...]
    #: The addresses of `aoti_torch_get_data_ptr`, `_dtype`, `_device_type` and `_device_index`, and
    #: of the function that says whether a `TorchFunctionMode` is on.
    functions: tuple[int, ...]
    #: PyTorch's own `Tensor.data_ptr` and `Tensor.dtype`.
    address_method: Any
    type_property: Any


def _function(name: str) -> Any:
    """None if this PyTorch has no such function."""
    return getattr(ctypes.PyDLL(sys.modules["torch._C"].__file__), name, None)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _answer(function: Any, kind: Any, *arguments: Any) -> int | None:
    answer = kind()
    return None if not function or function(*arguments, ctypes.byref(answer)) else answer.value


def _only_place(objects: list[int], wanted: list[int], size: int) -> int:
    """The offset at which each object holds its word."""
    words = [(ctypes.c_uint64 * (size // _WORD)).from_address(each) for each in objects]
    (place,) = (
        index for index in range(size // _WORD) if [each[index] for each in words] == wanted
    )
    return place * _WORD


@functools.cache
def tensor_access() -> TensorAccess | None:
    """The offsets are found by looking at samples. None if those do not bear them out."""
    # Modes, transforms and tracers belong to a thread, and the program's must not see the samples.
    found: list[TensorAccess | None] = []
    thread = threading.Thread(target=lambda: found.append(_examine(sys.modules["torch"])))
    with contextlib.suppress(RuntimeError):  # No thread starts once Python is exiting.
        thread.start()
        thread.join()
    return found[0] if found else None


def _examine(torch: Any) -> TensorAccess | None:
    try:
        samples = [torch.empty(size, dtype=torch.int16, device="cpu")[3:] for size in (77, 1234)]
        storages = [each.untyped_storage() for each in samples]
        tensors, holders = [it._cdata for it in samples], [it._cdata for it in storages]
        # Each size is within the smallest that the structure has had.
        offsets = (
            _only_place(list(map(id, samples)), tensors, 4 * _WORD),
            _only_place(tensors, holders, 8 * _WORD),
            _only_place(holders, [each.data_ptr() for each in storages], 3 * _WORD),
            _only_place(holders, [each.nbytes() for each in storages], 8 * _WORD),
        )
        methods = torch._C.TensorBase.data_ptr, torch._C.TensorBase.dtype
    except (AttributeError, RuntimeError, ValueError):
        return None
    functions = [_function(f"aoti_torch_get_{name}") for name in _TENSOR_FUNCTIONS]
    functions.append(_function(_IS_IN_MODE))
    handle = ctypes.c_void_p(id(samples[0]) + offsets[0])
    if all(functions) and _answer(functions[0], ctypes.c_uint64, handle) == samples[0].data_ptr():
        return TensorAccess(offsets, tuple(map(_address, functions)), *methods)
    return None


def native_getters(get_device: Any, get_stream: Any) -> tuple[int, int]:
    """The addresses of C functions that do what a driver's two do, or zeros."""
    cuda, core = sys.modules.get("torch.cuda"), sys.modules.get("torch._C")
    raw_stream: Any = getattr(core, "_cuda_getCurrentRawStream", None)
    if not cuda or get_stream is not raw_stream:
        return 0, 0
    if getattr(get_device, "__globals__", None) is not vars(cuda):
        return 0, 0
    functions = _function(_GET_DEVICE), _function("aoti_torch_get_current_cuda_stream")
    device = get_device()
    found = _answer(functions[0], ctypes.c_int8), _answer(functions[1], ctypes.c_uint64, device)
    if get_device.__name__ != "current_device" or found != (device, get_stream(device)):
        return 0, 0
    return _address(functions[0]), _address(functions[1])
