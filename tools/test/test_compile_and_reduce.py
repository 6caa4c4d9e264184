import json
import shutil
import subprocess
import sys

import pytest

from triton_graft_tools import _compile, _targets
from triton_graft_tools._portable.trace import Trace


@pytest.fixture(scope="module")
def troubled(record):
    return record("troubled.py")[0]


def test_each_target_has_its_own_findings(troubled, graft):
    status, report = graft("compile", troubled, "--target", "cuda:80,cuda:89", "--kernel", "hungry")
    found = {(each["target"], each["kind"]) for each in report["findings"]}
    assert status == 1
    assert found == {("cuda:80", "spills"), ("cuda:89", "spills"), ("cuda:89", "shared_memory")}


@pytest.mark.parametrize(
    ("target", "exceeded"), [("cuda:107", []), ("cuda:100", ["shared_memory", "tensor_memory"])]
)
def test_sm_107_has_more_memory(target, exceeded):
    used = {"shared": 327 * 1024, "tensor_memory": 576}
    assert list(dict(_compile.over_limits(used, _targets.parse(target)[0]))) == exceeded


def test_shards_cover_a_trace_once_and_a_run_resumes(assorted, graft):
    command = "compile", assorted, "--target", "hip:gfx942", "-j1", "--allow-unjudged"
    reports = [graft(*command, "--shard", shard) for shard in ("1/2", "2/2")]
    assert [status for status, _ in reports] == [0, 0]
    ids = [row["kernel_id"] for _, report in reports for row in report["results"]]
    assert len(set(ids)) == len(ids) == 4
    # Even the times are the same, as nothing is compiled.
    assert graft(*command, "--shard", "2/2", "--resume") == reports[1]


def test_a_cluster_gives_the_same_results(assorted, graft):
    from distributed import LocalCluster

    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None, **settings) as it:
        status, report = graft(
            "compile", assorted, "--target", "cuda:90", "--scheduler", it.scheduler_address
        )
    assert status == 0
    assert [row["registers"] > 0 for row in report["results"]] == [True] * 4


def test_a_crash_or_a_hang_costs_only_its_own_result(assorted, graft, tmp_path):
    trace = Trace(shutil.copytree(assorted, tmp_path / "trace"))
    tuned = [each for each in trace.records("kernels") if each["name"] == "tuned"]
    for kernel, trouble in zip(tuned, ("os').abort()", "time').sleep(600)")):
        kernel["constants"][0][1] = f"__import__('{trouble}"
        trace.path("kernels", kernel["id"]).write_text(json.dumps(kernel))
    report = graft("compile", trace.folder, "--target", "cuda:90", "-j1", "--timeout", "4")[1]
    assert sorted(row["status"] for row in report["results"]) == ["crash", "hang", "ok", "ok"]


def test_a_padded_crash_reduces_to_a_script_that_needs_only_triton(troubled, graft, tmp_path):
    script = tmp_path / "reproducer.py"
    status, report = graft(
        "reduce", troubled, "--target", "cuda:90", "--kernel", "hints", "-o", script
    )
    assert (status, report["findings"][0]["at_fault"]) == (1, "ptxas")
    assert report["ops_before"] >= 300 and report["ops_after"] < 30
    assert "graft" not in script.read_text()
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "cannot be combined with modifier" in result.stderr


def test_a_trace_from_the_cpu_needs_a_target(assorted, graft, capsys):
    assert graft("compile", assorted)[0] == 2
    assert "--target" in capsys.readouterr().err
