import json
import os
import shutil
import sys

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
    assert (x["buffer"], x["offset"], x["strides"]) == (0, 0, [2])
    assert (out["buffer"], out["offset"], launch["buffers"][0]["misalignment"] % 16) == (0, 252, 4)
    assert [0] not in [path for path, _ in kernel["attributes"]]
    after = trace.buffer(launch["buffers"][0]["after"]).view(np.int32)
    assert after[63:79].tolist() == [3 * x + 5 + 7 for x in range(1, 32, 2)]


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
    # Once the second launch is in the trace, its outputs are missing and it cannot be judged.
    assert (status, report["right"]) == (3 if writes else 0, 1)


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


def modes(trace):
    return {(each.is_dir(), each.stat().st_mode & 0o7777) for each in (trace, *trace.rglob("*"))}


@pytest.mark.parametrize("umask", [0, 0o277])
def test_only_its_owner_can_read_a_trace(assorted, graft, tmp_path, umask):
    private = {(True, 0o700), (False, 0o600)}
    assert modes(assorted) == private
    (tmp_path / "empty").mkdir(0o755)
    old = shutil.copytree(assorted, tmp_path / "old")
    for path in (old, *old.rglob("*")):
        path.chmod(0o755)
    before = os.umask(umask)
    try:
        for name in ("new", "empty", "old"):
            assert graft("record", "-o", tmp_path / name, "--merge", assorted)[0] == 0
            assert modes(tmp_path / name) == private
    finally:
        os.umask(before)


def test_a_refused_folder_keeps_its_mode(assorted, graft, tmp_path):
    (tmp_path / "shared").mkdir()
    for folder, mode in ((tmp_path / "shared", 0o1777), (tmp_path, 0o755)):
        folder.chmod(mode)
        assert graft("record", "-o", folder, "--merge", assorted)[0] == 2
        assert folder.stat().st_mode & 0o7777 == mode


def test_a_recorder_that_never_loads_is_an_error(assorted, graft, tmp_path, capfd):
    command = "--", "env", "-u", "GRAFT_RECORD", sys.executable, "-c", "import triton"
    old = shutil.copytree(assorted, tmp_path / "old")
    (tmp_path / "empty").mkdir()
    for name in ("new", "empty", "old"):
        assert graft("record", "-o", tmp_path / name, *command) == (2, None)
        assert "the recorder never loaded" in capfd.readouterr().err
    assert not (tmp_path / "new").exists() and not any((tmp_path / "empty").iterdir())
    assert Trace(old).size() == Trace(assorted).size()
