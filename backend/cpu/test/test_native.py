"""Kernels call an extension's library, which may fail, and run copies of a program as fibers."""

import importlib
import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu as cpu
from triton_graft import features
from triton_graft.language import builtin

PACKAGE = "native_test_package"
extension = triton_graft.register("native_test", __name__)
both_modes = pytest.mark.parametrize("checked", [False, True])


@pytest.fixture(scope="module", autouse=True)
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native") / PACKAGE
    folder.mkdir()
    compiler = f"{os.environ['GRAFT_MLIR_ROOT']}/bin/clang++"
    source = Path(__file__).with_name("native_library.cpp")
    flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-static-libstdc++"]
    subprocess.run([compiler, *flags, source, "-o", folder / "lib.so"], check=True)
    sys.path.append(str(folder.parent))
    importlib.invalidate_caches()
    yield
    sys.path.remove(str(folder.parent))


@builtin
def call(builder, function, *operands, gives=(), library=f"{PACKAGE}/lib.so", **attributes):
    attributes |= {"library": library, "function": function}
    types = [getattr(like, "type", like) for like in gives]
    made = builder.op(extension, "cpu.call", operands, types, attributes)
    return tl.tuple(made) if len(made) > 1 else made[0] if made else None


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return f"{__file__}:{first + next(i for i, line in enumerate(lines) if text in line)}"


def test_the_wheel_has_the_header():
    header = "graft/cpu/Native.h"
    assert (cpu.include_dir() / header).read_text() == (
        Path(__file__).parents[1] / "include" / header
    ).read_text()


def test_scalars_and_constants():
    @triton.jit
    def kernel(out, n, x):
        y = tl.load(out)
        small = n.to(tl.int8)
        tl.store(out, call("mix", n < 0, small, x, y, gives=(y,), constants=(1000, 10)))

    out = np.array([0.25])
    kernel[(1,)](out, -3, 2.0)
    assert out[0] == 1000 - 30 + 0.5


@both_modes
@pytest.mark.parametrize("n", [1, 4, 64])
def test_blocks_are_dense_whatever_reads_or_makes_them(n, checked):
    @triton.jit
    def kernel(x, out, counts, N: tl.constexpr):
        at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
        a = tl.load(x + at)
        count, b = call("reverse", a, tl.trans(a) > 0, N * N, gives=(tl.int32, a))
        _, c = call("reverse", b + 1, b > 0, N * N, gives=(tl.int32, a))
        tl.store(out + at, tl.dot(a, b) + c)
        tl.store(counts, count)

    x = np.random.default_rng(0).integers(-3, 4, (n, n)).astype(np.float32)
    out, counts = np.zeros_like(x), np.zeros(1, np.int32)
    kernel[(1,)](x, out, counts, n, cpu_check=checked)
    np.testing.assert_array_equal(out, x @ x[::-1, ::-1] + x + 1)
    assert counts[0] == (x > 0).sum()


@triton.jit
def copy(target, source, offset):
    call("copy", target, source + tl.program_id(0), offset, writes=(0,))


def test_a_librarys_accesses_are_checked():
    x, out = np.arange(4, dtype=np.int32), np.zeros(1, np.int32)
    copy[(1,)](out, x, 12, cpu_check=True)
    assert out[0] == 3
    with pytest.raises(cpu.OutOfBoundsError, match="load at offset 4 of argument 'source'"):
        copy[(1,)](out, x, 16, cpu_check=True)
    with pytest.raises(cpu.RaceError, match="argument 'target'"):
        copy[(2,)](out, x, 0, cpu_check=True)
    x.flags.writeable = False
    copy[(1,)](out, x, 4)
    with pytest.raises(ValueError, match=f"read-only, but {line_of(copy, 'call')}"):
        copy[(1,)](x, out, 0)


