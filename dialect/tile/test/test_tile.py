"""Compares the tile functions with NumPy, on the GPU if one is asked for and else on the CPU."""

import importlib.util
import random

import numpy as np
import pytest
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft
import triton_graft_cpu
import triton_graft_tile  # noqa: F401

SHAPE = (4, 8, 16)
HEADER = """
import triton
import triton.language as tl
import triton_graft_tile as tile

@triton.jit
def save(Out, y):
    tl.store(Out + tl.arange(0, y.numel), tl.reshape(y, [y.numel]))

@triton.jit(do_not_specialize=["k"])
def kernel(X, Out, k):
    a, b, c = tl.arange(0, 4), tl.arange(0, 8), tl.arange(0, 16)
    at = X + a[:, None, None] * 128 + b[None, :, None] * 16 + c[None, None, :]
    x = tl.load(at)
"""
FIRST_LINE = HEADER.count("\n") + 1


class NumPyTile:
    @staticmethod
    def slice(x, start, size, axis=0):
        start = np.clip(start, 0, x.shape[axis] - size)
        return x.take(range(start, start + size), axis)

    @staticmethod
    def update(x, part, start, axis=0):
        start, x = np.clip(start, 0, x.shape[axis] - part.shape[axis]), x.copy()
        np.moveaxis(x, axis, 0)[start : start + part.shape[axis]] = np.moveaxis(part, axis, 0)
        return x

    @staticmethod
    def pad(x, before, after, axis=0, value=0):
        widths = [(0, 0)] * x.ndim
        widths[axis] = before, after
        return np.pad(x, widths, constant_values=value)

    concat = staticmethod(np.concatenate)
    roll = staticmethod(np.roll)


