"""Answers the questions that libraries put to PyTorch, for a suite that keeps to CPU tensors."""

import contextlib

import torch

from triton_graft import Patch

from .._pretend import _card


class _NoDevice(contextlib.nullcontext[None]):
    def __init__(self, device: object) -> None:
        super().__init__()


def answer_device_queries(patch: Patch) -> None:
    """`torch.cuda.is_available()` stays false, so PyTorch itself never takes the GPU's paths."""
    # Some libraries ask `getattr(torch, device)`.
    if not hasattr(torch.cpu, "get_device_properties"):
        patch.attribute(torch.cpu, "get_device_properties", _card.properties)
    if torch.cuda.is_available():
        return
    answers = {
        "get_device_properties": _card.properties,
        "get_device_capability": lambda device=None: divmod(_card.capability(), 10),
        "get_device_name": lambda device=None: _card.NAME,
        "is_bf16_supported": lambda including_emulation=True: True,
        "current_device": lambda: 0,
        "set_device": lambda device: None,
        "synchronize": lambda device=None: None,
        "device": _NoDevice,
    }
    for name, answer in answers.items():
        patch.attribute(torch.cuda, name, answer)
