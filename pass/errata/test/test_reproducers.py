"""Every reproducer, compiled for Hopper."""

import linecache

import pytest
from cases import HOPPER, same

import triton_graft
from triton_graft import kernel_data
from triton_graft_errata._catalogue import CATALOGUE


def is_hit(erratum, case):
    return case.hit and erratum.affects(HOPPER)


@pytest.mark.cases(where=is_hit)
def test_is_found_on_its_line_and_compiles(erratum, case):
    kernel = case.compile()
    found = kernel_data(kernel, "errata")
    assert all(CATALOGUE[id].reports == erratum.reports for id in found)
    for file, line in found[erratum.id]:
        assert file == case.kernel.fn.__code__.co_filename
        assert not linecache.getline(file, line).lstrip().startswith(("def", "@"))
    for option, value in erratum.options.items():
        assert getattr(kernel.metadata, option) == value


@pytest.mark.cases(where=lambda erratum, case: not case.hit and erratum.affects(HOPPER))
def test_lookalike_is_compiled_as_stock(erratum, case):
    kernel = case.compile()
    with triton_graft.disabled("errata"):
        stock = case.compile()
    assert erratum.id not in kernel_data(kernel, "errata")
    # With several CTAs, stock Triton's layouts vary from one compilation to the next.
    stage = "ttir" if stock.metadata.num_ctas > 1 else "ttgir"
    assert kernel.asm[stage] == stock.asm[stage]
    assert kernel.metadata.num_ctas == stock.metadata.num_ctas


@pytest.mark.gpu
def test_values_on_the_gpu(erratum, case):
    assert same(case.run_on_gpu(), case.want)