def define(folder, *lines):
    path = folder / "generated.py"
    path.write_text(HEADER + "".join(f"    {line}\n" for line in lines))
    spec = importlib.util.spec_from_file_location("generated", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.kernel


def launch_on_cpu(kernel, x, out, k):
    with triton_graft_cpu.active():
        kernel[(1,)](x, out, k)
    return out


def launch_on_gpu(kernel, x, out, k):
    import torch

    out = torch.from_numpy(out).cuda()
    with triton_graft.disabled("cpu"):
        kernel[(1,)](torch.from_numpy(x).cuda(), out, k)
    return out.cpu().numpy()


@pytest.fixture(params=[launch_on_cpu, pytest.param(launch_on_gpu, marks=pytest.mark.gpu)])
def launch(request):
    return request.param


def check(launch, folder, expressions, dtype=np.float32, ks=(3,)):
    x = np.random.default_rng(0).integers(0, 2 if dtype is bool else 100, SHAPE).astype(dtype)

    def expected(k):
        return [np.asarray(eval(each, {"x": x, "k": k, "tile": NumPyTile})) for each in expressions]

    lines, offset = [], 0
    for expression, value in zip(expressions, expected(0)):
        lines.append(f"{'save' if value.ndim else 'tl.store'}(Out + {offset}, {expression})")
        if value.ndim:
            lines.append(f"tl.static_assert(({expression}).shape[-1] == {value.shape[-1]})")
        offset += value.size
    kernel = define(folder, *lines)
    for k in ks:
        actual = launch(kernel, x, np.zeros(offset, dtype), k)
        np.testing.assert_array_equal(
            actual, np.concatenate([each.ravel() for each in expected(k)])
        )
    return kernel


def random_index(rng, extent):
    if rng.random() < 0.25:
        return str(rng.randrange(-extent, extent))
    while True:
        bounds = [rng.choice([None, rng.randint(-extent, extent)]) for _ in range(2)]
        bounds.append(rng.choice([None, 1, 2, 3, 4, -1, -2]))
        if len(range(extent)[slice(*bounds)]) in (1, 2, 4, 8, 16):
            return ":".join("" if bound is None else str(bound) for bound in bounds)


@pytest.mark.parametrize("seed", range(12))
def test_random_indices(launch, tmp_path, seed):
    rng = random.Random(seed)
    # One slice narrows the load, and several cut up what it loaded.
    expressions = [
        rng.choice(["x", "(x + x * 2)"])
        + f"[{', '.join(random_index(rng, n) for n in SHAPE[: rng.randint(1, 3)])}]"
        for _ in range(1 if seed % 2 else 5)
    ]
    check(launch, tmp_path, expressions, [np.float32, np.int8, np.float16, np.int64][seed // 2 % 4])


FUNCTIONS = [
    "tile.slice(x, k, 4, 2)",
    "tile.slice(x, 1, 2)",
    "tile.update(x, x[:, 2:4], k, 1)",
    "tile.update(x, x[:, :, :4], 7, -1)",
    "tile.concat([x[:, 4:], x[:, :4]], 1)",
    "tile.concat([x[:1], x[2:], x[1:2]])",
    "tile.concat((x, x), 2)[:, :, 8:24]",
    "tile.pad(x[0], 5, 3, 0, 1)",
    "tile.roll(x, k, 2)",
    "tile.roll(x[0, 0], -3)",
    "x[1, None, ::-1][:, 1::2, 3]",
    "x[-1, -2, -3]",
    "x[..., 5]",
]


@pytest.mark.parametrize("dtype", [np.float32, bool])
def test_functions(launch, tmp_path, dtype):
    check(launch, tmp_path, FUNCTIONS, dtype, ks=(-40, 0, 3, 6, 12, 1000))


@pytest.mark.parametrize("target", [GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)])
def test_compiles_for_gpus(tmp_path, target):
    lines = [f"save(Out + {1024 * i}, {each})" for i, each in enumerate(FUNCTIONS[1:11:2])]
    kernel = define(tmp_path, *lines, "tl.store(Out, x[1, 2, 3])")
    compiled = triton.compile(ASTSource(kernel, {"X": "*fp16", "Out": "*fp16", "k": "i32"}), target)
    assert "tt.gather" in compiled.asm["ttir"]


def test_a_narrowed_load_stays_ahead_of_a_store(tmp_path):
    kernel = define(tmp_path, "tl.store(at, x * 0)", "save(Out, x[1])")
    x = np.arange(512, dtype=np.float32)
    np.testing.assert_array_equal(launch_on_cpu(kernel, x, x[:128].copy(), 0), np.arange(128, 256))


def test_pointers_are_sliced_and_stored_through(tmp_path):
    kernel = define(tmp_path, "tl.store(tile.roll(at, k)[0], tile.concat([x[3, 4:], x[3, :4]]))")
    x = np.arange(512, dtype=np.float32).reshape(SHAPE)
    expected = np.roll(x[3], 4, 0)
    launch_on_cpu(kernel, x, x, 2)
    np.testing.assert_array_equal(x[2], expected)


@pytest.mark.parametrize(
    "expression, message",
    [
        ("x[:3]", "3 elements along axis 0; Triton needs a power of two"),
        ("x[4]", "index 4 is out of range"),
        ("x[k:]", "known at compile time"),
        ("x[0, 0, 0, 0]", "too many indices"),
        ("tile.slice(x, 3, 2)", "do not fit"),
        ("tile.concat([x, x[:2]])", "6 elements"),
        ("tile.roll(x, 1, 3)", "axis 3 is out of range"),
        ("tile.roll(k, 1)", "expected a block"),
    ],
)
def test_mistakes_are_explained(tmp_path, expression, message):
    with pytest.raises(triton.CompilationError) as caught:
        launch_on_cpu(define(tmp_path, f"y = {expression}"), np.zeros(512), np.zeros(512), 0)
    assert message in f"{caught.value} {caught.value.__cause__}"
    assert expression in str(caught.value)


def test_a_verifier_points_at_the_line(tmp_path):
    kernel = define(tmp_path, "save(Out, tile.concat([x, x[:, :4]]))")
    with pytest.raises(triton_graft.CompileError, match="differ only along axis 0") as caught:
        launch_on_cpu(kernel, np.zeros(512), np.zeros(1024), 0)
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "generated.py"), FIRST_LINE)


def test_other_kernels_are_unchanged_and_off_means_off(tmp_path):
    def build(line):
        source = ASTSource(define(tmp_path, line), {"X": "*fp32", "Out": "*fp32", "k": "i32"})
        return triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]

    ours = build("save(Out, x[:, None])")
    with triton_graft.disabled("tile"):
        assert build("save(Out, x[:, None])") == ours
        with pytest.raises(triton.CompilationError):
            build("save(Out, tile.roll(x, 1))")
