"""That a cure is still there, and the fault gone, in the code that Triton goes on to make."""

import re
import subprocess
from pathlib import Path

import pytest
import triton
import triton.language as tl
from cases import ADA, E4M3, HOPPER, MI300, RELEASE, Case, all_cases, integers
from triton.backends.compiler import GPUTarget

import triton_graft
from triton_graft import CompileError, kernel_data
from triton_graft_errata._catalogue import CATALOGUE

CASES = {f"{id}/{case.name}": case for id, case in all_cases()}


def stock_and_cured(case, stage, target=HOPPER):
    with triton_graft.disabled("errata"):
        stock = case.compile(target).asm[stage]
    return stock, case.compile(target).asm[stage]


@pytest.mark.cases(where=lambda erratum, case: erratum.id == "fp8-nan-minmax" and case.hit)
def test_no_nan_propagating_instruction_is_left_beside_fp8(erratum, case):
    # From Triton 3.9, only older GPUs get a ptxas that has the fault.
    stock, cured = stock_and_cured(case, "ptx", HOPPER if RELEASE < (3, 9) else ADA)
    assert ".NaN" in stock
    assert ".NaN" not in cured


def count_fused_conversions(cubin, folder):
    (folder / "kernel.cubin").write_bytes(cubin)
    nvdisasm = Path(triton.__file__).parent / "backends/nvidia/bin/nvdisasm"
    code = subprocess.check_output([nvdisasm, "-c", folder / "kernel.cubin"], text=True)
    conversions = re.findall(r"F2FP.SATFINITE.*, (R\w+)\S* ;", code)
    assert conversions
    return len(conversions) - conversions.count("RZ")


@pytest.mark.only_if((3, 4) <= RELEASE < (3, 7), reason="this Triton's ptxas lacks the fault")
@pytest.mark.parametrize("name", ["e5m2", "e4m3"])
def test_ptxas_no_longer_fuses_shared_conversions(name, tmp_path):
    stock, cured = stock_and_cured(CASES[f"fp8-merged-conversion/{name}"], "cubin")
    assert count_fused_conversions(stock, tmp_path) > 0
    assert count_fused_conversions(cured, tmp_path) == 0


@pytest.mark.parametrize("form", ["swap", "compare", "chase"])
def test_no_access_reads_the_register_that_it_has_cleared(form):
    stock, cured = stock_and_cured(CASES[f"clobbered-operand/{form}"], "ptx")
    reads_its_result = re.compile(r"(?:atom|ld)\.\S+ \{? ?(%\w+)\b[^;]*,[^;]*\1\b")
    assert reads_its_result.search(stock)
    assert not reads_its_result.search(cured)


def test_the_ptxas_that_is_used_decides():
    erratum = CATALOGUE["fp8-nan-minmax"]
    assert erratum.affects(ADA)
    assert erratum.affects(HOPPER) == (RELEASE < (3, 9))
    assert not erratum.affects(GPUTarget("hip", "gfx942", 64))


def test_each_quotient_is_computed():
    stock, cured = stock_and_cured(CASES["signed-division/quotient"], "llir")

    def quotients(code):
        return sum(int(lanes or 1) for lanes in re.findall(r"sdiv (?:exact )?(?:<(\d+) x)?", code))

    assert quotients(cured) == 16 > quotients(stock)


def test_remainders_are_not_taken_for_consecutive():
    stock, cured = stock_and_cured(CASES["signed-division/remainder"], "ptx")
    assert "ld.global.v4" in stock
    assert "ld.global.v4" not in cured


def test_a_load_that_needs_an_earlier_store_is_not_prefetched():
    stock, cured = stock_and_cured(CASES["pipeline-load-past-store/next-row"], "ptx")
    assert "cp.async" in stock
    assert "cp.async" not in cured


