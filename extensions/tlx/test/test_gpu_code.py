"""What the PTX must hold where the CPU, which has no warps and no proxies, cannot tell."""

import re

import numpy as np
import pytest
from attention import attention
from devices import compile_for_gpu
from matmul import matmul
from snippets import Snippet

import triton_graft_tlx as tlx

EVENTS = {
    "write": r"st\.shared|stmatrix",
    "read": r"ld\.shared|ldmatrix",
    "fence": r"fence\.proxy\.async",
    "sync": r"bar\.sync|barrier\.sync|barrier\.cta",
    "dot": r"wgmma\.mma_async",
    "finish": r"wgmma\.wait_group",
    "copy": r"cp\.async\.c[ag]",
    "await": r"cp\.async\.wait",
    "fetch": r"cp\.async\.bulk\.tensor\.2d\.shared",
    "send": r"cp\.async\.bulk\.tensor\.2d\.global",
    "sent": r"cp\.async\.bulk\.wait_group",
}


def events(ptx):
    pattern = "|".join(f"(?P<{name}>{text})" for name, text in EVENTS.items())
    return [found.lastgroup for found in re.finditer(pattern, ptx)]


@pytest.mark.parametrize(
    ("order", "body"),
    [
        (
            "write fence sync dot",
            """
            tlx.local_store(a, load(X, (64, 64)))
            store(Y, tlx.async_dot_wait(0, tlx.async_dot(a, a)))
            """,
        ),
        (
            "copy await fence sync dot",
            """
            tlx.async_load(X + offsets((64, 64)), a)
            tlx.async_load_wait_group(0, [tlx.async_load_commit_group()])
            store(Y, tlx.async_dot_wait(0, tlx.async_dot(a, a)))
            """,
        ),
        (
            "write fence sync send sent",
            "tlx.local_store(a, load(X, (64, 64)))\ntlx.async_descriptor_store(desc, a, [0, 0])",
        ),
        (
            "read fence sync fetch",
            "store(X, tlx.local_load(a))\ntlx.async_descriptor_load(desc, a, [0, 0], bars[0])",
        ),
        (
            "dot finish sync fetch",
            """
            total = tlx.async_dot_wait(0, tlx.async_dot(a, a))
            tlx.async_descriptor_load(desc, a, [0, 0], bars[0])
            store(Y, total)
            """,
        ),
        (
            "send sent sync write",
            """
            tlx.async_descriptor_store(desc, a, [0, 0])
            tlx.async_descriptor_store_wait(0, read_only=True)
            tlx.local_store(a, load(X, (64, 64)))
            """,
        ),
    ],
)
def test_accesses_are_fenced(tmp_path, order, body):
    found = events(Snippet(tmp_path, body).compile().asm["ptx"])
    first, *between, last = order.split()
    # What matters lies between the last of one kind and the next of the other.
    end = found.index(last, found.index(first))
    start = max(at for at in range(end) if found[at] == first)
    rest = iter(found[start:end])
    assert all(each in rest for each in between), found


@pytest.mark.parametrize("step", ["pipelined", "specialized", "clustered"])
def test_the_matmuls_have_only_their_own_waits(step):
    x = np.zeros((512, 512), np.float16)
    code = compile_for_gpu(lambda *a: matmul(*a, step=step), x, x, x).asm
    waits = re.findall(r"wgmma\.wait_group\.sync\.aligned (\d)", code["ptx"])
    assert sorted(waits) == ["0", "1"]
    assert bool(re.search(r"setmaxnreg.*\b40;", code["ptx"])) == (step != "pipelined")
    assert (".reqnctapercluster 2, 1, 1" in code["ptx"]) == (step == "clustered")


def test_attention_keeps_its_blocks_in_registers():
    x = np.zeros((2, 512, 128), np.float16)
    kernel = compile_for_gpu(lambda *a: attention(*a, causal=True), x, x, x, x)
    buffers = 6 * 128 * 128 * 2
    assert kernel.metadata.shared < buffers + 1024
    assert kernel.asm["ptx"].count("wgmma.wait_group") == 2 * 4


@pytest.mark.parametrize("task", ["'default'", "num_warps=4", "num_warps=8"])
def test_ordinary_loops_are_still_pipelined(tmp_path, task):
    body = f"""
    with tlx.async_tasks():
        with tlx.async_task({task}):
            tlx.barrier_wait(bars[0], 1)
            for k in range(n):
                block = load(X + k * 4096, (64, 64))
                zeros = tl.dot(block, load(X + k * 8192, (64, 64)), zeros)
            store(Y, zeros)
    """
    ptx = Snippet(tmp_path, body).compile().asm["ptx"]
    assert re.search(r"cp\.async\.cg.*0x10", ptx) and "ld.global" not in ptx
    assert re.search(r"st\.global\.v[24]", ptx)


