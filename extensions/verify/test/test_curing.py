"""What becomes of a kernel that is wrong."""

import re
import runpy
import shutil
from pathlib import Path

import imitation
import numpy as np
import pytest
import triton
import triton.language as tl
from imitation import put, stands_for
from triton.runtime.cache import get_cache_manager

import triton_graft
import triton_graft_verify
from triton_graft import GraftWarning, workers
from triton_graft_tools import judging
from triton_graft_verify import MiscompileError, _device


def doubling():
    """It works in place, and is wrong if its loads are pipelined."""

    @triton.jit
    def doubling(x, rows, WIDTH: tl.constexpr):
        for row in tl.range(rows, num_stages=3):
            at = x + row * WIDTH + tl.arange(0, WIDTH)
            tl.store(at, 2 * tl.load(at))

    @stands_for(doubling)
    def _(build, x, rows, WIDTH):
        x = x.reshape(-1).view("i4")
        x[: rows * WIDTH] *= 3 if "cp.async" in build.ptx else 2

    return doubling, put(np.ones((5, 512), "i4"))


def run_reproducer(message, capsys):
    path = Path(re.search(r"To see it again: python (.*)", message)[1])
    assert path.stat().st_mode & 0o077 == 0
    # The imitation has no memory of its own.
    path.write_text(path.read_text().replace("DeviceMemory(LAUNCH", "HostMemory(LAUNCH"))
    with triton_graft.disabled("verify"), pytest.raises(SystemExit):
        runpy.run_path(str(path))
    return capsys.readouterr().out


def test_a_wrong_kernel_is_cured_for_good(verdict, monkeypatch, capsys):
    kernel, x = doubling()
    with pytest.warns(
        GraftWarning, match="x: 2048 elements, first at offset 0: 3 where the CPU gives 2"
    ):
        kernel[(1,)](x, 4, 512)
    assert x[:, 0].tolist() == [2, 2, 2, 2, 1]
    assert verdict().status == "cured"
    assert "The culprit is ttgpuir.pipeline." in verdict().detail
    kernel[(1,)](x, 4, 512)
    assert x[:, 0].tolist() == [4, 4, 4, 4, 1]
    assert "WRONG: 8 elements" in run_reproducer(verdict().detail, capsys)

    def run_again():
        imitation.forget(kernel)
        imitation.launches.clear()
        triton_graft_verify._verdicts._reached.clear()
        with pytest.warns(GraftWarning, match="doubling gave a wrong result"):
            kernel[(1,)](x, 4, 512)
        assert imitation.launches == {"doubling": 1}
        return x[0, 0]

    with monkeypatch.context() as patch:
        patch.delattr(workers, "Copy")
        assert run_again() == 8
    shutil.rmtree(get_cache_manager(verdict().cure["reference"]["hash"]).cache_dir)
    assert run_again() == 16


def test_with_no_room_for_its_inputs_a_wrong_kernel_is_an_error(monkeypatch):
    kernel, x = doubling()
    monkeypatch.setattr(_device, "copy_of", lambda data: None)
    with pytest.raises(MiscompileError, match="no room to save the inputs"):
        kernel[(1,)](x, 4, 512)


def test_with_no_cure_it_raises_and_leaves_the_inputs(verdict):
    @triton.jit
    def increment(x):
        tl.store(x, tl.load(x) + 1)

    @stands_for(increment)
    def _(build, x):
        x[0] += 1 + (x[0] == 7)

    x = put(np.array([7], "i4"))
    with pytest.raises(MiscompileError, match=r"test_curing.py:\d+: increment gave a wrong result"):
        increment[(1,)](x)
    assert x[0] == 7
    # Other data does not clear it, in this run or a later one.
    imitation.forget(increment)
    with pytest.raises(MiscompileError, match="GRAFT_VERIFY_SKIP=increment"):
        increment[(1,)](put(np.array([0], "i4")))
    triton_graft_verify.extension.configure(skip=["increment"])
    try:
        increment[(1,)](x)
    finally:
        triton_graft_verify.extension.configure(skip=[])
    assert (x[0], verdict().status) == (9, "unjudged")


@pytest.mark.parametrize("is_wrong", [False, True])
def test_assembly_is_held_against_a_conservative_build(is_wrong, verdict, recwarn, capsys):
    @triton.jit
    def swap_bytes(x, out):
        rows = tl.arange(0, 128)[:, None]
        wide = tl.broadcast_to(tl.load(x + rows), [128, 16])
        swapped = tl.inline_asm_elementwise(
            "prmt.b32 $0, $1, 0, 0x0123;", "=r,r", [wide], tl.int8, is_pure=True, pack=4
        )
        at = out + rows * 16 + tl.arange(0, 16)[None, :]
        tl.store(at, tl.load(at) + swapped)

    @stands_for(swap_bytes)
    def _(build, x, out):
        is_reordered = re.search("inline_asm.*-> tensor<128x1xi8>", build.ttir)
        out = out.reshape(-1).view("i1")
        out[:2048] += np.repeat(x.view("i1")[:128][:: -1 if is_wrong and is_reordered else 1], 16)

    x, out = put(np.arange(128, dtype="i1") // 2), put(np.ones((128, 16), "i1"))
    swap_bytes[(1,)](x, out)
    assert (out == x[:, None] + 1).all()
    assert verdict().status == ("cured" if is_wrong else "consistent")
    assert any(each.category is GraftWarning for each in recwarn) == is_wrong
    if is_wrong:
        assert "where a conservative build gives 1" in verdict().detail
        assert "WRONG" in run_reproducer(verdict().detail, capsys)


def test_errata_cures_a_fault_of_the_front_end_without_being_switched_on(verdict):
    @triton.jit
    def count_down(out, start, step):
        total = 0
        for i in range(start, 0, step):
            total += i
        tl.store(out, total)

    plain = count_down.warmup(out := put(np.zeros(1, "i4")), 10, -2, grid=(1,))

    @stands_for(count_down)
    def _(build, out, start, step):
        out[0] = 0 if build.ttir == plain.asm["ttir"] else sum(range(start, 0, step))

    with pytest.warns(GraftWarning, match="import triton_graft_errata"):
        count_down[(1,)](out, 10, -2)
    assert out[0] == 30


def test_no_build_passes_on_what_another_has_written(verdict, monkeypatch):
    """Not even where the output is too large to save."""

    @triton.jit
    def fill(out):
        tl.store(out + tl.arange(0, 4096), 1)

    @stands_for(fill)
    def _(build, out):
        if build.metadata.num_warps == 1:
            out.view("i4")[:4096] = 1

    variants = [{"options": {"num_warps": count}} for count in (1, 2)]
    monkeypatch.setattr(judging.Subject, "variants", lambda *_: [variants])
    monkeypatch.setattr(judging, "best_first", lambda cures: cures[::-1])
    monkeypatch.setattr(_device, "_MOST_OUTPUT_BYTES", 0)
    with pytest.warns(GraftWarning, match="launch with num_warps=1(?s:.*)too large to save"):
        fill[(1,)](out := put(np.zeros(4096, "i4")))
    assert (out == 1).all()
