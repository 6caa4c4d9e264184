import contextlib

import pytest
from cases import all_cases

import triton_graft
import triton_graft_cpu  # noqa: F401
import triton_graft_errata
from triton_graft_errata._catalogue import CATALOGUE


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("cases")
        wanted = marker.kwargs["where"] if marker else lambda erratum, case: True
        pairs = [(CATALOGUE[id], case) for id, case in all_cases() if wanted(CATALOGUE[id], case)]
        ids = [f"{erratum.id}/{case.name}" for erratum, case in pairs]
        metafunc.parametrize("erratum, case", pairs, ids=ids)


def pytest_configure(config):
    config.addinivalue_line("markers", "cases(where): the reproducers to run a test on")
    config.addinivalue_line("filterwarnings", "error::triton_graft.GraftWarning")


@pytest.fixture(autouse=True)
def device(request):
    """Importing the CPU back end has made it the active one."""
    with triton_graft.disabled("cpu") if "gpu" in request.keywords else contextlib.nullcontext():
        yield


@pytest.fixture
def extension():
    """Errata, with its selection put back afterwards."""
    before = triton_graft_errata.extension.options
    yield triton_graft_errata.extension
    triton_graft_errata.extension.configure(**before)
