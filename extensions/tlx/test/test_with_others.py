"""tlx beside the autotuner, the other extensions and the tools."""

import contextlib
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl
from attention import attention
from devices import compile_for_gpu, random
from kernels import in_buffer
from matmul import matmul
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft
import triton_graft_tlx as tlx
from triton_graft import compilations

OTHERS = {
    name: importlib.import_module(f"triton_graft_{name}")
    for name in ("compat", "errata", "intensity", "split", "tile")
}
intensity, tile = OTHERS["intensity"], OTHERS["tile"]
for module in OTHERS.values():
    module.extension.disable()


@contextlib.contextmanager
def switched_on(*names):
    triton_graft.enable(*names)
    # Wherever it can, not only where it would pay.
    OTHERS["split"].extension.configure(always=True)
    try:
        yield
    finally:
        OTHERS["split"].extension.configure(always=False)
        for name in names:
            OTHERS[name].extension.disable()


@triton.jit
def mixed(X, Y, Z, n, step, WARPS: tl.constexpr):
    """Has masks for split to drop, and a negation and a falling range for errata to cure."""
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    first = tl.load(X + at, at < n, 0.0)
    buffers = tlx.local_alloc((512,), tl.float32, 2)
    full = tlx.alloc_barriers(1)
    empty = tlx.alloc_barriers(1)
    tlx.async_load(X + at, buffers[1], at < n)
    tlx.async_load_commit_group()
    tlx.async_load_wait_group(0)
    tl.store(Z + at, first + tlx.local_load(buffers[1]), at < n)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            for start in range(0, n, 512):
                lanes = start + tl.arange(0, 512)
                tlx.barrier_wait(empty[0], start // 512 + 1)
                tlx.async_load(X + lanes, buffers[0], lanes < n)
                tlx.async_load_commit_group()
                tlx.async_load_wait_group(0)
                tlx.barrier_arrive(full[0])
        with tlx.async_task(num_warps=WARPS):
            total = tl.zeros((512,), tl.float32)
            for trip in range(tl.cdiv(n, 512)):
                tlx.barrier_wait(full[0], trip)
                total += -tlx.local_load(buffers[0])
                tlx.barrier_arrive(empty[0])
            for start in range(0, n, 512):
                lanes = start + tl.arange(0, 512)
                total += 3 * tl.load(X + lanes, lanes < n, 0.0)
            for _ in range(0, 2 * step, step):
                total += 1
            tl.store(Y + at, total, at < n)


def run_mixed(x, y, z, warps=8):
    return mixed[(3,)](x, y, z, 1296, 1, warps)


def check_mixed(device, launch=run_mixed):
    x = random(1296, dtype=np.float32)
    y, z = np.zeros_like(x), np.zeros_like(x)
    device.run(launch, x, y, z)
    total = 2 * np.pad(x, (0, 240)).reshape(3, 512).sum(0) + 2
    np.testing.assert_array_equal(y, np.tile(total, 3)[:1296])
    np.testing.assert_array_equal(z, 2 * x)


@pytest.mark.filterwarnings("error::triton_graft.GraftWarning")
@pytest.mark.parametrize("names", [[], *([name] for name in OTHERS), list(OTHERS)], ids="+".join)
def test_results_are_the_same(device, names):
    with switched_on(*names):
        check_mixed(device)


def stand_for_tlx(kernel):
    """The instructions that tlx's ops have become."""
    names = r"mbarrier|cp\.async|wgmma|fence|setmaxnreg|barrier\.cluster"
    return sorted(re.findall(rf"\b(?:{names})[\w.:]*", kernel.asm["ptx"]))


def test_split_still_splits_but_copies_nothing_of_tlx():
    arrays = [np.zeros(1296, np.float32)] * 3
    alone = compile_for_gpu(run_mixed, *arrays)
    with switched_on("split"):
        split = compile_for_gpu(run_mixed, *arrays)
    assert split.asm["ttgir"].count("scf.for") > alone.asm["ttgir"].count("scf.for")
    assert stand_for_tlx(split) == stand_for_tlx(alone)
    assert split.asm["ttgir"].count("ttg.async_copy_global_to_local") == 2


def run_matmul(*arrays):
    return matmul(*arrays, step="clustered", programs=2)


def run_attention(*arrays):
    return attention(*arrays, causal=True, programs=2)


@pytest.mark.filterwarnings("error::triton_graft.GraftWarning")
@pytest.mark.parametrize(
    "run, shapes",
    [(run_matmul, [(256, 128), (128, 272), (256, 272)]), (run_attention, [(1, 272, 128)] * 4)],
    ids=["matmul", "attention"],
)
def test_the_examples_with_all_others(device, run, shapes):
    instructions, results = [], []
    for names in [], OTHERS:
        arrays = [random(*shape, seed=seed) for seed, shape in enumerate(shapes)]
        with switched_on(*names):
            device.run(run, *arrays)
            instructions.append(stand_for_tlx(compile_for_gpu(run, *arrays)))
        results.append(arrays[-1])
    assert instructions[0] == instructions[1]
    np.testing.assert_array_equal(*results)


def test_tile_slices_what_tlx_loads_and_does_not_read_it_late(device):
    @triton.jit
    def kernel(X, Y):
        at = tl.arange(0, 256)
        buffer = tlx.local_alloc((256,), tl.float32, 1)[0]
        with tlx.async_tasks():
            with tlx.async_task("default"):
                pass
            with tlx.async_task(num_warps=2):
                x = tl.load(X + at)
                tlx.local_store(buffer, tile.roll(x, 1))
                rolled = tlx.local_load(buffer)
                tlx.local_store(buffer, tl.zeros_like(x))
                tlx.async_store(X, buffer, 1024)
                tlx.async_descriptor_store_wait(0)
                tl.store(Y + at, tile.concat([rolled[:128], x[128:]]))

    x, y = np.arange(256, dtype=np.float32), np.zeros(256, np.float32)
    expected = np.concatenate([np.roll(x, 1)[:128], x[128:]])
    with switched_on("tile"):
        device.run(lambda *arrays: kernel[(1,)](*arrays), x, y)
    np.testing.assert_array_equal([x, y], [0 * x, expected])


@pytest.mark.parametrize("fill", [0, -7])
def test_errata_keeps_the_fill_of_an_async_load(device, fill):
    @triton.jit
    def kernel(X, Y, n, FILL: tl.constexpr):
        at = tl.arange(0, 1024)
        buffer = tlx.local_alloc((1024,), tl.int16, 1)[0]
        tlx.async_load(X + at, buffer, at < n, FILL)
        tlx.async_load_commit_group()
        tlx.async_load_wait_group(0)
        tl.store(Y + at, tlx.local_load(buffer))

    x, y = random(992, dtype=np.int16), np.ones(1024, np.int16)
    with switched_on("errata"):
        device.run(lambda *arrays: kernel[(1,)](*arrays, 992, fill), x, y)
    np.testing.assert_array_equal(y, np.pad(x, (0, 32), constant_values=fill))


def test_errata_keeps_a_store_within_its_array(device):
    @triton.jit
    def kernel(X, Y):
        tlx.async_descriptor_store(Y, in_buffer(X, 16, 128), [0, 0])
        tlx.async_descriptor_store_wait(0)

    def launch(x, y):
        return kernel[(1,)](x, TensorDescriptor(y, [16, 99], [128, 1], [16, 128]))

    x, y = random(16, 128), np.full((16, 128), 7, np.float16)
    expected = y.copy()
    expected[:, :99] = x[:, :99]
    with switched_on("errata"):
        assert compile_for_gpu(launch, x, y).asm["ptx"].count("g_by_tma:") == 2
        device.run(launch, x, y)
    np.testing.assert_array_equal(y, expected)


def test_errata_cures_a_task(device):
    with switched_on("errata"):
        check_mixed(device, lambda *arrays: mixed[(3,)](*arrays, 1296, -3, 8))


@pytest.mark.parametrize("step", ["plain", "pipelined", "specialized", "deferred", "clustered"])
def test_intensity_counts_copies_and_dots(step):
    m, n, k = 256, 512, 320
    arrays = random(m, k), random(k, n), np.zeros((m, n), np.float16)
    with switched_on("intensity"), intensity.measure() as launches:
        matmul(*arrays, step=step, programs=2)
    (launch,) = launches
    assert (launch.dot_flops, launch.bytes_stored) == (2 * m * n * k, 2 * m * n)
    # Each tile of 128 by 256 reads its rows and columns, but a cluster shares the latter.
    columns = 128 if step == "clustered" else 256
    assert launch.bytes_loaded == 4 * (128 + columns) * k * 2
    # A deferred store is under a condition.
    assert launch.exact == (step not in ("deferred", "clustered"))


def test_intensity_counts_each_task_and_knows_ranks():
    @triton.jit
    def kernel(X):
        buffers = tlx.local_alloc((64,), tl.float32, 2)
        with tlx.async_tasks():
            with tlx.async_task("default", replicate=2):
                x = tl.load(X + tl.arange(0, 64), tl.arange(0, 64) < tlx.cluster_cta_rank())
                tlx.local_store(buffers[tlx.async_task_replica_id()], x * x)

    with switched_on("intensity"), intensity.measure() as launches:
        kernel[(4, 3)](np.zeros(64, np.float32), ctas_per_cga=(2, 3, 1))
    (launch,) = launches
    assert (launch.bytes_loaded, launch.flops) == (2 * 2 * sum(range(6)) * 4, 12 * 2 * 64)
    assert launch.exact


def test_intensity_counts_replicas_and_bulk_copies():
    @triton.jit
    def kernel(X, size):
        buffers = tlx.local_alloc((64,), tl.float32, 2)
        with tlx.async_tasks():
            with tlx.async_task("default"):
                pass
            with tlx.async_task(num_warps=1, replicate=2):
                me = tlx.async_task_replica_id()
                tlx.local_store(buffers[me], tl.zeros((64,), tl.float32))
                for row in range(me + 1):
                    tlx.async_store(X + (me + row) * 64, buffers[me], size)

    with switched_on("intensity"), intensity.measure() as launches:
        kernel[(1,)](np.zeros(192, np.float32), tl.constexpr(256))
        kernel[(1,)](np.zeros(192, np.float32), 256)
    assert [(each.bytes_stored, each.bound) for each in launches] == [(768, None), (0, "lower")]


@triton.jit
def ranks(Y, ROWS: tl.constexpr):
    buffer = tlx.local_alloc((ROWS, 256), tl.float32, 1)[0]
    row = tlx.local_slice(buffer, [0, 0], [8, 256])
    tlx.local_store(row, tl.full((8, 256), tlx.cluster_cta_rank(), tl.float32))
    tl.store(Y + tl.program_id(0), tl.max(tlx.local_load(row)))


def test_the_autotuner_skips_what_does_not_fit_and_passes_clusters(device):
    configs = [triton.Config({"ROWS": 256}), triton.Config({"ROWS": 8}, ctas_per_cga=(2, 1, 1))]
    tuner = triton.autotune(configs, key=[], do_bench=lambda run, **_: [run() or 1.0] * 3)(ranks)
    y = np.zeros(4, np.float32)
    if type(device).__name__ == "Cpu":
        tuner[(4,)](y)
    else:
        device.run(lambda y: tuner[(4,)](y), y)
    assert (y.tolist(), tuner.best_config.ctas_per_cga) == ([0, 1, 0, 1], (2, 1, 1))


@triton.jit
def ordinary(X, Y, n):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    total, previous = tl.zeros((64, 64), tl.float32), 0
    for start in range(0, n, 4096):
        total = tl.dot(tl.load(X + at + start), tl.load(X + at + previous), total)
        previous = start
    tl.store(Y + at, total)


@pytest.mark.parametrize(
    "run",
    [lambda x, y, _: ordinary[(1,)](x, y, 8192), lambda *x: matmul(*x, step="plain")],
    ids=["pointers", "descriptors"],
)
def test_other_kernels_compile_as_before(run):
    arrays = [np.zeros((256, 256), np.float16)] * 3
    with triton_graft.disabled("tlx"):
        stock = compile_for_gpu(run, *arrays)
    with_tlx = compile_for_gpu(run, *arrays)
    assert with_tlx.hash != stock.hash
    assert with_tlx.asm["ptx"] == stock.asm["ptx"]


PROGRAM = f"""
import sys
sys.path[:0] = {[str(Path(__file__).parent), str(Path(__file__).parents[1] / "examples")]}
import numpy as np
from test_with_others import *
"""


def graft(*arguments, status=0):
    command = [sys.executable, "-m", "triton_graft", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == status, process.stdout + process.stderr
    return json.loads(process.stdout) if "--json" in arguments else process.stdout


def record(folder, text, status=0):
    program, trace = folder / "program.py", folder / "trace"
    program.write_text(PROGRAM + text)
    report = graft("record", "--json", "-o", trace, "--", sys.executable, program, status=status)
    assert report["omitted"] == []
    return trace


def test_a_recording_replays_and_compiles(tmp_path):
    program = """
a, b = np.random.default_rng(0).standard_normal((2, 256, 256)).astype(np.float16)
run_matmul(a, b, np.zeros_like(a))
run_mixed(*np.ones((3, 1296), np.float32))
configs = [triton.Config({"ROWS": 8}, ctas_per_cga=(size, 1, 1)) for size in (2, 1)]
tuner = triton.autotune(configs, key=[], do_bench=lambda run, **_: [1.0] * 3)(ranks)
tuner[(4,)](np.zeros(4, np.float32))
"""
    trace = record(tmp_path, program)
    report = graft("check", "--json", trace, "--no-gpu", "-j1")
    assert (report["launches"], report["right"]) == (3, 3)
    rows = graft("compile", "--json", trace, "--target", "cuda:90", "-j1")["results"]
    clusters = {(row["kernel"], *row["configuration"].get("ctas_per_cga", ())) for row in rows}
    assert clusters == {("specialized", 2, 1, 1), ("mixed",), ("ranks", 2, 1, 1), ("ranks",)}


def test_a_recording_has_the_warps_that_were_asked_for():
    """A GPU's kernel also counts those of its tasks."""
    from triton_graft.launches import Launch

    kernel = compile_for_gpu(run_mixed, *[np.zeros(1296, np.float32)] * 3)
    launch = type("Pretended", (), {"kernel": kernel, "options": Launch.options})()
    assert (launch.options["num_warps"], kernel.metadata.num_warps) == (4, 12)


@triton.jit
def deadlock(X):
    tlx.barrier_wait(tlx.alloc_barriers(1)[0], 0)


def test_check_reports_a_deadlock_at_its_line(tmp_path):
    trace = record(tmp_path, "deadlock[(1,)](np.zeros(1))", status=1)
    (finding,) = graft("check", "--json", trace, "--no-gpu", "-j1", status=1)["findings"]
    lines = Path(__file__).read_text().split("\n")
    assert finding["kind"] == "deadlock"
    assert "tlx.barrier_wait(tlx.alloc_barriers" in lines[finding["line"] - 1]


def test_pipeline_shows_each_step(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(PROGRAM + "compile_for_gpu(run_mixed, *np.ones((3, 1296), np.float32))")
    steps = graft("pipeline", "--with", "errata,split", "--dump", tmp_path / "steps", program)
    assert re.findall(r"tlx:(tlx-[\w-]+)", steps) == [
        "tlx-prepare",
        "tlx-lower-for-gpu",
        "tlx-finish-for-gpu",
    ]
    (finished,) = tmp_path.glob("steps/*/*tlx-finish-for-gpu")
    assert "num_warps(8)" in finished.read_text()


def test_what_a_kernel_writes_is_known_on_a_gpu():
    kernel = compile_for_gpu(matmul, *(random(256, 256) for _ in range(3)))
    found = compilations.accesses(kernel)
    assert "C" in found.written and not found.written_elsewhere and not found.is_guess
