"""A test runs its kernel on the CPU back end, and on a GPU if there is one."""

import sys
from pathlib import Path

import pytest
from devices import Cpu, Gpu

from triton_graft import features

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))


def pytest_ignore_collect(collection_path):
    """Triton 3.3 has only its refusal to test."""
    is_test = collection_path.match("test_*.py")
    if is_test and not features.has("host_descriptors"):
        return collection_path.name != "test_targets.py"
    return None


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return Cpu() if request.param == "cpu" else Gpu()
