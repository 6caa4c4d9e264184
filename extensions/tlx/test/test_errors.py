"""Each mistake is an error that names its cause and its line, for a GPU and the CPU alike."""

import pickle
import re

import pytest
import triton
from snippets import Snippet

import triton_graft
import triton_graft_cpu
import triton_graft_tlx as tlx

UNFINISHED = "async_dot that may be unfinished"

IN_PASSES = {
    "no wait": (
        UNFINISHED,
        "total = tlx.async_dot(a, b)\ntl.store(Y + offsets((64, 64)), total)  # here",
    ),
    "conversion before the wait": (
        UNFINISHED,
        """
        half = tlx.async_dot(a, b).to(tl.float16)  # here
        store(X, tlx.async_dot_wait(0, half))
        """,
    ),
    "too weak a wait": (
        UNFINISHED,
        """
        first, second = tlx.async_dot(a, b), tlx.async_dot(b, a)
        second = 2 * tlx.async_dot_wait(1, second)  # here
        store(Y, tlx.async_dot_wait(0, first) + second)
        """,
    ),
    "a wait on one path": (
        UNFINISHED,
        """
        total = tlx.async_dot(a, b)
        if n > 2:
            total = tlx.async_dot_wait(0, total)
        store(Y, -total)  # here
        """,
    ),
    "a use on the next trip": (
        UNFINISHED,
        """
        while n > 0:
            zeros *= 2  # here
            zeros = tlx.async_dot_wait(1, tlx.async_dot(a, b, zeros))
            n -= 1
        store(Y, tlx.async_dot_wait(0, zeros))
        """,
    ),
    "a wait in a loop that may not run": (
        UNFINISHED,
        """
        total = tlx.async_dot(a, b)
        for _ in range(n):
            total = tlx.async_dot_wait(0, total)
        store(Y, -total)  # here
        """,
    ),
    "a dot for nothing": ("never used", "tlx.async_dot(a, b)  # here"),
    "too few rows": (
        "needs M >= 64, N >= 16 and K >= 16, and this one multiplies 32x64 by 64x64",
        "tlx.async_dot(tlx.local_slice(a, [0, 0], [32, 64]), b)  # here",
    ),
    "shapes that differ": (
        "cannot multiply 64x64 by 32x64",
        "tlx.async_dot(a, tlx.local_slice(b, [0, 0], [32, 64]))  # here",
    ),
    "types that differ": ("cannot multiply .*f32.* by .*f16", "tlx.async_dot(zeros, b)  # here"),
    "fp8 that is not transposed": (
        "hold B as NxK",
        """
        small = tlx.local_alloc((64, 64), tl.float8e4nv, 2)
        tlx.async_dot(small[0], small[1])  # here
        """,
    ),
    "a dot on one warp": (
        "at least 4 warps, and this has 1",
        """
        with tlx.async_tasks():
            with tlx.async_task(num_warps=1):
                total = tlx.async_dot(a, b)  # here
                store(Y, tlx.async_dot_wait(0, total))
        """,
    ),
    "an index too large": ("index 2 is out of range", "tlx.barrier_arrive(bars[2])  # here"),
    "a slice across the swizzle": (
        "pieces of 8x64",
        "tlx.async_dot(a, tlx.local_slice(b, [0, 32], [64, 32]))  # here",
    ),
    "a slice out of step": ("multiple of that", "tlx.local_slice(a, [8, 0], [32, 64])  # here"),
    "another block": (
        "block is 64x64, and the buffer is 32x64",
        """
        part = tlx.local_slice(a, [0, 0], [32, 64])
        tlx.async_descriptor_load(desc, part, [0, 0], bars[0])  # here
        """,
    ),
    "a copy that transposes": (
        "cannot transpose",
        "tlx.async_descriptor_store(desc, tlx.local_trans(a), [0, 0])  # here",
    ),
    "a reduction that TMA lacks": (
        "cannot reduce .*f16.* by 'xor'",
        "tlx.async_descriptor_store(desc, a, [0, 0], store_reduce='xor')  # here",
    ),
    "a small buffer for TMA": (
        "must start at a multiple of 128 bytes",
        """
        rows = tl.make_tensor_descriptor(Y, [64], [1], [8])
        small = tlx.local_alloc((8,), tl.float32, 2)
        tlx.async_descriptor_load(rows, small[n % 2], [0], bars[0])  # here
        """,
    ),
    "an odd bulk size": (
        "multiple of 16 up to the buffer's 256 bytes, and is 24",
        "tlx.async_store(Y, tlx.local_alloc((64,), tl.float32, 1), 24)  # here",
    ),
    "a rank outside the cluster": (
        "no program has rank 1 in a cluster of 1",
        "tlx.barrier_arrive(bars[0], remote_cta_rank=1)  # here",
    ),
    "a named barrier of Triton's": (
        "named barrier 3 is not free; use one from 4 to 15",
        """
        with tlx.async_tasks():
            with tlx.async_task(num_warps=4, replicate=2):
                tlx.named_barrier_wait(3, 256)  # here
        """,
    ),
    "a named barrier that cannot open": ("count to 256", "tlx.named_barrier_wait(9, 256)  # here"),
    "a cluster barrier in a task": (
        "cannot be in a task",
        """
        with tlx.async_tasks():
            with tlx.async_task("default"):
                tlx.cluster_barrier()  # here
        """,
    ),
    "a loaded block in another task": (
        "takes a block from outside",
        """
        block = load(Y, (64, 64))
        with tlx.async_tasks():
            with tlx.async_task(num_warps=4):  # here
                store(Y, block + 1)
        """,
    ),
    "a statement between tasks": (
        "no task would run this",
        """
        with tlx.async_tasks():
            with tlx.async_task("default"):
                tl.store(Y, 1.0)
            tl.store(Y, 2.0)  # here
        """,
    ),
    "a task by itself": (
        "must be directly in async_tasks",
        "with tlx.async_task('default'):  # here\n    tl.store(Y, 1.0)",
    ),
    "a default task of other warps": (
        "has the kernel's 4 warps",
        """
        with tlx.async_tasks():
            with tlx.async_task("default", num_warps=8):  # here
                tl.store(Y, 1.0)
        """,
    ),
    "two default tasks": (
        "only one default task",
        """
        with tlx.async_tasks():
            with tlx.async_task("default"):
                tl.store(Y, 1.0)
            with tlx.async_task("default"):  # here
                tl.store(Y, 2.0)
        """,
    ),
    "a replica id outside tasks": (
        "only a task",
        "tl.store(Y, tlx.async_task_replica_id())  # here",
    ),
    "one thread's arrival": (
        "depends on thread_id",
        "tlx.barrier_arrive(bars[0], pred=tlx.thread_id(0) == 0)  # here",
    ),
    "one thread's branch": (
        "depends on thread_id",
        "if tlx.thread_id(0) < 1:\n    tlx.barrier_expect_bytes(bars[0], 16)  # here",
    ),
    "a dot that is only carried": (
        "never used",
        "for _ in range(n):\n    zeros = tlx.async_dot(a, b, zeros)  # here",
    ),
}

