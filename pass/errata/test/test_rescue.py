"""Kernels on which Triton fails, for reasons that the catalogue does not know."""

import itertools
import re
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from cases import BF16, E4M3, E5M2, HOPPER, RELEASE, Case, all_cases, integers, same

import triton_graft
import triton_graft_errata as errata
from triton_graft import Compilation, GraftWarning, features, kernel_data, workers
from triton_graft_errata import _rescue
from triton_graft_errata._catalogue import CATALOGUE
from triton_graft_errata._remedies import REMEDIES

CASES = {f"{id}/{case.name}": case for id, case in all_cases()}
_numbers = itertools.count()


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))


@triton.jit
def matmul(out, lhs, rhs, steps, N: tl.constexpr):
    i = tl.arange(0, N)
    cell = i[:, None] * N + i[None, :]
    total = tl.zeros([N, N], tl.int32 if lhs.dtype.element_ty.is_int() else tl.float32)
    for step in range(steps):
        left = tl.load(lhs + step * N * N + cell, eviction_policy="evict_last")
        total = tl.dot(left, tl.load(rhs + step * N * N + cell), total, out_dtype=total.dtype)
    tl.store(out + cell, total - tl.max(total, 1)[:, None])


def matmul_case(n=16, dtype=np.float16, **options):
    lhs, rhs = integers(2, 3, n, n, low=-3, high=4)
    total = (lhs @ rhs).sum(0)
    inputs = lhs.astype(dtype), rhs.astype(dtype), 3
    return Case("", matmul, total - total.max(1)[:, None], inputs, {"N": n}, options)


@pytest.fixture
def crash_llvm(monkeypatch):
    """Gives LLVM an intrinsic that it cannot select, whenever a condition holds.

    No pass is at fault then, so one stands for all that a search would leave out.
    """
    few = {name: each for name, each in REMEDIES.items() if each.skip in ((), ("ttir.combine",))}
    monkeypatch.setattr(_rescue, "REMEDIES", few)
    extension = triton_graft.register(f"saboteur{next(_numbers)}", __name__)

    def when(condition):
        @extension.edit("llir")
        def sabotage(text, compilation):
            call = "%graft = call i32 @llvm.amdgcn.s.getreg(i32 1)\n"
            call += "store volatile i32 %graft, ptr addrspace(1) %0\nret void"
            crashing = text.replace("ret void", call) + "declare i32 @llvm.amdgcn.s.getreg(i32)\n"
            return crashing if condition(compilation, text) else text

    yield when
    extension.disable()


def is_pipelined(compilation, text):
    return compilation.options.num_stages > 1


def test_an_abort_in_llvm_is_survived_and_remembered(crash_llvm, capfd):
    crash_llvm(is_pipelined)
    for is_first in True, False:
        with pytest.warns(
            GraftWarning, match="matmul in its ptx stage.*compiled without pipelining$"
        ):
            kernel = matmul_case().compile()
        assert kernel.metadata.num_stages == 1
        assert kernel_data(kernel, "errata") == {
            "unlisted-crash": [[__file__, matmul.fn.__code__.co_firstlineno]]
        }
        assert ("LLVM ERROR" in capfd.readouterr().err) == is_first


def test_an_abort_on_another_thread(crash_llvm):
    crash_llvm(is_pipelined)
    with ThreadPoolExecutor(2) as pool, pytest.warns(GraftWarning, match="without pipelining"):
        kernels = list(pool.map(Case.compile, [matmul_case(), matmul_case(32)]))
    assert [each.metadata.num_stages for each in kernels] == [1, 1]


def test_two_faults_get_two_remedies_and_no_more(crash_llvm):
    crash_llvm(lambda compilation, text: "evict_last" in text or is_pipelined(compilation, text))
    with pytest.warns(GraftWarning, match="compiled without cache hints and without pipelining$"):
        matmul_case().compile()