def test_a_shared_operand_is_awaited_but_still_prefetched():
    stock, cured = stock_and_cured(CASES["pipeline-shared-operand/left-sum"], "ptx")
    first_wait = re.compile(r"wgmma.wait_group.sync.aligned\s+(\d)")
    assert (first_wait.search(stock)[1], first_wait.search(cured)[1]) == ("1", "0")
    assert "cp.async" in cured


def test_passes_are_skipped():
    assert "tt.dot" not in CASES["sum-to-dot/first-axis"].compile().asm["ttir"]
    assert "= tf32" not in CASES["sum-to-dot-tf32/twelve-bits"].compile().asm["ttir"]
    assert "tt.reshape" not in CASES["loop-reduction/mixed"].compile().asm["ttgir"]
    assert "tt.reshape" in CASES["loop-reduction/plain"].compile().asm["ttgir"]


@triton.jit
def strided_copy(out, src, n, step):
    for first in range(0, n, step):
        tl.store(out + first + tl.arange(0, 512), tl.load(src + first + tl.arange(0, 512)))


def test_a_step_of_unknown_sign_keeps_wide_loads():
    x = integers(1024)
    kernel = Case("", strided_copy, x, (x, 1024, 512)).compile()
    assert list(kernel_data(kernel, "errata")) == ["negative-step"]
    assert "ld.global.v4" in kernel.asm["ptx"]


@pytest.mark.parametrize("name", ["signed-division/matrix", "loop-reduction/unary"])
def test_amd_is_covered(name):
    kernel = CASES[name].compile(GPUTarget("hip", "gfx942", 64))
    assert list(kernel_data(kernel, "errata")) == [name.partition("/")[0]]


def test_what_has_no_cure_is_refused_with_its_line():
    kernel = CASES["fp64-conversion/from-fp8"].kernel
    x = integers(512, dtype=float)
    with pytest.raises(CompileError, match=r"fp64_conversion.py:\d+: .* toward zero"):
        Case("", kernel, x.astype(E4M3), (x,), {"ROUNDING": "rtz"}).compile()


@triton.jit
def filter_at_run_time(out, n):
    tl.store(out, [k for k in (1, 2) if k > n][0])


@pytest.mark.only_if(
    CATALOGUE["comprehension-filter"].affects_release(), reason="this Triton lacks the fault"
)
def test_a_filter_known_only_at_run_time_is_refused():
    with pytest.raises(triton.CompilationError, match="known at compile time"):
        Case("", filter_at_run_time, integers(1), (0,)).compile()


@pytest.mark.cases(where=lambda erratum, case: erratum.ttgir_sign == "errata.barriers" and case.hit)
@pytest.mark.parametrize("target", [HOPPER, MI300], ids=["cuda", "hip"])
def test_a_barrier_is_placed_only_after_pipelining(erratum, case, target):
    def barriers(kernel, stage):
        return len(re.findall(r"(gpu|ttg)\.barrier", kernel.asm[stage]))

    kernel = case.compile(target)
    assert barriers(kernel, "ttir") == 0
    assert barriers(kernel, "ttgir") == (1 if erratum.affects(target) else 0)


@pytest.mark.only_if(RELEASE < (3, 9), reason="this LLVM writes another test")
def test_a_counter_that_passes_zero_is_tested_before_its_step():
    limits = re.findall(
        r"ISETP\.GT\.U32\.AND[^;]*(0x7ffffff\w)",
        CASES["wrapped-counter/from-below"].compile().asm["sass"],
    )
    assert limits == ["0x7ffffffd"]


@pytest.mark.parametrize(
    "name", ["absolute", "in-a-loop", "selected", "shifted", "moved", "renamed"]
)
def test_ptxas_keeps_a_dot_whose_accumulator_it_knew(name):
    kernel = CASES[f"folded-accumulator/{name}"].compile()
    assert re.search(r"HGMMA\S* R\d", kernel.asm["sass"])


@pytest.mark.only_if(RELEASE == (3, 6), reason="other releases spill otherwise")
def test_ptxas_spills_whole_words():
    stock, cured = stock_and_cured(CASES["spilled-short/branch"], "sass")
    assert re.search(r"LDL\S*16", stock)
    assert "LDL" in cured
    assert not re.search(r"LDL\S*16", cured)


