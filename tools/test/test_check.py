"""A GPU's results are imitated by replacing those in a trace."""

import functools
import json
import shutil
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import triton

from triton_graft_tools._check.culprit import explain
from triton_graft_tools._portable.trace import Trace, digest

RELEASE = tuple(map(int, triton.__version__.split(".")[:2]))


def as_tf32(x):
    return (x.view(np.uint32) & 0xFFFFE000).view(np.float32)


def as_bf16(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


def like_a_gpu(name, x, out):
    """Other orders of sums, fused products, tf32 always, and rubbish in undefined lanes."""
    if name == "total":
        return np.cumsum(x.reshape(64, 512)[:, ::-1], 1, np.float32)[:, -1]
    if name == "product":
        return as_tf32(x[:1024].reshape(32, 32)) @ as_tf32(x[:1024].reshape(32, 32))
    if name == "accumulate":
        return np.cumsum(x.reshape(2048, 16)[::-1], 0, np.float32)[-1]
    if name == "rotate":
        a, b, c, d = as_bf16(x).reshape(4, -1)
        assert (as_bf16(a * b) == as_bf16(c * d)).any()
        return as_bf16(a * b - as_bf16(c * d))
    if name == "unfilled":
        return np.where(np.arange(16) < 10, out, np.float32(1e30))
    return out[::-1]


def slightly_wrong(name, x, out):
    out = out.copy()
    out[3] += 0.25 if name in ("product", "rotate") else 0.01
    return out


def replace_result(trace, launch, change):
    """`change` is given the last buffer's floats."""
    out = launch["buffers"][-1]
    changed = change(trace.buffer(out["after"]).view(np.float32))
    data = np.ascontiguousarray(changed).ravel().view(np.uint8)
    out["after"] = digest(data)
    np.save(trace.path("buffers", out["after"]), data)
    trace.path("launches", launch["id"]).write_text(json.dumps(launch))


@pytest.fixture(scope="module")
def check_with(record, graft, tmp_path_factory):
    original, _ = record("numerics.py")

    def check(change):
        trace = Trace(shutil.copytree(original, tmp_path_factory.mktemp("changed") / "trace"))
        for launch in trace.records("launches"):
            x = trace.buffer(launch["buffers"][0]["before"]).view(np.float32)
            name = trace.read("kernels", launch["kernel"])["name"]
            replace_result(trace, launch, functools.partial(change, name, x))
        return graft("check", trace.folder, "--no-gpu", "-j2")

    return check


def test_only_a_kernels_own_rounding_is_forgiven(check_with):
    status, report = check_with(like_a_gpu)
    assert [each["configuration"]["PRECISION"] for each in report["findings"]] == ["'ieee'"]
    assert (status, report["right"], report["undefined_lanes"]) == (1, 5, 6)
    (unjudged,) = report["unjudged"]
    assert unjudged["kernel"] == "ticket" and "order of its atomics" in unjudged["reason"]


def test_one_wrong_element_is_found_and_located(check_with):
    findings = check_with(slightly_wrong)[1]["findings"]
    names = sorted(each["kernel"] for each in findings)
    assert names == ["accumulate", "product", "product", "rotate", "total", "unfilled"]
    for finding in findings:
        (difference,) = finding["differences"]
        assert (difference["argument"], difference["offset"], difference["count"]) == ("out", 3, 1)
        assert finding["file"].endswith("numerics.py")


@pytest.mark.parametrize(
    ("skips", "ptxas", "culprit"),
    [
        (["ttgpuir.coalesce", "ttgpuir.optimize_thread_locality"], False, 1),
        (["ttgpuir.schedule_loops", "ttgpuir.pipeline"], True, 1),
        (["ttgpuir.coalesce"], True, "ptxas"),
        (["ttgpuir.coalesce"], False, ""),
    ],
)
def test_a_pass_that_only_hides_a_fault_is_not_blamed(skips, ptxas, culprit):
    cures = [{"skip": name} for name in skips] + [{"ptxas_off": True}] * ptxas
    expected = skips[culprit] if isinstance(culprit, int) else culprit
    assert explain({"name": "kernel"}, cures)["culprit"] == expected


PIPELINED = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def blamed(x, n):
    total = tl.zeros((512,), tl.float32)
    for first in tl.range(0, n, 512, num_stages=3):
        total += tl.load(x + first + tl.arange(0, 512))
    tl.store(x + tl.arange(0, 512), total)

@triton.jit
def other(x, n):
    blamed(x, n)

for kernel in (blamed, other):
    source = triton.compiler.ASTSource(kernel, {"x": "*fp32", "n": "i32"})
    print("cp.async" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"])
"""


def test_the_printed_workaround_skips_the_pass_for_that_kernel_alone(tmp_path):
    workaround = explain({"name": "blamed"}, [{"skip": "ttgpuir.pipeline"}])["workaround"]
    (tmp_path / "program.py").write_text(workaround.partition("\n")[2] + PIPELINED)
    output = subprocess.check_output([sys.executable, tmp_path / "program.py"], text=True)
    assert output.split() == ["False", "True"]


NEGATION = """
    import numpy as np, triton, triton.language as tl, triton_graft_cpu

    @triton.jit
    def negate(x):
        i = tl.arange(0, 4)
        tl.store(x + i, -tl.load(x + i))

    negate[(1,)](np.arange(4, dtype=np.float32))
"""


@pytest.mark.only_if(RELEASE < (3, 8), reason="this Triton negates zero correctly")
def test_errata_shows_a_fault_that_the_cpu_shares(record, graft):
    (finding,) = graft("check", record(NEGATION)[0], "--no-gpu", "-j1")[1]["findings"]
    assert finding["culprit"] == "the front end"
    assert finding["differences"][0]["count"] == 1


def test_a_scaled_dot_is_forgiven_its_rounding_and_nothing_else(record, graft, tmp_path):
    original, _ = record("scaled.py")

    def findings(change):
        trace = Trace(shutil.copytree(original, tmp_path / change.__name__))
        for launch in trace.records("launches"):
            replace_result(trace, launch, change)
        report = graft("check", trace.folder, "--no-gpu", "-j2")[1]
        assert (report["launches"], report["unjudged"]) == (2, [])
        return len(report["findings"])

    def rounded(out):
        return np.nextafter(np.nextafter(out, np.float32(np.inf)), np.float32(np.inf))

    def one_wrong(out):
        return np.where(np.arange(len(out)) == 5, out + np.abs(out).mean() / 20, out)

    assert (findings(rounded), findings(one_wrong)) == (0, 2)