@triton.jit
def never_counts(out):
    i = tl.arange(0, 8)
    total, trip = i, 0
    while trip < 0:
        total += tl.histogram(tl.load(out + trip + i), 8)
        trip += 1
    tl.store(out + i, total)


@pytest.mark.only_if(RELEASE == (3, 6), reason="the fault is known on Triton 3.6 only")
def test_a_remedy_keeps_the_option_of_an_erratum_whose_cause_it_removes(crash_llvm):
    crash_llvm(lambda compilation, text: compilation.options.num_ctas > 1)
    with pytest.warns(GraftWarning, match="`num_ctas=1` and without code that never runs$"):
        Case("", never_counts, np.arange(8, dtype=np.int32), options={"num_ctas": 2}).compile()


def test_an_abort_with_no_remedy_is_an_error_and_is_searched_once(crash_llvm, tmp_path):
    def always(compilation, text):
        with open(tmp_path / "attempts", "a") as file:
            file.write("x")
        return True

    crash_llvm(always)
    counts = []
    for _ in range(2):
        with pytest.raises(RuntimeError, match=r"Triton's compiler crashed \(Aborted\)"):
            CASES["negative-step/down"].compile()
        counts.append(len((tmp_path / "attempts").read_text()))
    assert counts[0] > 5
    assert counts[1] == counts[0] + 1


@triton.jit
def mistaken(out, KIND: tl.constexpr):
    if KIND == "shape":
        tl.store(out + tl.arange(0, 3), 1)
    else:
        tl.store(out, tl.inline_asm_elementwise(KIND, "=r", [], tl.int32, True, 1))


@pytest.mark.parametrize("kind", ["shape", "frob.b32 $0;", "add.s32 $0, 1;"])
def test_the_users_own_mistake_keeps_tritons_error(kind):
    def error():
        with pytest.raises(Exception) as caught:
            Case("", mistaken, np.zeros(4, np.int32), (), {"KIND": kind}).compile()
        return caught.type, re.sub(r"/\S*tmp\S*", "", str(caught.value))

    with triton_graft.disabled("errata"):
        stock = error()
    assert error() == stock


@triton.jit
def misconstrained(out):
    tl.store(out, tl.inline_asm_elementwise("mov.b32 $0, 1;", "=Q", [], tl.int32, True, 1))


@pytest.mark.only_if(RELEASE < (3, 8), reason="this Triton ignores the error")
def test_an_error_for_which_llvm_would_exit_is_raised(crash_llvm, capfd):
    with pytest.raises(RuntimeError, match="it tried to exit"):
        Case("", misconstrained, np.zeros(4, np.int32)).compile()
    assert "constraint 'Q'" in capfd.readouterr().err
    assert "wgmma" in matmul_case(64).compile().asm["ptx"]


@triton.jit
def by_thread(out):
    thread = tl.inline_asm_elementwise("mov.u32 $0, %ntid.x;", "=r", [], tl.int32, True, 1)
    tl.store(out, thread)


def test_a_kernel_that_counts_threads_keeps_its_warps(crash_llvm):
    crash_llvm(lambda compilation, text: compilation.options.num_warps == 4)
    with pytest.warns(GraftWarning, match="with `num_warps=8`"):
        matmul_case().compile()
    with pytest.raises(RuntimeError, match="crashed"):
        Case("", by_thread, np.zeros(1, np.int32)).compile()


@pytest.mark.parametrize(
    "name",
    [
        next(name for name in CASES if name.startswith(f"{id}/"))
        for id in ("cache-hints", "cluster-dot", "flatten-from-counter", "sum-to-dot-narrow")
        if CATALOGUE[id].affects(HOPPER)
    ],
)
def test_a_listed_crash_is_survived_without_its_erratum(extension, name):
    errata.enable(only="unlisted-crash")
    with pytest.warns(GraftWarning, match="unlisted-crash"):
        assert CASES[name].compile().asm["cubin"]


def test_it_can_be_switched_off(extension):
    errata.disable("unlisted-crash", "sum-to-dot-narrow", "sum-to-dot")
    with pytest.raises(RuntimeError):
        CASES[next(name for name in CASES if name.startswith("sum-to-dot-narrow"))].compile()


