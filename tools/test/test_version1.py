"""A trace that Graft 0.1.0 wrote must open whole in every later release. Never record it again."""

import importlib.util
import sys
from pathlib import Path

import numpy as np

from triton_graft_tools._portable.trace import KINDS, Trace

FROZEN = Path(__file__).with_name("frozen") / "version1"
OMITTED = [{"kernel": "fill", "reason": "it has more than 2 distinct launches"}]
#: Triton 3.3 has no such descriptors, which costs that kernel and no other.
LACKING = [] if importlib.util.find_spec("triton.tools.tensor_descriptor") else ["described"]


def test_it_opens_whole():
    trace = Trace(FROZEN)
    assert [len(trace.names(kind)) for kind in KINDS] == [3, 8, 3, 4, 1]
    names = {each["id"]: each["name"] for each in trace.records("kernels")}
    assert all("@triton.jit" in trace.source(name) for name in trace.names("sources"))
    launches = {names[each["kernel"]]: each for each in trace.records("launches")}
    arguments, (buffer,) = launches["views"]["arguments"], launches["views"]["buffers"]
    x, (out, addend) = arguments["x"], arguments["pair"]["items"]
    assert (x["offset"], x["strides"], out["offset"], out["buffer"]) == (4, [2], 80, x["buffer"])
    assert (addend, arguments["limit"]) == ({"value": 7}, {"float": "inf"})
    before, after = (trace.buffer(buffer[when]).view(np.float32) for when in ("before", "after"))
    assert before.tolist() == list(range(32))
    assert after.tolist() == [*range(20), *range(8, 24, 2), *range(28, 32)]
    assert launches["described"]["arguments"]["blocks"]["fields"]["block_shape"] == [2, 16]


def test_it_compiles(graft):
    status, report = graft("compile", FROZEN, "--target", "cuda:90", "-j1")
    assert [each["kernel"] for each in report["findings"]] == LACKING
    assert (status, len(report["results"]), report["omitted"]) == (len(LACKING), 3, OMITTED)


def test_it_merges_and_checks(graft, tmp_path):
    assert graft("record", "-o", tmp_path / "merged", "--merge", FROZEN)[0] == 0
    for path in FROZEN.rglob("*.*"):
        assert (tmp_path / "merged" / path.relative_to(FROZEN)).read_bytes() == path.read_bytes()
    status, report = graft("check", FROZEN, tmp_path / "merged", "--no-gpu", "-j1")
    assert [each["kernel"] for each in report["unjudged"]] == LACKING
    assert (report["right"], report["omitted"]) == (4 - len(LACKING), OMITTED)
    assert status == (3 if LACKING else 0)


def test_it_compares(graft):
    sides = "--old", sys.executable, "--new", sys.executable
    status, report = graft("compare", FROZEN, *sides, "--target", "cuda:90", "-j1")
    assert (status, report["compared"], report["not_run"]) == (0, 3 - len(LACKING), LACKING)