@pytest.mark.parametrize("name", ["sum", "bfloat16", "product"])
def test_ptxas_pairs_two_values_and_not_one_with_itself(name):
    stock, cured = stock_and_cured(CASES[f"selected-operand/{name}"], "sass")
    assert "H0_H0" in stock
    assert "H0_H0" not in cured


@pytest.mark.only_if((3, 4) <= RELEASE < (3, 9), reason="this Triton's ptxas lacks the fault")
def test_ptxas_takes_no_predicate_from_a_maximum():
    stock, cured = stock_and_cured(CASES["compared-extreme/equal"], "sass")
    with_predicate = re.compile(r"VIMNMX\S* R\d+, P\d")
    assert with_predicate.search(stock)
    assert not with_predicate.search(cured)


@triton.jit
def clamped_pairs(out, src):
    i = tl.arange(0, 1024)
    greater = tl.maximum(tl.load(src + i), tl.load(src + 1024 + i))
    tl.store(out + i, tl.maximum(greater, tl.full([], 0, tl.int16)))


@pytest.mark.only_if((3, 5) <= RELEASE < (3, 9), reason="this Triton's pairs are not taken apart")
def test_the_cure_of_packed_shorts_gives_ptxas_no_clamp_to_fold():
    x = integers(2048, dtype="int16")
    stock, cured = stock_and_cured(Case("", clamped_pairs, x[:1024], (x,)), "sass")
    assert "RELU" in stock
    assert "RELU" not in cured


def test_a_chosen_minus_one_keeps_its_sign_as_a_bfloat16():
    assert re.search("selp.* (-1|0xBF80), ", CASES["negated-bool/pairs"].compile().asm["ptx"])


