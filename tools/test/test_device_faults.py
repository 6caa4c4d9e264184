"""Launches that fault the GPU, hang it or end their process, on an imitation of one."""

import json
import os
import shutil
from pathlib import Path

import pytest

from triton_graft_tools._check import culprit
from triton_graft_tools._portable.trace import Trace


@pytest.fixture(scope="module")
def finished(record):
    return record("pipelined.py")[0]


@pytest.fixture(scope="module")
def cut_short(finished, tmp_path_factory):
    """As if recorded on the GPU, which gave no outputs after the fault."""
    trace = Trace(shutil.copytree(finished, tmp_path_factory.mktemp("cut") / "trace"))
    for launch in trace.records("launches"):
        kernel = trace.read("kernels", launch["kernel"])
        kernel["target"] = {"backend": "cuda", "arch": 90, "warp_size": 32}
        trace.path("kernels", kernel["id"]).write_text(json.dumps(kernel))
        for buffer in launch["buffers"] if kernel["name"] != "before" else ():
            buffer["after"] = None
        trace.path("launches", launch["id"]).write_text(json.dumps(launch))
    return trace.folder


@pytest.fixture
def imitate(monkeypatch):
    folder = Path(__file__).with_name("programs") / "imitation"
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    every_variant = culprit.variants

    def start(trouble, *tried):
        """To save time, the search tries only the variants that hold these words, in this order."""

        def variants(*arguments):
            return [x for words in tried for x in every_variant(*arguments) if words in str(x)]

        monkeypatch.setenv("IMITATED_TROUBLE", trouble)
        monkeypatch.setattr(culprit, "variants", variants)

    return start


def test_a_fault_has_a_culprit_and_spoils_no_other_launch(cut_short, graft, imitate):
    # The first of these trials faults too.
    imitate("fault", "num_warps': 2", "ttgpuir.pipeline", "ttir.combine")
    status, report = graft("check", cut_short, "-j1")
    (finding,) = report["findings"]
    assert (status, report["right"], report["unjudged"]) == (1, 2, [])
    assert (finding["kind"], finding["kernel"]) == ("fault", "looping")
    assert "misaligned address" in finding["message"]
    assert finding["culprit"] == "ttgpuir.pipeline"
    assert finding["cures"] == ["skip the pass ttgpuir.pipeline"]


@pytest.mark.parametrize("trouble", ["crash", "hang"])
def test_a_dead_worker_is_a_finding_with_a_cure(finished, graft, imitate, trouble):
    imitate(trouble, "ttgpuir.pipeline")
    status, report = graft("check", finished, "-j1", "--kernel", "looping")
    (finding,) = report["findings"]
    assert (status, finding["kind"], report["right"]) == (1, trouble, 0)
    assert finding["cures"] == ["skip the pass ttgpuir.pipeline"]


def test_a_full_gpu_is_neither_a_finding_nor_an_all_clear(finished, graft, imitate):
    imitate("memory")
    status, report = graft("check", finished, "-j1", "--kernel", "looping")
    assert (status, report["findings"], report["right"]) == (3, [], 0)
    assert "out of memory" in report["unjudged"][0]["reason"]


def test_without_a_gpu_a_fault_is_no_all_clear(cut_short, graft):
    status, report = graft("check", cut_short, "--no-gpu", "-j1")
    assert (status, report["right"], len(report["unjudged"])) == (3, 1, 2)


@pytest.mark.parametrize("trouble", ["fault", "wrong"])
def test_what_only_the_gpu_shows_reduces(cut_short, graft, imitate, tmp_path, trouble):
    imitate(trouble, "ttgpuir.pipeline")
    options = "--kernel", "looping", "-o", tmp_path / "small.py", "-j1", "--time-limit", "1"
    status, report = graft("reduce", cut_short, *options)
    assert (status, report["findings"][0]["kind"], report["culprit"]) == (
        1,
        trouble,
        "ttgpuir.pipeline",
    )
    assert "scf.for" in report["ir"] and "DeviceMemory" in (tmp_path / "small.py").read_text()
