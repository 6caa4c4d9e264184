"""A back end of a few lines, on the public base classes."""

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
from triton_graft import backend


class RecordingCompiler(backend.Compiler):
    name = "recording"
    stages = ("listing", "program")

    def default_options(self):
        return {"flavour": "plain"}

    def compile(self, ir, metadata, options):
        metadata["stores"] = ir.count('"tt.store"')
        return {"listing": ir, "program": f"{metadata['name']}, {options.flavour}".encode()}


class RecordingDriver(backend.Driver):
    name = "recording"
    launches = []  # noqa: RUF012

    def launch(self, kernel, grid, arguments):
        self.launches.append((kernel, grid, arguments))


@triton.jit
def kernel(out, pair, one, SIZE: tl.constexpr):
    tl.store(out + tl.arange(0, SIZE), pair[0] + pair[1] + one)


def is_chosen():
    return any(isinstance(value, RecordingDriver) for value in vars(triton.runtime.driver).values())


@pytest.fixture(scope="module")
def registered():
    extension = triton_graft.register("recording", __name__)
    yield extension, backend.register(extension, RecordingCompiler, RecordingDriver)
    extension.disable()
    del triton.backends.backends["recording"]


def test_compiles_and_launches(registered):
    out = np.zeros(4, np.float32)
    compiled = kernel[(2, 3)](out, (5, 0.5), 1, 4, flavour="salty", waves_per_eu=2)
    program, grid, (pointer, *scalars) = RecordingDriver.launches.pop()
    assert (program, grid, scalars) == (b"kernel, salty", (2, 3, 1), [5, 0.5]) and pointer is out
    assert compiled.metadata.stores == 1 and '"tt.func"' in compiled.asm["listing"]


def test_does_not_share_a_gpus_kernel_cache(registered):
    kernel[(1,)](np.zeros(4, np.float32), (5, 0.5), 1, 4)
    assert kernel.device_caches and all(device < 0 for device in kernel.device_caches)


def test_driver_follows_the_extension(registered):
    extension, recording = registered
    assert is_chosen()
    with triton_graft.disabled("recording"):
        assert not is_chosen()
        with recording.active():
            assert is_chosen()
        assert not is_chosen()
    assert is_chosen()


def test_switching_does_not_override_the_users_choice(registered):
    ours, theirs = triton.runtime.driver.active, object()
    triton.runtime.driver.set_active(theirs)
    try:
        with triton_graft.disabled("recording"):
            assert triton.runtime.driver.active is theirs
        assert triton.runtime.driver.active is theirs
    finally:
        triton.runtime.driver.set_active(ours)


def test_refuses_a_name_that_triton_has(registered):
    compiler = type("Compiler", (RecordingCompiler,), {"name": "nvidia"})
    driver = type("Driver", (RecordingDriver,), {"name": "nvidia"})
    with pytest.raises(triton_graft.GraftError, match="already has a back end named 'nvidia'"):
        backend.register(registered[0], compiler, driver)
