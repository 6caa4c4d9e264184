"""Tests run on the CPU back end, or on a stub of NVIDIA's library. The real one gets a process."""

import contextlib

import pytest
import triton
from stub_gpu import StubGpu

import triton_graft
import triton_graft_cpu
import triton_graft_launch


@contextlib.contextmanager
def using(driver):
    triton.runtime.driver.set_active(driver)
    try:
        yield
    finally:
        triton.runtime.driver.set_active(CPU)


with triton_graft_cpu.active():
    CPU = triton.runtime.driver.active


@pytest.fixture(scope="session")
def stub(tmp_path_factory):
    return StubGpu(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def gpu(stub):
    stub.device = stub.stream = stub.status = 0
    stub.launches.clear()
    with using(stub.driver):
        yield stub


@pytest.fixture
def use_driver():
    with contextlib.ExitStack() as stack:
        yield lambda driver: stack.enter_context(using(driver))


@pytest.fixture
def compare():
    """Runs a program without the extension and with it, and holds what it returns to be equal.

    Returns how many of its launches were dispatched in C++.
    """

    def run(program):
        with triton_graft.disabled("launch"):
            expected = program()
        before = triton_graft_launch.count()
        found = program()
        assert len(found) == len(expected)
        for index, (ours, theirs) in enumerate(zip(found, expected)):
            assert ours == theirs, f"at step {index}, after {found[max(index - 2, 0) : index]}"
        return triton_graft_launch.count() - before

    return run


@pytest.fixture
def remarks(capsys, monkeypatch):
    monkeypatch.setenv("GRAFT_REMARKS", "launch")
    return lambda: capsys.readouterr().err
