"""Kernels that between them use every `tt` op that the release's front end can emit."""

import importlib.util

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

HOPPER, MI300 = GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)
RELEASE = ".".join(triton.__version__.split(".")[:2])


@triton.jit
def increment(X):
    at = X + tl.arange(0, 128)
    tl.store(at, tl.load(at) + 1)


def build(kernel=increment, target=HOPPER, **options):
    types = {"X": "*fp32", "H": "*fp16", "N": "*i32", "C": "*kfp32", "B": "*u8", "n": "i32"}
    source = ASTSource
    if getattr(kernel, "is_gluon", bool)():
        from triton.experimental.gluon._runtime import GluonASTSource as source
    return triton.compile(
        source(kernel, {name: types[name] for name in kernel.arg_names}), target, options
    )


@triton.jit
def elementwise(X, C, N, n):
    i = tl.program_id(0) * tl.num_programs(1) + tl.arange(0, 32)
    tl.assume(n > 0)
    x = tl.load(C + i, i < n, 1.0, cache_modifier=".cg") + tl.load(
        X + i, eviction_policy="evict_last"
    )
    x = tl.clamp(tl.div_rn(tl.sqrt_rn(x), x), 0.0, 2.0) + tl.exp(x.to(tl.float8e5).to(tl.float32))
    far = ((X + i).to(tl.int64) + 4).to(tl.pointer_type(tl.float32))
    tl.debug_barrier()
    tl.store(far, x, cache_modifier=".cs")
    tl.store(N + i, tl.umulhi(x.to(tl.int32, bitcast=True), i.to(tl.int64).to(tl.int32)))


@triton.jit
def shapes(X, N):
    i = tl.arange(0, 32)
    x = tl.load(X + i)
    a, b = tl.split(tl.trans(tl.reshape(tl.join(x, x + 1), [2, 32])))
    tl.store(X + i, tl.gather(a, 31 - i, 0) + tl.cumsum(b) + tl.sum(a[:, None] * b[None, :], 1))
    tl.store(X + 32 + tl.arange(0, 64), tl.cat(a, b, can_reorder=True))
    tl.store(N + i, tl.histogram(tl.load(N + i), 32))


@triton.jit(noinline=True)
def callee(N, n):
    if n < 0:
        return 0
    return tl.atomic_add(N, n)


@triton.jit
def control(N, n):
    while tl.atomic_cas(N, 0, 1) != 0:
        n += 1
    for i in tl.range(n, 0, -2, num_stages=2):
        if i % 3:
            n = callee(N, i)
    tl.device_print('"opaque.x"( #blocked\n^bb1: e', n)
    tl.device_assert(n > 0, "!tt.ptr<f32> // no comment")


@triton.jit
def matmul(H, X, n):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros([32, 32], tl.float32)
    for i in range(n):
        total = tl.dot(tl.load(H + i + at), tl.load(H + at), total)
    tl.store(X + at, total)


@triton.jit
def scaled(B, X):
    rows = tl.arange(0, 32)[:, None]
    a, scale = tl.load(B + rows * 32 + tl.arange(0, 32)[None, :]), tl.load(B + rows)
    tl.store(
        X + rows * 32 + tl.arange(0, 32)[None, :], tl.dot_scaled(a, scale, "e5m2", a, None, "e5m2")
    )


@triton.jit
def nvidia_only(X):
    x = tl.extra.cuda.libdevice.tanh(tl.load(X))
    tl.store(X, tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], tl.float32, True, 1))


@triton.jit
def block_pointer(X, n):
    block = tl.make_block_ptr(X, [n], [1], [0], [32], [0])
    tl.store(tl.advance(block, [32]), tl.load(block, boundary_check=[0], padding_option="nan"))


@triton.jit
def old_descriptor(H, n):
    descriptor = tl._experimental_make_tensor_descriptor(H, [n, 64], [64, 1], [32, 32])
    descriptor.store([32, 0], descriptor.load([0, 0]))


@triton.jit
def descriptor(H, n):
    descriptor = tl.make_tensor_descriptor(H, [n, 64], [64, 1], [32, 32])
    descriptor.store([32, 0], descriptor.load([0, 0]))
    descriptor.atomic_add([0, 32], descriptor.load([0, 0]))


@triton.jit
def rows_by_descriptor(H, n):
    descriptor = tl.make_tensor_descriptor(H, [n, 64], [64, 1], [1, 32])
    descriptor.scatter(descriptor.gather(tl.arange(0, 32), 0), tl.arange(0, 32), 32)


@triton.jit
def magnitude(x):
    if x < 0:
        return -x
    return x


@triton.jit
def mapped(X):
    x = tl.map_elementwise(magnitude, tl.load(X + tl.arange(0, 32)))
    tl.store(X, tl.sum(x) + tl.load(X + tl.arange(0, 1)).item())


@triton.jit
def newest(X, N):
    tl.extra.cuda.gdc_wait()
    tl.atomic_poll(N, 1)
    tl.atomic_store(X, tl.fdiv(tl.atomic_load(X), 3.0, approx=True))
    tl.extra.cuda.gdc_launch_dependents()


def gluon_kernels():
    if not importlib.util.find_spec("triton.experimental") or RELEASE == "3.4":
        return []
    from gluon_corpus import double

    return [double]


BOTH = [elementwise, shapes, control, matmul]
BOTH += [block_pointer] * (RELEASE < "3.9") + [mapped] * hasattr(tl, "map_elementwise")
NVIDIA = [nvidia_only, scaled, *gluon_kernels(), *[newest] * hasattr(tl, "atomic_poll")]
NVIDIA += [descriptor if hasattr(tl, "make_tensor_descriptor") else old_descriptor]
CASES = [(kernel, HOPPER) for kernel in BOTH + NVIDIA] + [(kernel, MI300) for kernel in BOTH]
CASES += [(rows_by_descriptor, GPUTarget("cuda", 100, 32))] * hasattr(tl, "make_tensor_descriptor")