@pytest.mark.only_if(features.has("host_descriptors"), reason="this Triton has no descriptors")
@pytest.mark.parametrize("on_host", [False, True])
def test_descriptors(on_host):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def kernel(x, out, ON_HOST: tl.constexpr):
        if not ON_HOST:
            x = tl.make_tensor_descriptor(x, [5, 24], [32, 1], [8, 8])
        i = tl.arange(0, 4)
        tl.store(out + i, call("describe", handle_of(x), gives=(i.to(tl.int64),)))

    x, out = np.zeros((5, 32), np.float32), np.zeros(4, np.int64)
    kernel[(1,)](TensorDescriptor(x, [5, 24], [32, 1], [8, 8]) if on_host else x, out, on_host)
    assert list(out) == [x.ctypes.data, 5, 24, 32]


@builtin
def handle_of(builder, descriptor):
    return tl.tensor(descriptor.handle, tl.int64)


@pytest.mark.parametrize(
    ("number", "error"),
    list(enumerate([cpu.KernelError, cpu.OutOfBoundsError, cpu.RaceError, cpu.DeadlockError])),
)
def test_errors_have_the_line(number, error):
    @triton.jit(do_not_specialize=["number"])
    def kernel(number):
        call("complain", number)

    with pytest.raises(error) as caught:
        kernel[(4,)](number)
    assert caught.type is error
    assert str(caught.value) == (
        f"{line_of(kernel, 'complain')}: in kernel, program (2, 0, 0): as asked"
    )
    kernel[(2,)](number)


@both_modes
def test_a_fiber_has_its_own_copy_of_every_value(checked):
    @triton.jit
    def kernel(x, out, trips):
        i = tl.program_id(0) * 256 + tl.arange(0, 256)
        total = tl.load(x + i)
        role = call("split", gives=(tl.int32,))
        for trip in range(trips):
            total = total * (2 + role) + trip
            call("handOver", 1 - role)
        tl.store(out + 2 * i + role, total)
        if role == 0:
            call("finish", 1)

    x = np.arange(256 * 9, dtype=np.int32)
    out = np.zeros((x.size, 2), np.int32)
    kernel[(9,)](x, out, 3, cpu_check=checked)
    np.testing.assert_array_equal(out, np.stack([x * 8 + 4, x * 27 + 5], 1))


def test_a_loop_that_polls_lets_another_fiber_run():
    @triton.jit
    def kernel(flag):
        if call("split", gives=(tl.int32,)):
            tl.atomic_xchg(flag, 7)
            call("finish", 0)
        while tl.atomic_add(flag, 0) == 0:
            pass
        tl.store(flag + 1, tl.load(flag))

    flag = np.zeros(2, np.int32)
    kernel[(1,)](flag)
    assert list(flag) == [7, 7]


@both_modes
def test_a_fiber_can_stand_for_another_program(checked):
    @triton.jit
    def kernel(out):
        place = out + tl.program_id(0) + 6 * tl.program_id(1)
        role = call("pair", gives=(tl.int32,), first=True)
        tl.store(place, 10 + role)
        if role == 0:
            call("finish", 1)

    out = np.zeros((3, 6), np.int32)
    kernel[(6, 3)](out, cpu_check=checked)
    assert out.tolist() == [[10, 11] * 3] * 3


def test_a_switch_to_no_fiber_is_an_error():
    @triton.jit
    def kernel():
        call("handOver", 5)

    with pytest.raises(cpu.KernelError, match="has ended or was never made"):
        kernel[(1,)]()


@pytest.mark.parametrize(
    ("library", "function", "message"),
    [
        (f"{PACKAGE}/lib.so", "novelty", "undefined symbol: novelty"),
        (f"{PACKAGE}/novelty.so", "mix", "has the file 'novelty.so'"),
        ("novelty/lib.so", "mix", "no installed package 'novelty'"),
    ],
)
def test_a_missing_function_is_named(library, function, message):
    @triton.jit
    def kernel(LIBRARY: tl.constexpr, FUNCTION: tl.constexpr):
        call(FUNCTION, library=LIBRARY)

    with pytest.raises(triton_graft.GraftError, match=message):
        kernel[(1,)](library, function)
