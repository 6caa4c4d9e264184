"""Every reproducer, compiled for Hopper unless only other cards have the fault."""

import linecache

import pytest
from cases import ADA, BLACKWELL, HOPPER, MI300, same

import triton_graft
from triton_graft import kernel_data
from triton_graft_errata._catalogue import CATALOGUE


def target_of(erratum):
    if erratum.targets == ("hip",):
        return MI300
    return next(x for x in (HOPPER, ADA, BLACKWELL) if x.arch in (erratum.archs or [x.arch]))


#: These change any kernel that has a `wgmma`, a scale, a dot's operand in registers, or an atomic
#: in assembly on a small block.
BROAD = {"wgmma-descriptor", "smallest-scale", "register-operand", "replicated-asm"}
#: These order any atomic that signals, and any small update in place.
BROAD |= {"atomic-barriers", "replicated-load"}
#: This one changes any load whose result may share a register with its address.
BROAD |= {"clobbered-operand"}
#: These change most kernels that take a conversion to fp8 apart.
BROAD |= {"masked-conversion", "fp8-merged-conversion", "fp8-shared-half"}
#: This one changes any kernel that widens fp8 and has a mask that is always false.
BROAD |= {"fp8-constant-pair"}
#: These change any loop that reads the result of a `wgmma`, and most selects of such a result.
BROAD |= {"unrolled-dot", "folded-accumulator"}
#: These change any kernel that has 16-bit values after a branch, a loop or a select.
BROAD |= {"spilled-short", "selected-operand"}
#: This one changes any arithmetic on pairs of 16-bit integers.
BROAD |= {"packed-shorts"}
#: This one changes any vector of indices that has a negative term.
BROAD |= {"vectorised-difference"}
#: These change most kernels that have descriptors.
BROAD |= {"scratch-offset", "descriptor-empty", "descriptor-overrun", "descriptor-underrun"}


def is_hit(erratum, case):
    return case.hit and erratum.affects(target_of(erratum))


@pytest.mark.cases(where=is_hit)
def test_is_found_on_its_line_and_compiles(erratum, case):
    kernel = case.compile(target_of(erratum))
    found = kernel_data(kernel, "errata")
    for other in found.keys() - BROAD:
        reports = CATALOGUE[other].reports
        assert reports == erratum.reports or set(reports) & set(erratum.reports), other
    for file, line in found[erratum.id]:
        assert file == case.kernel.fn.__code__.co_filename
        assert not linecache.getline(file, line).lstrip().startswith(("def", "@"))
    for option, value in erratum.options.items():
        assert getattr(kernel.metadata, option) == value


@pytest.mark.cases(where=lambda erratum, case: not case.hit and erratum.affects(target_of(erratum)))
def test_lookalike_is_compiled_as_stock(erratum, case):
    kernel = case.compile(target_of(erratum))
    with triton_graft.disabled("errata"):
        stock = case.compile(target_of(erratum))
    assert erratum.id not in kernel_data(kernel, "errata")
    # With several CTAs or groups of warps, stock Triton's code varies between compilations.
    varies = stock.metadata.num_ctas > 1 or "tt.warp_specialize" in stock.asm.get("ttir", "")
    stage = "ttir" if varies else "ttgir"
    assert kernel.asm[stage] == stock.asm[stage]
    assert kernel.metadata.num_ctas == stock.metadata.num_ctas


@pytest.mark.gpu
def test_values_on_the_gpu(erratum, case):
    assert same(case.run_on_gpu(), case.want)