@triton.jit
def block(at, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return tl.load(at + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :])


@triton.jit
def scaled(out, lhs, rhs, left, right, A: tl.constexpr, B: tl.constexpr, ALONG_K: tl.constexpr):
    a = block(lhs, 64, 32 if A == "e2m1" else 64)
    a_scale = block(left, 64, 2) if A != "bf16" and A != "fp16" else None
    if ALONG_K:
        b = block(rhs, 32 if B == "e2m1" else 64, 64)
        result = tl.dot_scaled(a, a_scale, A, b, block(right, 64, 2), B)
    else:
        b = block(rhs, 64, 32)
        result = tl.dot_scaled(a, a_scale, A, b, block(right, 64, 2), B, rhs_k_pack=False)
    tl.store(out + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], result)


def scaled_case(a, b, along_k=True):
    """Each code of the right operand meets the identity, so the sums are exact."""
    types = {"e2m1": ml_dtypes.float4_e2m1fn, "e4m3": E4M3, "e5m2": E5M2}
    types |= {"bf16": BF16, "fp16": np.float16}
    codes = integers(64, 64, low=0, high=16 if b == "e2m1" else 256, dtype=np.uint8)
    # Only the last columns have NaNs and infinities, which spread.
    codes[:, :60][~np.isfinite(codes[:, :60].view(types[b]))] = 1
    lhs, rhs = (-1.5 * np.eye(64)).astype(types[a]), codes.view(types[b])
    left, right = integers(2, 64, 2, low=122, high=128, dtype=np.uint8)
    right[59, 1] = 255

    def values(numbers, exponents):
        powers = np.where(exponents == 255, np.nan, 2.0 ** (exponents - 127.0))
        return numbers.astype(np.float64) * np.repeat(powers, 32, 1)

    def stored(numbers, kind, axis):
        low, high = (numbers.view(np.uint8).take(range(at, 64, 2), axis) for at in (0, 1))
        return low | high << 4 if kind == "e2m1" else numbers

    with np.errstate(invalid="ignore"):
        first = lhs.astype(np.float64) if lhs.itemsize == 2 else values(lhs, left)
        want = first @ values(rhs.T, right).T + 0.0
    inputs = stored(lhs, a, 1), stored(rhs, b, 0 if along_k else 1), left, right
    return Case("", scaled, want.astype(np.float32), inputs, {"A": a, "B": b, "ALONG_K": along_k})


SCALED = [("e2m1", "e4m3"), ("e4m3", "e5m2"), ("fp16", "e2m1"), ("e5m2", "e2m1")]
SCALED += [("bf16", "e2m1", False)] * features.has("knobs")


@pytest.fixture
def force(monkeypatch):
    """Compiles as if the search had ended at a remedy."""

    def choose(name):
        monkeypatch.setattr(Compilation, "remedy", {"names": [name], "stage": "ttgir"})
        for kernel in matmul, scaled:
            kernel.device_caches.clear()

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*unlisted-crash")
        yield choose


RUNS = [Case.run_on_cpu, pytest.param(Case.run_on_gpu, marks=pytest.mark.gpu)]


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("formats", SCALED, ids=str)
def test_a_scaled_dot_written_out(force, formats, run):
    force("with `dot_scaled` written out")
    case = scaled_case(*formats)
    assert "tt.dot_scaled" not in case.compile().asm["ttir"]
    assert same(run(case), case.want)


# Before 3.5, Triton has no dot of integers without tensor cores, so a trial of this remedy fails.
@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    "dtype", [np.float16, BF16, E4M3, np.float32] + [np.int8] * (RELEASE >= (3, 5))
)
def test_a_dot_without_tensor_cores(force, dtype, run):
    force("without tensor cores")
    case = matmul_case(32, dtype)
    assert "mma" not in case.compile().asm["ptx"]
    assert same(run(case), case.want)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "name",
    [name for name, it in REMEDIES.items() if it.skip or it.options] + ["without cache hints"],
)
def test_a_remedy_keeps_the_values(force, name):
    force(name)
    for case in matmul_case(32), matmul_case(64):
        assert same(case.run_on_gpu(), case.want)