@pytest.mark.parametrize("hint", ["num_stages=4", "flatten=True", "warp_specialize=True"])
def test_a_loop_with_barriers_is_left_as_written(tmp_path, hint):
    body = f"""
    for k in tl.range(n, {hint}):
        tlx.barrier_wait(bars[0], k)
        zeros += load(Y + k * 4096, (64, 64))
    store(Y, zeros)
    """
    assert "cp.async" not in Snippet(tmp_path, body).compile().asm["ptx"]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("", None),
        (", mask=n > 2", None),
        (", mask=tl.arange(0, 64)[None, :] < n * 16, other=0", None),
        (", mask=tl.arange(0, 64)[None, :] < n", "its mask may change within four bytes"),
        (", mask=tl.arange(0, 64)[None, :] <= 32", "its mask may change within four bytes"),
        (", mask=n > 2, other=1.0", "`other` is not zero"),
        (", is_volatile=True", "it is volatile"),
    ],
)
def test_a_load_that_cannot_be_asynchronous_says_why(tmp_path, monkeypatch, capfd, arguments, why):
    monkeypatch.setenv("GRAFT_REMARKS", "1")
    snippet = Snippet(tmp_path, f"tlx.async_load(X + offsets((64, 64)), a{arguments})  # here")
    assert ("cp.async.cg" in snippet.compile().asm["ptx"]) == (why is None)
    said = re.findall(r"snippet.py:(\d+).*not asynchronous, since (.*)", capfd.readouterr().err)
    assert said == ([(str(snippet.marked[0]), why)] if why else [])


def test_a_trip_waits_for_a_dot_whose_operand_it_would_overwrite(tmp_path):
    body = """
    for k in range(n):
        zeros = tlx.async_dot_wait(1, tlx.async_dot(tlx.local_load(a) * 2, b, zeros))
    store(Y, tlx.async_dot_wait(0, zeros))
    """
    ptx = Snippet(tmp_path, body).compile().asm["ptx"]
    assert re.findall(r"wgmma\.wait_group\.sync\.aligned (\d)", ptx) == ["1", "0", "0"]


_TWO_COPIES = """
apart = tlx.alloc_barriers(2)
for i in tl.static_range(2):
    large = tlx.local_alloc((64, 64), tl.float16, 16)
    tlx.barrier_expect_bytes({0}, 8192)
    tlx.async_descriptor_load(desc, large[15], [i * 64, 0], {0})
    tlx.barrier_wait({0}, 0)
    store(Y, tlx.local_load(large[15]))
"""


def test_barriers_of_one_array_end_lives_as_those_of_two_do(tmp_path):
    one, two = (
        Snippet(tmp_path, _TWO_COPIES.format(barrier)).compile()
        for barrier in ("bars[i]", "(apart if i else bars)[i]")
    )
    assert one.metadata.shared == two.metadata.shared < 2 * 16 * 8192
    assert events(one.asm["ptx"]) == events(two.asm["ptx"])


@pytest.mark.parametrize("barrier", ["bars[0]", "bars[(n + i) % 2]"])
def test_a_buffer_lasts_until_any_wait_that_may_be_its_copys(tmp_path, barrier):
    with pytest.raises(tlx.OutOfResources):
        Snippet(tmp_path, _TWO_COPIES.format(barrier)).compile()


@pytest.mark.parametrize(("place", "slots"), [("None", 16), ("places[k % 3]", 3)])
def test_a_descriptor_outlasts_the_trip_that_made_it(tmp_path, place, slots):
    body = f"""
    places = tlx.allocate_tensor_descriptor(3)
    for k in range(n):
        made = tlx.make_tensor_descriptor({place}, X + k * 4096, [64, 64], [64, 1], [64, 64])
        tlx.async_descriptor_load(made, tiles[k % 2], [0, 0], bars[k % 2])
    """
    assert Snippet(tmp_path, body).compile().metadata.global_scratch_size == 128 * slots


@pytest.mark.parametrize(
    "wait",
    ["tlx.barrier_wait(bars[0], 0)", "tlx.async_descriptor_store_wait(0)", "tlx.fence('gpu')"],
)
def test_nothing_that_was_read_is_reused_after_a_wait(tmp_path, wait):
    body = f"""
    before = tl.load(Y), tlx.local_load(a)
    {wait}
    tl.store(Y + 1, tl.load(Y) - before[0])
    store(X, tlx.local_load(a) - before[1])
    """
    ptx = Snippet(tmp_path, body).compile().asm["ptx"]
    for half in re.split(r"try_wait|bulk\.wait_group|fence\.acq_rel", ptx):
        assert "ld.global" in half and "read" in events(half)


@pytest.mark.parametrize("block", ["load(Y, (64,))", "load(Y, (64, 64)) > 0"])
def test_a_wait_takes_any_block(tmp_path, block):
    snippet = Snippet(tmp_path, f"store(Y, tlx.async_dot_wait(0, {block}))")
    assert "finish" in events(snippet.compile().asm["ptx"])
