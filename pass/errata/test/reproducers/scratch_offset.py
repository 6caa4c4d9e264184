import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, first):
    if tl.program_id(0) == first:
        tile = tl.make_tensor_descriptor(src, [32], [1], [32]).load([0])
        tl.store(out + tl.arange(0, 32), tile)


def cases():
    x, first = integers(32), 2**24
    if RELEASE >= (3, 4):
        options = {"num_warps": 1}
        yield Case("far", kernel, x, (x, first), options=options, programs=first + 1, on_cpu=False)
