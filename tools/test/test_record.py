import json
import shutil

import numpy as np
import pytest

from triton_graft_tools._portable.trace import Trace

COUNTING = """
    import os, numpy as np, triton, triton.language as tl, triton_graft_cpu

    @triton.jit
    def fill(x, n):
        tl.store(x + tl.arange(0, 16), n)

    for n in (2, 3, 4):
        fill[(1,)](np.zeros(16, np.int32), n)
        fill[(2,)](np.zeros(1 << 20, np.int32), n)
    fill[(3,)](np.zeros(16, np.int32), 5)
    os.kill(os.getpid(), 9)
"""


def kernels_named(trace, name):
    return [each for each in trace.records("kernels") if each["name"] == name]


def test_a_loop_is_kept_once_with_its_strides_and_aliasing(assorted):
    trace = Trace(assorted)
    (kernel,) = kernels_named(trace, "strided")
    (launch,) = [each for each in trace.records("launches") if each["kernel"] == kernel["id"]]
    x, out = launch["arguments"]["x"], launch["arguments"]["pair"]["items"][0]
    assert (x["buffer"], x["offset"], x["strides"]) == (0, 4, [2])
    assert (out["buffer"], out["offset"]) == (0, 256)
    assert [0] not in [path for path, _ in kernel["attributes"]]
    after = trace.buffer(launch["buffers"][0]["after"]).view(np.int32)
    assert after[64:80].tolist() == [3 * x + 5 + 7 for x in range(1, 32, 2)]


def test_a_subprocess_gives_every_configuration_with_its_heuristics(assorted):
    found = {
        (*(text for _, text in each["constants"]), each["options"]["num_warps"])
        for each in kernels_named(Trace(assorted), "tuned")
    }
    assert found == {("32", "True", 1), ("32", "True", 2), ("64", "False", 2)}


def test_a_moved_trace_replays_without_the_program(assorted, graft, tmp_path):
    assert graft("record", "-o", tmp_path / "merged", "--merge", assorted, assorted)[0] == 0
    status, report = graft("check", tmp_path / "merged", "--no-gpu", "-j1")
    assert (status, report["launches"], report["right"]) == (0, 3, 3)


def test_limits_are_reported_and_a_killed_program_leaves_the_rest(record):
    trace, report = record(COUNTING, "--budget", "1M", "--per-kernel", "6")
    assert (report["exit_status"], report["launches"]) == (-9, 3)
    assert {each["reason"] for each in report["omitted"]} == {
        "a launch is larger than the size budget",
        "it has more than 6 distinct launches",
    }
    assert len(list(Trace(trace).records("launches"))) == 3


FILLING_DISK = """
    import pathlib, numpy as np, triton, triton.language as tl, triton_graft_cpu

    @triton.jit
    def fill(x, n):
        tl.store(x + tl.arange(0, 16), n)

    fill[(1,)](np.zeros(16, np.int32), 2)
    writes_left, open_path = {writes}, pathlib.Path.open

    def open_on_a_small_disk(path, mode="r", *rest, **options):
        global writes_left
        if "w" in mode and path.parent.parent.name == "trace":
            writes_left -= 1
            path = path if writes_left >= 0 else pathlib.Path("/dev/full")
        return open_path(path, mode, *rest, **options)

    pathlib.Path.open = open_on_a_small_disk
    fill[(1,)](x := np.ones(16, np.int32), 3)
    assert (x == 3).all()
"""


@pytest.mark.parametrize("writes", [0, 2, 3])
def test_a_full_disk_leaves_what_was_complete(record, graft, writes):
    trace, report = record(FILLING_DISK.format(writes=writes))
    assert report["exit_status"] == 0
    assert [each["reason"] for each in report["omitted"]] == [
        "the trace cannot be written: No space left on device"
    ]
    status, report = graft("check", trace, "--no-gpu", "-j1")
    assert (status, report["right"]) == (0, 1)


@pytest.mark.parametrize("kind", ["sources", "kernels", "launches", "buffers"])
def test_damage_is_named(assorted, graft, tmp_path, capsys, kind):
    trace = shutil.copytree(assorted, tmp_path / "trace")
    for path in (trace / kind).iterdir():
        path.write_bytes(path.read_bytes()[:-3] + b"???")
    assert graft("check", trace, "--no-gpu", "-j1")[0] == 2
    assert f"{trace / kind}" in capsys.readouterr().err


def test_a_newer_trace_and_a_strange_folder_are_refused(graft, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert graft("record", "-o", tmp_path, "--", "true")[0] == 2
    assert "neither empty nor a trace" in capsys.readouterr().err
    (tmp_path / "trace.json").write_text(json.dumps({"format": "graft-trace", "version": 2}))
    assert graft("check", tmp_path)[0] == 2
    assert "upgrade" in capsys.readouterr().err
