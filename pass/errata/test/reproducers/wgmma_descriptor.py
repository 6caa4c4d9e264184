import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, xs, ys, W: tl.constexpr):
    i, j = tl.arange(0, 64), tl.arange(0, W)
    tall = i[:, None] * W + j[None, :]
    mix = tl.load(xs + i[:, None] * 64 + i[None, :])
    gram = tl.zeros([64, 64], tl.float32)
    for step in range(4):
        y = tl.load(ys + step * 64 * W + tall)
        z = tl.load(xs + step * 64 * W + tall)
        gram += tl.dot(y, tl.trans(z))
        tl.store(out + step * 64 * W + tall, tl.dot(mix, y))
    gram = tl.dot(gram.to(tl.float16), mix).to(tl.float16)
    for step in range(4):
        y = tl.load(ys + step * 64 * W + tall)
        tl.store(out + (step + 4) * 64 * W + tall, tl.dot(gram, y))


def cases():
    for width in 16, 32:
        xs, ys = integers(2, 8192, low=-1, high=2)
        mix = xs[:4096].reshape(64, 64)
        y, z = (each[: 256 * width].reshape(4, 64, width) for each in (ys, xs))
        gram = (y @ z.transpose(0, 2, 1)).sum(0) @ mix
        want = np.concatenate([mix @ y, gram @ y]).ravel() + 0.0
        inputs = xs.astype(np.float16), ys.astype(np.float16)
        yield Case(f"{width}-wide", kernel, want, inputs, {"W": width}, {"num_stages": 1})