@triton.jit
def divides_each_trip(out, src, LAST: tl.constexpr, IS_NEGATIVE: tl.constexpr):
    i = tl.arange(0, 64)
    cells = i[:, None] * 64 + i[None, :]
    total = tl.zeros([64, 64], tl.float32)
    for trip in tl.range(LAST - 6, LAST + 1, num_stages=2):
        at = src + trip * 8192 + cells
        total = tl.dot(tl.load(at), tl.load(at + 4096), total)
        if IS_NEGATIVE:
            total += ((trip - 64 + i) // 4)[:, None]
        else:
            total += ((trip + 64 - i)[:, None] + i[None, :]) // 4
    tl.store(out + cells, total)


def test_amds_copy_of_a_last_trip_is_audited():
    def build(last, is_negative=False, target=MI300):
        constants = {"LAST": last, "IS_NEGATIVE": is_negative}
        case = Case("", divides_each_trip, integers(4), (integers(4, dtype="float16"),), constants)
        return case.compile(target)

    def count_divisions(kernel):
        return len(re.findall(r"= (?:[su]div|[al]shr) ", kernel.asm["llir"]))

    # Triton takes `80 - i` for a multiple of 16, but knows nothing of `79 - i`.
    even = build(16)
    assert ("unproven-axes" in kernel_data(even, "errata")) == (RELEASE < (3, 8))
    assert count_divisions(even) >= count_divisions(build(15))
    assert "signed-division" in kernel_data(build(16, is_negative=True), "errata")
    assert "unproven-axes" not in kernel_data(build(16, target=HOPPER), "errata")
    if RELEASE == (3, 6):
        with triton_graft.disabled("errata"):
            assert count_divisions(build(16)) < count_divisions(even)


def test_statements_on_one_line_are_each_edited_once():
    line = "add.s16x2 %r1, %r2, %r3; @%p1 min.u16x2 %r4, %r5, %r6;"
    cured, offsets = CATALOGUE["packed-shorts"].edits["ptx"](line)
    assert offsets == [0, line.index("@")]
    assert cured.count("add.s16 ") == cured.count("min.u16 ") == 2


@pytest.mark.parametrize("name", ["from-zero", "from-one"])
def test_ptxas_keeps_the_dot_of_each_trip(name):
    sass = CASES[f"unrolled-dot/{name}"].compile().asm["sass"]
    assert re.findall(r"HGMMA\S* R(\d|Z)", sass).count("Z") == 0
    assert sass.count("HGMMA") == 4


def shares_operands(sass):
    """Whether the loop's two dots, of four instructions each, have a left operand in common."""
    operands = re.findall(r"HGMMA\S* R\d+, (R\d+),", sass)[-8:]
    assert len(operands) == 8
    return len(set(operands)) < 8


@pytest.mark.only_if(RELEASE < (3, 9), reason="this Triton's ptxas lacks the fault")
@pytest.mark.parametrize("name", ["projected", "nested"])
def test_an_operand_that_stays_keeps_its_registers(name):
    stock, cured = stock_and_cured(CASES[f"invariant-operand/{name}"], "sass")
    assert shares_operands(stock)
    assert not shares_operands(cured)


@pytest.mark.only_if(RELEASE >= (3, 4), reason="this Triton has no descriptors")
def test_a_place_in_scratch_memory_is_not_a_signed_word():
    ptx = CASES["scratch-offset/far"].compile().asm["ptx"]
    assert not re.search(r"(cvt\.s64|wide)\.s32", ptx[: ptx.index("tensormap.replace")])


@triton.jit
def constant_from_a_branch(out, n, FORM: tl.constexpr):
    kind = tl.int32
    mask = None
    if n < 8:
        if FORM == "mask":
            mask = n > 2
    elif FORM == "kind":
        kind = tl.int8
    tl.store(out, n.to(kind), mask)


@pytest.mark.only_if(RELEASE >= (3, 5), reason="this Triton refuses the assignment itself")
@pytest.mark.parametrize("name", ["kind", "mask"])
def test_a_constant_that_a_branch_changes_is_refused(name):
    case = Case("", constant_from_a_branch, integers(1, dtype=int), (5,), {"FORM": name})
    with pytest.raises(triton.CompilationError, match=rf"(?s)if n < 8.*`{name}` must be known"):
        case.compile()


@pytest.mark.cases(where=lambda erratum, case: "BY_DESCRIPTOR" in case.constants)
def test_a_buffer_is_refilled_after_the_last_dot_that_reads_it(erratum, case):
    stock, cured = (re.findall(r"_dot |copy_global", it) for it in stock_and_cured(case, "ttgir"))
    assert (stock[-1], cured[-1]) == ("_dot ", "copy_global")


@pytest.mark.only_if(RELEASE >= (3, 4), reason="this Triton's ptxas lacks the fault")
@pytest.mark.parametrize("name", ["masked", "assembly"])
def test_no_conversion_to_fp8_fills_its_word_from_a_shared_register(name):
    sass = CASES[f"fp8-shared-half/{name}"].compile().asm["sass"]
    fillers = re.findall(r"MERGE_C R\d+, \w+, \w+, (R\w+)", sass)
    assert fillers and set(fillers) == {"RZ"}


def test_no_conversion_from_fp8_has_a_constant():
    stock, cured = stock_and_cured(CASES["fp8-constant-pair/never"], "sass")
    constant = re.compile(r"UNPACK_B R\d+, \d")
    assert constant.search(stock) and not constant.search(cured)


@pytest.mark.only_if(RELEASE == (3, 6), reason="the terms are those of this Triton's LLVM")
def test_a_term_beside_a_difference_is_kept():
    stock, cured = stock_and_cured(CASES["vectorised-difference/mask"], "ptx")
    assert cured.count("add.s32") > stock.count("add.s32")


def test_no_thread_holds_much_of_a_long_table():
    stock, cured = stock_and_cured(CASES["gather-long-table/1x1024"], "ttgir")
    assert "sizePerThread = [1, 32]" in stock
    assert "sizePerThread = [1, 32]" not in cured