IN_THE_FRONT_END = {
    "a shape": ("powers of two, not \\(48, 64\\)", "tlx.local_alloc((48, 64), tl.float16, 1)"),
    "a count": (
        "num must be an integer known at compile time",
        "tlx.local_alloc((8,), tl.int8, n)",
    ),
    "a type": ("a buffer holds floats", "tlx.local_alloc((64,), tl.int1, 1)"),
    "all buffers": ("src is 2 buffers; choose one", "tlx.local_load(tiles)"),
    "all barriers": ("bar is 2 barriers; choose one", "tlx.barrier_wait(bars, 0)"),
    "a buffer for a barrier": ("must be a barrier", "tlx.barrier_wait(a, 0)"),
    "a block for a phase": ("phase must be one integer", "tlx.barrier_wait(bars[0], zeros)"),
    "another type of block": ("the buffer holds a .*fp16", "tlx.local_store(a, zeros)"),
    "a slice too far": ("goes beyond", "tlx.local_slice(a, [64, 0], [32, 64])"),
    "a larger view": (
        "needs 16384 bytes, and src has 8192",
        "tlx.local_reinterpret(a, tl.float32)",
    ),
    "too few offsets": ("list of 2 offsets", "tlx.async_descriptor_load(desc, a, [0], bars[0])"),
    "a remote wait": ("only barrier_arrive", "tlx.barrier_wait(tlx.remote_view(bars[0], 0), 0)"),
    "tensor memory": (
        "not built for Blackwell's tensor memory",
        "tlx.local_alloc((64, 64), tl.float32, 1, tlx.storage_kind.tmem)",
    ),
    "a name of Blackwell's": ("tcgen05_commit is not built", "tlx.tcgen05_commit(bars[0])"),
    "a dot of Blackwell's": ("are Blackwell's", "tlx.async_dot(a, b, mBarriers=[bars[0]])"),
}

