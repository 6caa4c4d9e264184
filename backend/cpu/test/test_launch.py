"""Arguments, grids, printing, assertions and the choice of driver."""

import collections
import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu

has_host_descriptors = importlib.util.find_spec("triton.tools.tensor_descriptor") is not None


@triton.jit
def fill(out, value):
    tl.store(out, value)


@triton.jit
def count_visits(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    tl.atomic_add(out + (z * tl.num_programs(1) + y) * tl.num_programs(0) + x, 1)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (-7, np.int32),
        (-(2**40), np.int64),
        (2**64 - 1, np.uint64),
        (True, np.bool_),
        (-1.0, np.float32),
        (np.int64(1), np.int32),
        (np.float32(0.25), np.float32),
    ],
)
def test_scalar_arguments(value, dtype):
    out = np.zeros(1, dtype)
    fill[(1,)](out, value)
    assert out[0] == value


@pytest.mark.parametrize("spelling", ["fp16", "bf16", "fp64"])
def test_floats_of_a_declared_width(spelling):
    import ml_dtypes

    dtype = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp64": np.float64}[spelling]
    source = triton.compiler.ASTSource(fill, {"out": f"*{spelling}", "value": spelling})
    kernel, out = triton.compile(source), np.zeros(1, dtype)
    for value in (0.1, -3e-7, 1e-40, 2049.0, 65519.0, 65520.0, 0.0, float("inf")):
        kernel[1, 1, 1](out, value)
        with np.errstate(over="ignore"):
            assert out[0] == dtype(value)


def test_tuples_constants_and_none():
    @triton.jit
    def kernel(nothing, pair, SCALE: tl.constexpr, rest):
        tl.store(pair.out, (tl.load(rest[0]) + rest[1][0] + rest[1][1]) * SCALE + pair.bias)

    pair = collections.namedtuple("Pair", "out bias")(np.zeros(1, np.int32), 7)
    kernel[(1,)](None, pair, 10, (np.array([300], np.int32), (1, 20)))
    assert pair.out[0] == 3217


@pytest.mark.only_if(has_host_descriptors, reason="this Triton has no host descriptors")
def test_host_descriptor_over_an_array():
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def kernel(source, target):
        target.store([0, 0], source.load([2, 4]) + source.shape[0])

    x, out = np.arange(40, dtype=np.float32).reshape(5, 8), np.zeros((4, 8), np.float32)
    kernel[(1,)](*(TensorDescriptor.from_tensor(array, [4, 8]) for array in (x, out)))
    np.testing.assert_array_equal(out, np.pad(x[2:, 4:], [(0, 1), (0, 4)]) + 5)
    x.flags.writeable = False
    kernel[(1,)](*(TensorDescriptor.from_tensor(array, [4, 8]) for array in (x, out)))
    with pytest.raises(ValueError, match="argument 'target': the array is read-only"):
        kernel[(1,)](*(TensorDescriptor.from_tensor(array, [4, 8]) for array in (out, x)))


@pytest.mark.parametrize("grid", [(1, 1, 1), (7, 5, 3), (1, 1, 999), (100_003, 1, 1), (4, 0, 2)])
def test_each_program_runs_once(grid):
    total = int(np.prod(grid))
    visits = np.zeros(total + 1, np.int32)
    count_visits[grid](visits)
    assert (visits[:total] == 1).all() and visits[total] == 0


@pytest.mark.parametrize("grid", [(-1,), (2**31,), (2**70,), (2**30,) * 3])
def test_impossible_grid(grid):
    with pytest.raises(ValueError, match="grid .* is out of range"):
        count_visits[grid](np.zeros(1, np.int32))


def test_bad_arguments_are_named():
    kernel = fill[(1,)](np.zeros(1, np.float32), 2.0)
    on_gpu = SimpleNamespace(device=SimpleNamespace(type="cuda"), data_ptr=lambda: 16)
    with pytest.raises(ValueError, match="fill: argument 'out'.*the CPU back end is active"):
        kernel[1, 1, 1](on_gpu, 2.0)
    with pytest.raises(TypeError, match="argument 'value'"):
        kernel[1, 1, 1](np.zeros(1, np.float32), "two")
    with pytest.raises(TypeError, match=r"takes 2 arguments \(out, value\), not 1"):
        kernel[1, 1, 1](np.zeros(1, np.float32))
    with pytest.raises(TypeError, match="NumPy array of type >f4"):
        fill[(1,)](np.zeros(1, ">f4"), 2.0)


