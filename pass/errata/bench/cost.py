"""Times what each cure costs on a GPU, against stock Triton in the same run.

The kernels are large versions of the reproducers. Stock may be computing something wrong, but it
does the same amount of work. Errata that stock cannot compile have nothing to compare with.
"""

import functools
import statistics
import timeit

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft
import triton_graft_errata  # noqa: F401

N = 2**26


@triton.jit
def elementwise(out, src, n, shift, ID: tl.constexpr):
    i = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    if ID == "fp8-nan-minmax":
        x = tl.clamp(tl.load(src + i).to(tl.float32), -448.0, 448.0, tl.PropagateNan.ALL)
    elif ID == "signed-division //":
        x = tl.load(src + (i + shift) // 8)
    elif ID == "signed-division %":
        x = tl.load(src + (i + shift) % n)
    elif ID == "load-other-constancy":
        x = tl.load(src + i // 8, i < n, i) * 3
    elif ID == "load-negative-fill":
        x = tl.load(src + i, i < n, -128)
    elif ID == "negate-zero":
        x = -tl.load(src + i)
    elif ID == "negative-zero-literal":
        x = tl.load(src + i, i < n, -0.0)
    elif ID == "packed-asm-broadcast":
        row = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
        x = tl.broadcast_to(tl.load(src + row), [128, 16])
        x = tl.inline_asm_elementwise("prmt.b32 $0, $1, 0, 0x0123;", "=r,r", [x], tl.int8, True, 4)
        i = row * 16 + tl.arange(0, 16)[None, :]
    else:
        x = tl.load(src + i)
    tl.store(out + i, x.to(out.dtype.element_ty))


@triton.jit
def looped(out, src, n, step, ID: tl.constexpr):
    lane = tl.arange(0, 512)
    src += tl.program_id(0) * 32768
    out += tl.program_id(0) * 32768
    if ID == "negative-step":
        for first in range(0, n, step):
            tl.store(out + first + lane, tl.load(src + first + lane))
    elif ID == "pipeline-load-past-store":
        for first in tl.range(0, n - 512, 512, num_stages=3):
            tl.store(out + first + 512 + lane, tl.load(out + first + lane) + 1)
    elif ID == "flatten-empty-inner":
        for row in tl.range(0, n, 4096, flatten=True):
            total = tl.zeros([512], tl.float32)
            for first in range(0, step * 8, 512):
                total += tl.load(src + row + first + lane)
            tl.store(out + row + lane, total)
    elif ID == "loop-reduction":
        peak = tl.zeros([32], tl.float32)
        tile = src + tl.arange(0, 32)[:, None] * 1024 + tl.arange(0, 128)[None, :]
        for first in range(0, step * 2, 128):
            peak = tl.maximum(peak, tl.sum(tl.load(tile + first), 1))
        tl.store(out + tl.arange(0, 32), peak)
    elif ID == "cluster-histogram":
        tl.store(out + tl.arange(0, 32), tl.histogram(tl.load(src + tl.arange(0, 4096)), 32))
    elif ID == "sum-to-dot":
        cell = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
        a, b = tl.load(src + cell), tl.load(src + 1024 + cell)
        tl.store(out + cell, tl.sum(a[:, :, None] * b[None, :, :], 2))
    else:
        d = tl.arange(0, 128)
        product, sums = tl.zeros([128, 128], tl.float32), tl.zeros([128], tl.float32)
        for first in range(0, n // 32, 64):
            cell = (first + tl.arange(0, 64))[:, None] * 128 + d[None, :]
            a, b = tl.load(src + cell), tl.load(src + 131072 + cell)
            sums += tl.sum(a.to(tl.float32), 0)
            product = tl.dot(a.T, b, product)
        tl.store(out + d[:, None] * 128 + d[None, :], product + sums[None, :])


@triton.jit
def matmul(C, A, B, n, FLAT: tl.constexpr = True):
    """Persistent, so its loads could overtake its stores if `C` were `A` or `B`."""
    d, inner = tl.arange(0, 128), tl.arange(0, 64)
    for tile in tl.range(tl.program_id(0), (n // 128) * (n // 128), 132, flatten=FLAT):
        rows, columns = tile // (n // 128) * 128 + d[:, None], tile % (n // 128) * 128 + d[None, :]
        total = tl.zeros([128, 128], tl.float32)
        for first in range(0, n, 64):
            a = tl.load(A + rows * n + first + inner[None, :])
            b = tl.load(B + (first + inner[:, None]) * n + columns)
            total = tl.dot(a.to(b.dtype), b, total)
        tl.store(C + rows * n + columns, total.to(tl.float16))


@triton.jit
def tiled_matmul(C, A, B, m, n, k, first_row):
    """Takes descriptors, or pointers from which it makes them."""
    if not isinstance(A, tl.tensor_descriptor):
        A = tl.make_tensor_descriptor(A, [m, k], [k, 1], [128, 64])
        B = tl.make_tensor_descriptor(B, [n, k], [k, 1], [256, 64])
        C = tl.make_tensor_descriptor(C, [m, n], [4096, 1], [128, 256])
    across = tl.cdiv(n, 256)
    for tile in tl.range(tl.program_id(0), tl.cdiv(m, 128) * across, 132, flatten=True):
        row, column = first_row + tile // across * 128, tile % across * 256
        total = tl.zeros([128, 256], tl.float32)
        for first in range(0, k, 64):
            total = tl.dot(A.load([row, first]), B.load([column, first]).T, total)
        C.store([row, column], total.to(tl.float16))


@triton.jit
def tiled_copy(target, source):
    start = [tl.program_id(0) * 32, tl.program_id(1) * 128]
    target.store(start, source.load(start))


@triton.jit
def attend(out, src, n):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    query = tl.load(src + tl.program_id(0) * 4096 + cells)
    query = tl.dot(query, query).to(tl.float16)
    total = tl.zeros([64, 64], tl.float32)
    for block in range(n):
        key = tl.load(src + block * 4096 + cells)
        total = tl.dot(tl.exp(tl.dot(query, key.T)).to(tl.float16), key, total)
    tl.store(out + tl.program_id(0) * 4096 + cells, total)


def descriptor_launches():
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    launch = functools.partial(tiled_matmul[(132,)], num_warps=8, num_stages=3)
    for n, k in (4096, 4096), (4096, 512), (4093, 4096), (4093, 512):
        c, a, b = (torch.randn(4096, size, device="cuda").half() for size in (4096, k, k))
        blocks = (c[:, :n], [128, 256]), (a, [128, 64]), (b[:n], [256, 64])
        on_host = [TensorDescriptor.from_tensor(*each) for each in blocks]
        for where, arrays in ("host", on_host), ("device", (c, a, b)):
            yield f"{where} matmul {n} {k}", functools.partial(launch, *arrays, 4096, n, k, 0)
    arrays = (TensorDescriptor.from_tensor(it, [32, 128]) for it in (c, c.clone()))
    yield "host copy", functools.partial(tiled_copy[128, 32], *arrays)
    yield "invariant-operand", functools.partial(attend[(2048,)], c.clone(), c / 64, 32)


def launches():
    def arrays(to, source):
        return (torch.zeros(N + 2**20, device="cuda").to(each) for each in (to, source))

    f16, f32, bf16, i8, i32 = torch.half, torch.float, torch.bfloat16, torch.int8, torch.int32
    for id, *types in [
        ("fp8-nan-minmax", torch.float8_e4m3fn, bf16),
        ("fp8e5-to-bf16", bf16, torch.float8_e5m2),
        ("signed-division //", f16, f16),
        ("signed-division %", f16, f16),
        ("load-other-constancy", i32, i32),
        ("load-negative-fill", i8, i8),
        ("negate-zero", f16, f16),
        ("negative-zero-literal", f16, f16),
        ("packed-asm-broadcast", i8, i8),
    ]:
        yield id, functools.partial(elementwise[(N // 2048,)], *arrays(*types), N, 32, id)
    for id, *types in [
        ("negative-step", f32, f32),
        ("pipeline-load-past-store", f32, f32),
        ("flatten-empty-inner", f32, f32),
        ("loop-reduction", f32, f32),
        ("cluster-histogram", i32, i32),
        ("sum-to-dot", f32, f32),
        ("pipeline-shared-operand", f32, f16),
    ]:
        ctas = 2 if id.startswith("cluster") else 1
        launch = looped[(N // 32768,)]
        yield id, functools.partial(launch, *arrays(*types), 32768, 512, id, num_ctas=ctas)


def milliseconds(launch):
    return triton.testing.do_bench(launch, warmup=5, rep=20, return_mode="median")


def host_milliseconds(launch):
    launch()
    return min(timeit.repeat(launch, torch.cuda.synchronize, number=200, repeat=20)) * 1000 / 200


def report(name, launch, measure=milliseconds):
    found = list(triton_graft.kernel_data(launch(), "errata"))
    ratios = []
    for _ in range(3):
        with triton_graft.disabled("errata"):
            stock = measure(launch)
        ratios.append(measure(launch) / stock)
    print(f"{name:26} {statistics.median(ratios):5.2f}x stock's {stock:.4f} ms; found {found}")


def main():
    for id, launch in (*descriptor_launches(), *launches()):
        report(id, launch)
    arrays = [torch.randn(4096, 4096, device="cuda", dtype=torch.half) for _ in range(3)]
    report("arguments apart", lambda: matmul[(132,)](*arrays, 4096))
    narrow = arrays[1].to(torch.int8)
    report("register-operand", lambda: matmul[(132,)](arrays[0], narrow, arrays[2], 4096, False))
    report("their launch on the host", lambda: matmul[(1,)](*arrays, 0), host_milliseconds)


if __name__ == "__main__":
    main()
