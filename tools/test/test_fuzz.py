import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from triton_graft._cli import main
from triton_graft_tools._fuzz import searches


@pytest.fixture
def fuzz(graft, tmp_path):
    return lambda *arguments: graft("fuzz", "-o", tmp_path / "findings", "-j", 1, *arguments)


@pytest.fixture
def plant(monkeypatch):
    folder = Path(__file__).with_name("programs") / "planting"
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return lambda *lines: monkeypatch.setenv("PLANTED", "".join(f"{each}\n" for each in lines))


def run(script, *prefix):
    result = subprocess.run([sys.executable, *prefix, script], capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_the_cpu_back_end_agrees_with_the_model(fuzz):
    status, report = fuzz("--target", "cpu", "--count", 20, "--with", "errata")
    assert (status, report["findings"], report["extensions"]) == (0, [], ["errata"])
    assert report["targets"]["cpu"]["right"] == 20


def test_a_known_miscompile_is_found_named_and_reduced(fuzz, plant):
    plant(
        "for planted_at in range(3, 0, -tl.load(planted)):",
        "    tl.store(planted + 4 * tl.program_id(0) + planted_at, 9)",
    )
    status, report = fuzz("--target", "cpu", "--seed", 3, "--count", 1)
    (finding,) = report["findings"]
    assert (status, finding["kind"], report["errata"]) == (1, "wrong", ["negative-step"])
    (example,) = finding["examples"]
    assert example["reduced"] and example["lines"] <= 8
    status, output = run(example["script"])
    assert status == 1 and output.startswith("WRONG: ")
    assert run(example["script"], "-m", "triton_graft", "run", "--with", "errata") == (0, "OK\n")


def test_a_crash_gives_a_script_that_needs_no_graft(fuzz, plant):
    hints = "cache_modifier='.cg', eviction_policy='evict_last'"
    plant(f"tl.store(planted + 1 + tl.program_id(0), tl.load(planted, {hints}))")
    status, report = fuzz("--target", "cuda:90", "--no-gpu", "--seed", 3, "--count", 1)
    (finding,) = report["findings"]
    assert (status, finding["at_fault"], finding["errata"]) == (1, "ptxas", ["cache-hints"])
    script = finding["examples"][0]["script"]
    assert "triton_graft" not in Path(script).read_text()
    status, output = run(script)
    assert status == 1 and "cannot be combined" in output


def test_an_extension_that_steps_aside_is_a_finding(fuzz, plant):
    plant("failing_extension = 0")
    status, report = fuzz("--target", "cpu", "--count", 1, "--reduce", "none")
    assert status == 1 and "division by zero" in report["findings"][0]["message"]


@pytest.fixture
def flawed_gpu(monkeypatch, plant):
    plant("tl.store(planted + tl.program_id(0), 9)")
    monkeypatch.setattr(searches, "_OPTIONAL", ("ttir.combine", "ttgpuir.pipeline"))
    return lambda trouble: monkeypatch.setenv("IMITATED_TROUBLE", trouble)


@pytest.mark.parametrize("trouble", ["wrong", "fault", "crash", "hang"])
def test_trouble_on_the_gpu_costs_one_kernel(fuzz, flawed_gpu, trouble):
    flawed_gpu(trouble)
    status, report = fuzz("--seed", 1, "--count", 2, "--reduce", "none")
    (finding,) = report["findings"]
    assert (status, finding["kind"], finding["errata"]) == (1, trouble, None)
    assert finding["at_fault"] == ("" if trouble == "hang" else "ttir.combine")
    assert report["targets"]["cuda:90"]["right"] == finding["count"] == 1


def test_a_full_gpu_is_no_finding_and_no_all_clear(fuzz, flawed_gpu):
    flawed_gpu("memory")
    status, report = fuzz("--seed", 1, "--count", 2)
    assert (status, report["findings"], [x["seed"] for x in report["unjudged"]]) == (3, [], [1])


def test_shards_part_the_seeds_and_a_run_resumes(fuzz, flawed_gpu):
    flawed_gpu("wrong")
    command = "--count", 8, "--reduce", "none", "--shard"
    reports = [fuzz(*command, shard)[1] for shard in ("1/2", "2/2")]
    sizes = [each["targets"]["cuda:90"]["kernels"] for each in reports]
    assert sum(sizes) == 8 and min(sizes) > 0
    flawed_gpu("")
    assert reports[0]["findings"] and fuzz(*command, "1/2", "--resume")[1] == reports[0]


def test_it_runs_on_a_cluster(fuzz):
    from distributed import LocalCluster

    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None, **settings) as it:
        arguments = "--target", "cuda:80,cuda:90", "--no-gpu", "--seed", 4, "--count", 1
        status, report = fuzz(*arguments, "--with", "errata", "--scheduler", it.scheduler_address)
    assert status == 0
    assert [each["compiled"] for each in report["targets"].values()] == [1, 1]


@pytest.mark.gpu
def test_a_real_gpu_agrees_with_the_model(fuzz):
    _, report = fuzz("--count", 30, "--with", "errata")
    (counts,) = report["targets"].values()
    assert "cpu" not in report["targets"] and counts["right"] > 25 and not report["findings"]


def test_misuse(tmp_path, capsys):
    (tmp_path / "file").touch()
    for arguments in (["--with", "nonesuch"], ["-o", str(tmp_path / "file")]):
        assert main(["fuzz", "--target", "cpu", "--count", "1", *arguments]) == 2
    assert re.search("nonesuch.*is not a folder", capsys.readouterr().err, re.S)
