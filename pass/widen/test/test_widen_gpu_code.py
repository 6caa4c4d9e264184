"""Reads the PTX of launches on a stub of NVIDIA's driver, which needs no GPU."""

import importlib.util
import re
from pathlib import Path

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft
import triton_graft_cpu
import triton_graft_widen  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::triton_graft.GraftWarning")


def load(path):
    spec = importlib.util.spec_from_file_location(f"widen_{path.stem}", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


kernels = load(Path(__file__).parents[1] / "bench/kernels.py")
stub = load(Path(__file__).parents[3] / "extensions/launch/test/stub_gpu.py")
SMALL, LARGE = (stub.Tensor(dtype=tl.float16, size=size) for size in (2**31 - 1, 2**31))


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_LIBCUDA_PATH", "")
        gpu = stub.StubGpu(tmp_path_factory.mktemp("driver"))
        with triton_graft_cpu.active():
            triton.runtime.driver.set_active(gpu.driver)
            yield gpu


def memory_instructions(kernel):
    return sorted(re.findall(r"(?:[ls][dt]\.global|cp\.async\.c[ag])[.\w]*", kernel.asm["ptx"]))


def test_an_ordinary_launch_has_stock_code_and_does_not_call_the_host(gpu, monkeypatch):
    with triton_graft.disabled("widen"):
        stock = kernels.add[(1,)](SMALL, SMALL, SMALL, 4096, 1024, False)
    monkeypatch.setenv("GRAFT_TIMEOUT", "1e-9")
    ours = kernels.add[(1,)](SMALL, SMALL, SMALL, 4096, 1024, False)
    assert ours is not stock
    assert ours.asm["ptx"] == stock.asm["ptx"]


@triton.jit
def defaults(X, type, Other=None, BLOCK: tl.constexpr = 4):
    tl.store(X + tl.program_id(0) * type + tl.arange(0, BLOCK), 1.0)


def test_each_launch_runs_the_version_for_its_tensors(gpu):
    def code_of(launch, *args, **kwargs):
        launch(*args, **kwargs)
        return gpu.launches[-1]["code"]

    held, launch = defaults[(1,)](SMALL, 7), defaults[(1,)]
    narrow, wide = code_of(launch, SMALL, 7), code_of(launch, type=7, X=LARGE)
    assert narrow != wide
    assert launch(X=SMALL, type=7) is held
    assert code_of(launch, SMALL, 7, num_warps=1) != narrow
    codes = [code_of(held[(1, 1, 1)], x, 7, None, 4) for x in (SMALL, LARGE, SMALL, stub.DEVICE)]
    assert codes == [narrow, wide, narrow, wide]
    assert triton_graft.kernel_data(launch(SMALL, 7, (3, LARGE)), "widen")


CASES = {
    "add": (LARGE, LARGE, SMALL, 2**32, 1024),
    "rms_norm": (LARGE, LARGE, 4096, 4096, 1024),
    "channel_scale": (LARGE, SMALL, LARGE, 2**32, 4096, 1024),
    "matmul": (LARGE, SMALL, LARGE, 2**20, 4096, 4096, 64, 32),
    "attention": (LARGE, LARGE, LARGE, LARGE, 4096, 32, 64),
}


@pytest.mark.parametrize("name", CASES)
def test_accesses_are_as_wide_as_with_casts_by_hand(gpu, name):
    launch = getattr(kernels, name)[(1,)]
    with triton_graft.disabled("widen"):
        by_hand = launch(*CASES[name], True)
    ours = launch(*CASES[name], False)
    assert triton_graft.kernel_data(ours, "widen")["widened"]
    assert memory_instructions(ours) == memory_instructions(by_hand)
    assert any(".v4" in each or "async" in each for each in memory_instructions(ours))
    # No tile is compared in 64 bits, and lanes that stay within a row have 32.
    assert not re.search(r"cmpi sge.*64x64xi64", ours.asm["ttgir"])
    assert name != "rms_norm" or "xi64" not in ours.asm["ttir"]


@triton.jit
def hinted(X, Starts, stride, UNSIGNED: tl.constexpr):
    if UNSIGNED:
        at = tl.program_id(0).to(tl.uint32) * stride * 16 + tl.arange(0, 1024)
    else:
        start = tl.multiple_of((tl.load(Starts) * stride).to(tl.int64), 16)
        at = tl.max_contiguous(tl.multiple_of((tl.arange(0, 1024) + 7 * stride) % 4099, 16), 16)
        at += start
    tl.store(X + at, 1.0)


@pytest.mark.parametrize("unsigned", [False, True])
def test_hints_and_unsigned_offsets_keep_accesses_wide(gpu, unsigned):
    kernel = hinted[(1,)](LARGE, stub.Tensor(dtype=tl.int32), 3, unsigned)
    assert triton_graft.kernel_data(kernel, "widen")["widened"]
    assert [each for each in memory_instructions(kernel) if "st" in each] == ["st.global.v4.b32"]


def test_without_a_launch_every_pointer_is_large_on_amd_too():
    types = dict.fromkeys(["X", "Y", "Out"], "*fp16")
    types |= {"n": "i64", "BLOCK": "constexpr", "WIDE": "constexpr"}
    source = ASTSource(kernels.add, types, {"BLOCK": 256, "WIDE": False})
    ttir = triton.compile(source, GPUTarget("hip", "gfx942", 64)).asm["ttir"]
    assert re.search(r"arith.muli .* : i64", ttir)
