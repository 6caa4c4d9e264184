import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, lhs, rhs, extra, trips):
    i, k = tl.arange(0, 128), tl.arange(0, 256)
    left = tl.load(lhs + i[:, None] * 256 + k[None, :])
    right = tl.load(rhs + k[:, None] * 128 + i[None, :])
    x = tl.load(extra + k)
    total, largest = tl.zeros([128, 128], tl.float32), 0
    for trip in range(trips):
        total = tl.dot(left, right, total)
        largest += tl.max(x ^ trip)
    tl.store(out + tl.program_id(0) * 16384 + i[:, None] * 128 + i[None, :], total + largest)


if RELEASE >= (3, 6):
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
    from triton.experimental.gluon.language.nvidia import hopper

    barrier = getattr(gl, "barrier", None) or gl.thread_barrier

    @gluon.jit
    def overwrites(out):
        sums: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [8, 1], [16, 256, 16])
        tile: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [8, 1], [1, 0])
        shared: gl.constexpr = gl.NVMMASharedLayout(128, 16, 2)
        left = gl.allocate_shared_memory(
            gl.float16, [128, 128], shared, gl.full([128, 128], 1, gl.float16, tile)
        )
        right = gl.allocate_shared_memory(
            gl.float16, [128, 256], shared, gl.full([128, 256], 1, gl.float16, tile)
        )
        hopper.fence_async_shared()
        barrier()
        total = hopper.warpgroup_mma(
            left, right, gl.zeros([128, 256], gl.float32, sums), is_async=True
        )
        barrier()
        total = hopper.warpgroup_mma_wait(0, deps=[total])
        right.slice(96, 32).store(gl.zeros([32, 256], gl.float16, tile))
        rows = gl.arange(0, 128, gl.SliceLayout(1, sums))
        gl.store(out + gl.program_id(0) * 128 + rows, gl.sum(total, 1))


def cases():
    if RELEASE >= (3, 6):
        want, options = np.full((2048, 128), 128 * 256, np.float32), {"num_warps": 8}
        yield Case("gluon", overwrites, want, options=options, on_cpu=False, programs=2048)
    lhs, rhs = integers(128, 256, high=3), integers(256, 128, high=3)
    inputs = lhs.astype(np.float16), rhs.astype(np.float16), np.zeros(256, np.int32), 3
    for warps, programs in (8, 128), (4, 1):
        want, options = np.tile(3 * lhs @ rhs + 3, (programs, 1)), {"num_warps": warps}
        yield Case(f"{warps}-warps", kernel, want, inputs, {}, options, warps > 4, False, programs)
