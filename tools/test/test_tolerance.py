"""Noise that gives NaN, or that could excuse anything, makes no result right."""

import json
import math

import numpy as np
import pytest

from triton_graft_tools._portable.trace import Trace, digest

CASES = [
    ("deviation", 0, "right"),
    ("deviation", 0.0001, "right"),
    ("deviation", 12345, "wrong"),
    ("deviation", 0.0005, "unjudged"),
    ("deviation", math.nan, "unjudged"),
    ("negative", math.nan, "right"),
    ("negative", 12345, "wrong"),
    ("negative", 0.0005, "unjudged"),
    ("reciprocal", 1.00001e7, "right"),
    ("reciprocal", -12345, "unjudged"),
    ("reciprocal", 1e30, "wrong"),
    ("overflow", 65504, "right"),
    ("overflow", math.inf, "unjudged"),
    ("overflow", 3, "wrong"),
    ("choice", 2, "right"),
    ("choice", 500, "unjudged"),
    ("choice", 1e6, "wrong"),
    ("index", 2, "right"),
    ("index", 999, "unjudged"),
    ("unfilled", 200, "right"),
    ("unfilled", 200.00002, "right"),
    ("unfilled", 12345, "unjudged"),
]


@pytest.fixture(scope="module")
def verdicts(record, graft):
    """Each case is a launch of its own, whose outputs are replaced."""
    trace = Trace(record("conditioning.py")[0])
    launches = {}
    for launch in trace.records("launches"):
        launches[trace.read("kernels", launch["kernel"])["constants"][0][1].strip("'")] = launch
        trace.path("launches", launch["id"]).unlink()
    for case in CASES:
        launch = launches[case[0]]
        data = np.full(2, case[1], np.int32 if case[0] == "index" else np.float32).view(np.uint8)
        np.save(trace.path("buffers", digest(data)), data)
        launch["buffers"][1]["after"] = digest(data)
        trace.path("launches", digest(repr(case))).write_text(json.dumps(launch))
    report = graft("check", trace.folder, "--no-gpu", "-j1")[1]
    found = {each["launch"]: "unjudged" for each in report["unjudged"]}
    assert not any("failed" in each["reason"] for each in report["unjudged"])
    found |= {x: each["kind"] for each in report["findings"] for x in each["launches"]}
    assert report["right"] == len(CASES) - len(found)
    return found


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_verdict(verdicts, case):
    assert verdicts.get(digest(repr(case)), "right") == case[2]