def test_gpu_options_are_ignored_and_unknown_ones_refused():
    out = np.zeros(1, np.int32)
    fill[(1,)](out, 5, num_warps=32, num_stages=9, num_ctas=2, maxnreg=64, waves_per_eu=2)
    assert out[0] == 5
    with pytest.raises(KeyError, match="num_wraps"):
        fill[(1,)](out, 5, num_wraps=4)


def test_asm_holds_each_stage():
    asm = fill[(1,)](np.zeros(1, np.int32), 5).asm
    assert "tt.store" in asm["ttir"] and asm["loops"]
    assert "@graft_kernel" in asm["llir"] and "graft_kernel:" in asm["asm"]
    assert asm["obj"].startswith(b"\x7fELF")


def test_kernel_from_an_ir_file(tmp_path):
    out = np.zeros(1, np.float32)
    path = tmp_path / "fill.ttir"
    path.write_text(fill[(1,)](out, 2.0).asm["ttir"])
    triton.compile(str(path))[1, 1, 1](out, 3.0)
    assert out[0] == 3


def test_damaged_object_is_refused():
    binary = fill[(1,)](np.zeros(1, np.int32), 5).asm["obj"]
    for damaged in (b"", binary[:100], binary[:18] + b"\0\0" + binary[20:]):
        with pytest.raises(triton_graft.GraftError, match="cannot load the kernel fill"):
            triton.runtime.driver.active.load("fill", damaged)


def test_print_has_a_gpus_format(capfd):
    @triton.jit
    def kernel():
        i = tl.arange(0, 2)
        tl.device_print("100%s")
        tl.device_print("pair", i - 1, i.to(tl.float16) / 2)
        tl.device_print("hex", i[:, None] + 255, hex=True)

    kernel[(1,)]()
    assert capfd.readouterr().out.splitlines() == [
        "pid (0, 0, 0) 100%s",
        "pid (0, 0, 0) idx (0) pair: (operand 0) -1",
        "pid (0, 0, 0) idx (1) pair: (operand 0) 0",
        "pid (0, 0, 0) idx (0) pair: (operand 1) 0.000000",
        "pid (0, 0, 0) idx (1) pair: (operand 1) 0.500000",
        "pid (0, 0, 0) idx (0, 0) hex: 0x000000ff",
        "pid (0, 0, 0) idx (1, 0) hex: 0x00000100",
    ]


def test_failed_assertion_raises_and_later_launches_work():
    @triton.jit(debug=True)
    def kernel(x):
        tl.device_assert(tl.load(x + tl.program_id(0)) > 0, "x must be positive")

    x = np.ones(1000, np.int32)
    x[777] = 0
    message = r"test_launch.py:\d+: .*program \(777, 0, 0\).*x must be positive"
    with pytest.raises(triton_graft_cpu.DeviceAssertionError, match=message):
        kernel[(1000,)](x)
    kernel[(777,)](x)


def test_active_restores_the_previous_driver():
    cpu, other = triton.runtime.driver.active, object()
    out = np.zeros(1, np.int32)
    triton.runtime.driver.set_active(other)
    try:
        with pytest.raises(ZeroDivisionError), triton_graft_cpu.active():
            fill[(1,)](out, 5)
            raise ZeroDivisionError
        assert triton.runtime.driver.active is other and out[0] == 5
    finally:
        triton.runtime.driver.set_active(cpu)


def test_do_bench_returns_quantiles():
    out = np.zeros(1, np.int32)
    low, high = triton.testing.do_bench(lambda: fill[(1,)](out, 5), 1, 2, quantiles=[0.1, 0.9])
    assert 0 < low <= high and out[0] == 5


def test_autotuning_skips_gpu_only_differences_and_restores_arrays():
    configs = [triton.Config({"BLOCK": b}, num_warps=w) for b in (16, 32) for w in (2, 4, 8)]

    @triton.autotune(configs, key=[], reset_to_zero=["total"], restore_value=["x"])
    @triton.jit
    def kernel(x, total, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.atomic_add(total, tl.sum(tl.load(x + i), 0))
        tl.store(x + i, tl.load(x + i) + 1)

    x, total = np.ones(64, np.int32), np.zeros(1, np.int32)
    kernel[lambda meta: (len(meta["x"]) // meta["BLOCK"],)](x, total)
    assert [config.kwargs["BLOCK"] for config in kernel.configs_timings] == [16, 32]
    assert (x == 2).all() and total[0] == 64


def test_a_kernel_from_another_build_is_refused(monkeypatch):
    @triton.jit
    def from_elsewhere(x):
        tl.store(x, 1)

    monkeypatch.setattr("triton_graft_cpu._compiler.tool_digest", lambda: "another")
    with pytest.raises(triton_graft.GraftError, match="from_elsewhere was compiled by another"):
        from_elsewhere[(1,)](np.zeros(1, np.int32))