@pytest.mark.filterwarnings("ignore:.*unlisted-crash")
def test_a_compile_worker_survives_too(crash_llvm):
    crash_llvm(is_pipelined)
    batch = workers.Batch([workers.order_of(matmul_case().compile)])
    while not (results := batch.poll()):
        time.sleep(0.01)
    assert results[0].status == "compiled", results[0].reason
    with pytest.warns(GraftWarning, match="without pipelining"):
        matmul_case().compile()


def test_a_warning_that_is_an_error_does_not_spoil_the_search(crash_llvm):
    crash_llvm(is_pipelined)
    with pytest.raises(GraftWarning, match="without pipelining"):
        matmul_case().compile()


@triton.jit
def never_loops(out):
    i, trip = tl.arange(0, 4), 0
    total = tl.load(out + i) + 1
    while trip < 0:
        total += tl.load(out + trip + i)
        trip += 1
    tl.store(out + i, total)


@pytest.mark.parametrize("run", RUNS)
def test_code_that_never_runs(force, run):
    force("without code that never runs")
    case = Case("", never_loops, np.ones(4, np.int32))
    assert "scf.while" not in case.compile().asm["ttir"]
    assert same(run(case), case.want)


@triton.jit
def step(x, trip):
    if trip % 2 == 0:
        if trip == 2:
            return x * 3
        x += 10
    elif trip == 3:
        return x - 7
    return x + 1


@triton.jit
def returns_in_a_loop(out, trips):
    x = tl.arange(0, 4)
    for trip in range(trips):
        x = step(x, trip)
    if trips == 9:
        return
    tl.store(out + tl.arange(0, 4), x)


@pytest.mark.parametrize("run", RUNS)
def test_early_returns(force, run):
    force("with each early `return` written as `else`")
    case = Case("", returns_in_a_loop, (np.arange(4, dtype=np.int32) + 12) * 3 + 4, (5,))
    assert not re.search(r"cf\.(cond_)?br|tt\.call", case.compile().asm["ttir"])
    assert same(run(case), case.want)


@triton.jit
def later_if_greater(x, at, y, other):
    return tl.where(y > x, y, x), tl.where(y > x, other, at)


@triton.jit
def on_fp8(out, src, wide):
    i = tl.arange(0, 256)
    x, y = tl.load(src + i), tl.load(src + 255 - i)
    tl.store(out + i, tl.where(x > y, -x, x * y))
    greatest, where = tl.associative_scan((x, src + i), 0, later_if_greater)
    tl.store(out + 256 + i, greatest)
    tl.store(out + 512 + i, tl.load(where))
    tl.store(out + 768 + i, tl.load(wide + i).to(tl.float8e4nv, fp_downcast_rounding="rtz"))


@pytest.mark.parametrize("run", RUNS)
def test_plain_types(force, run):
    force("with fp8 and pointers worked on as plainer types")
    x = (integers(256, low=-60, high=0) + np.arange(256) // 3).astype(E4M3).astype(np.float32) / 8
    wide = np.geomspace(1e-4, 900, 256, dtype=np.float32) * np.resize(np.float32([1, -1]), 256)
    grid = np.arange(127, dtype=np.uint8).view(E4M3).astype(np.float32)
    cut = np.copysign(grid[np.searchsorted(grid, abs(wide), "right") - 1], wide)
    greatest = np.maximum.accumulate(x)
    want = np.concatenate([np.where(x > x[::-1], -x, x * x[::-1]), greatest, greatest, cut])
    case = Case("", on_fp8, want.astype(E4M3), (x.astype(E4M3), wide))
    case.compile()
    # Releases differ in the sign of a negated zero.
    assert np.array_equal(run(case), case.want)
