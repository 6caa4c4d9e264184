"""Lets a back end's driver name a GPU's target, while kernels are compiled for its own."""

import functools
from typing import Any

import triton.compiler.compiler
from triton.backends.compiler import GPUTarget

from . import bodies
from .drivers import made_driver
from .permanent import patch


class PosedTarget(GPUTarget):
    """Equal to the GPU's target. Only this very object, or a copy, stands for the real one."""

    # A slot, since programs take a target's `vars` for its three fields.
    __slots__ = ("real",)

    def __init__(self, posed: GPUTarget, real: GPUTarget) -> None:
        super().__init__(**vars(posed))
        self.real = real

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GPUTarget) and vars(self) == vars(other)

    __hash__ = GPUTarget.__hash__


def real_target(target: Any) -> Any:
    return target.real if isinstance(target, PosedTarget) else target


def posed_target() -> GPUTarget | None:
    """What the active driver poses as. A kernel can ask that, so it is part of its key."""
    ask = getattr(made_driver(), "posed_target", None)
    return ask() if ask else None


def target_to_compile_for(given: Any) -> Any:
    """Of what `triton.compile` is given, where None means the active driver's."""
    if given is None and posed_target():
        given = made_driver().get_current_target()
    return real_target(given)


@functools.cache
def install() -> None:
    function = triton.compiler.compiler.make_backend
    stock = bodies.copy_of(function)
    bodies.replace_body(patch(), function, lambda target: stock(real_target(target)), stock)
