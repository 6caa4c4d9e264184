"""Reads what the pass does to the PTX, which needs no GPU."""

import importlib.util
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft
import triton_graft_split  # noqa: F401
from triton_graft import features

spec = importlib.util.spec_from_file_location(
    "split_kernels", Path(__file__).parents[1] / "bench/kernels.py"
)
kernels = importlib.util.module_from_spec(spec)
spec.loader.exec_module(kernels)

HOPPER = GPUTarget("cuda", 90, 32)


def build(kernel, pointers, constants, unaligned, target=HOPPER, **options):
    names = kernel.arg_names
    count = len(names) - len(constants)
    types = ["*fp16"] * pointers + ["i32"] * (count - pointers) + ["constexpr"] * len(constants)
    hints = {(i,): [["tt.divisibility", 16]] for i in range(count) if names[i] not in unaligned}
    source = ASTSource(kernel, dict(zip(names, types)), dict(zip(names[count:], constants)), hints)
    return triton.compile(source, target, options)


def test_ragged_matmul_copies_both_operands_asynchronously():
    def copies():
        ttgir = build(kernels.matmul, 3, [64, 64, 32, False], ["k"]).asm["ttgir"]
        assert not any("convert_layout" in line and "ptr" in line for line in ttgir.splitlines())
        return ttgir.count("async_copy_global_to_local")

    with triton_graft.disabled("split"):
        stock = copies()
    assert copies() == 2 * stock > 0


def test_full_blocks_get_wide_accesses(capsys, monkeypatch):
    with triton_graft.disabled("split"):
        assert "ld.global.v4" not in build(kernels.add, 3, [1024, False], ["n"]).asm["ptx"]
    monkeypatch.setenv("GRAFT_REMARKS", "split")
    assert "ld.global.v4" in build(kernels.add, 3, [1024, False], ["n"]).asm["ptx"]
    assert "kernels.py:" in capsys.readouterr().err


def test_a_kernel_that_is_already_wide_is_left_alone(capsys, monkeypatch):
    with triton_graft.disabled("split"):
        stock = build(kernels.add, 3, [1024, False], []).asm["ptx"]
    monkeypatch.setenv("GRAFT_REMARKS", "split")
    assert build(kernels.add, 3, [1024, False], []).asm["ptx"] == stock
    assert "would allow no wider access" in capsys.readouterr().err


def test_attention_compiles_for_amd():
    compiled = build(
        kernels.attention, 4, [32, 32, 32, False], ["n"], GPUTarget("hip", "gfx942", 64)
    )
    assert compiled.asm["ttir"].count("scf.for") == 2


def test_unaligned_rows_and_hand_split_loops_are_left_alone():
    assert (
        build(kernels.rms_norm, 2, [1024, False], ["n", "pitch"]).asm["ttir"].count("scf.for") == 2
    )
    assert build(kernels.attention, 4, [32, 64, 32, True], []).asm["ttir"].count("scf.for") == 2


@triton.jit
def recurrence(X, State, n, ROWS: tl.constexpr):
    """It walks its chunks backward, as the backward pass of a linear attention does."""
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, 64)[None, :]
    state = tl.zeros([ROWS, 64], tl.float32)
    for chunk in range(tl.cdiv(n, 64) - 1, -1, -1):
        at = chunk * 64 + tl.arange(0, 64)[:, None]
        state += tl.dot(state.to(tl.float16), tl.load(X + at * 64 + columns, at < n, other=0))
    tl.store(State + rows * 64 + columns, state)


def test_a_falling_loop_gets_no_piece_that_never_runs():
    assert build(recurrence, 2, [64], ["n"]).asm["ttir"].count("scf.for") == 2


def test_no_dot_is_copied_that_ptxas_12_8_can_miscompile():
    def count_loops(rows):
        return build(recurrence, 2, [rows], ["n"], num_warps=8).asm["ttir"].count("scf.for")

    assert count_loops(64) == (1 if features.ptxas_version(90) == (12, 8) else 2)
    assert count_loops(128) == 2


@triton.jit
def scale_rows(X, Scales, rows, COLUMNS: tl.constexpr):
    row = tl.program_id(0) * 8 + tl.arange(0, 8)[:, None]
    at = X + row * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    tl.store(at, tl.load(at, row < rows) * tl.load(Scales + row, row < rows), row < rows)


def test_a_block_is_not_copied_for_the_sake_of_one_value_a_row():
    assert "scf.if" not in build(scale_rows, 2, [512], ["rows"]).asm["ttir"]