TOO_LARGE = {
    "buffers": (
        "needs 245776 bytes of shared memory, and a program can have 232448",
        """
        more = tlx.local_alloc((64, 64), tl.float32, 14)  # here
        tlx.local_store(more[n], tlx.local_load(a).to(tl.float32))
        """,
    ),
    "budgets": (
        "come to 68608 registers",
        """
        with tlx.async_tasks():  # here
            with tlx.async_task(num_warps=4, registers=256, replicate=2):
                tl.store(Y, 1.0)
        """,
    ),
    "warps": (
        "need 36 warps",
        """
        with tlx.async_tasks():  # here
            with tlx.async_task(num_warps=16, replicate=2):
                tl.store(Y, 1.0)
        """,
    ),
    "an accumulator": (
        "needs 58 registers in each thread, 32 of them for its result, and each has 48",
        """
        with tlx.async_tasks():
            with tlx.async_task(num_warps=4, registers=48, replicate=2):
                total = tlx.async_dot(a, b)  # here
                store(Y, tlx.async_dot_wait(0, total))
        """,
    ),
}


def cases(table):
    return pytest.mark.parametrize(("message", "body"), table.values(), ids=table)


@pytest.fixture(params=["for a GPU", "on the CPU"])
def attempt(request):
    def on_cpu(snippet):
        with triton_graft_cpu.active():
            snippet.launch(*snippet.arrays)

    return Snippet.compile if request.param == "for a GPU" else on_cpu


@cases(IN_PASSES)
def test_a_pass_refuses(tmp_path, attempt, message, body):
    snippet = Snippet(tmp_path, body)
    with pytest.raises(triton_graft.CompileError, match=message) as raised:
        attempt(snippet)
    assert (raised.value.file, raised.value.line) == (str(snippet.path), snippet.marked[0])


def test_a_note_names_its_own_line(tmp_path):
    snippet = Snippet(tmp_path, IN_PASSES["no wait"][1])
    with pytest.raises(triton_graft.CompileError) as raised:
        snippet.compile()
    assert f"{snippet.path}:{snippet.marked[0] - 1}: note: the dot is here" in str(raised.value)


@cases(IN_THE_FRONT_END)
def test_the_front_end_refuses(tmp_path, message, body):
    with pytest.raises(triton.CompilationError) as raised:
        Snippet(tmp_path, body).compile()
    assert f"    {body}\n    ^" in str(raised.value)
    assert re.search(message, f"{raised.value}\n{raised.value.__cause__}")


@cases(TOO_LARGE)
def test_a_card_has_limits(tmp_path, attempt, message, body):
    snippet = Snippet(tmp_path, body)
    with pytest.raises(tlx.OutOfResources, match=message) as raised:
        attempt(snippet)
    # torch.compile's workers send their errors back by pickle.
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error).startswith(f"{snippet.path}:{snippet.marked[0]}: ")
    assert isinstance(error, triton.OutOfResources) and error.required > error.limit


def test_the_cpu_has_no_thread_for_each_element(tmp_path):
    snippet = Snippet(tmp_path, "tl.store(Y + tl.arange(0, 128), tlx.thread_id(0))  # here")
    assert "%tid.x" in snippet.compile().asm["ptx"]
    with triton_graft_cpu.active(), pytest.raises(triton_graft.CompileError, match="one thread"):
        snippet.launch(*snippet.arrays)


@pytest.mark.parametrize("cluster", [2, (2, 1), (0, 1, 1), (4, 4, 1), (1.5, 1, 1), "211"])
def test_a_cluster_has_three_extents(tmp_path, cluster):
    with pytest.raises(Exception, match="three positive integers whose product is at most 8"):
        Snippet(tmp_path, "pass").compile(ctas_per_cga=cluster)
