"""Registers a back end with Triton, and switches between drivers."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import triton
import triton.backends

from ..._errors import GraftError
from ..._model import job as jobs
from ..._model import registry
from .. import posing
from ..drivers import chosen_driver
from ..permanent import patch
from . import patches
from .compiler import Compiler
from .driver import Driver

_device_numbers = itertools.count(-1, -1)


class Backend:
    """A registered back end."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Selects this back end for a while. Like Triton's own choice, it binds every thread."""
        previous = chosen_driver()
        triton.runtime.driver.set_active(self.driver)
        try:
            yield
        finally:
            triton.runtime.driver.set_active(previous)

    def replace_gpu(self, vendor: str, driver: type[Driver]) -> None:
        """Puts a subclass of the back end's driver in the place of "nvidia"'s or "amd"'s, for good.

        It becomes the only active driver, as device 0. Kernels are compiled for the back end even
        if it has a `posed_target`, unless the program builds a GPU's target itself.
        """
        posing.install()
        backends = triton.backends.backends
        for other in backends.values():
            patch().attribute(other.driver, "is_active", staticmethod(lambda: False))
        patch().attribute(driver, "is_active", staticmethod(lambda: True))
        patch().item(backends, vendor, triton.backends.Backend(backends[vendor].compiler, driver))
        driver._device = 0
        self.driver = driver()
        triton.runtime.driver.set_active(self.driver)


class _Switch:
    """Selects a driver when its extension comes on, and deselects it when that goes off."""

    def __init__(self, entry: registry.Entry, backend: Backend) -> None:
        self._entry = entry
        self._backend = backend
        self._previous: Any = None
        self._was_on = False
        self._should_select = True

    def __call__(self) -> None:
        was_on, self._was_on = self._was_on, self._entry.enabled
        if self._was_on and not was_on and self._should_select:
            self._previous = chosen_driver()
            triton.runtime.driver.set_active(self._backend.driver)
        elif was_on and not self._was_on:
            # A user who has picked another driver since keeps it, now and when this is on again.
            self._should_select = isinstance(chosen_driver(), type(self._backend.driver))
            if self._should_select:
                triton.runtime.driver.set_active(self._previous)


def add(entry: registry.Entry, compiler: type[Compiler], driver: type[Driver]) -> Backend:
    name = compiler.name
    if driver.name != name:
        raise GraftError(
            f"the compiler is named {name!r} and the driver {driver.name!r}; they must match"
        )
    existing = triton.backends.backends.get(name)
    if existing is not None and not issubclass(existing.driver, Driver):
        raise GraftError(
            f"this Triton already has a back end named {name!r}, from {existing.driver.__module__}"
        )
    driver._device = next(_device_numbers)
    backend = Backend(driver())
    patches.install()
    # It stays registered while off, since kernels that it compiled look it up.
    patch().item(triton.backends.backends, name, triton.backends.Backend(compiler, driver))
    jobs.backends[name] = (
        lambda: compiler(posing.real_target(backend.driver.get_current_target())),
        compiler.variant,
    )
    # Not a patcher: a compilation may put another snapshot's patches in place for a while.
    registry.listeners.append(switch := _Switch(entry, backend))
    switch()
    return backend
