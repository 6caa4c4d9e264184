"""Extensions reach torch.compile's workers, and its caches follow them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch._dynamo

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture
def run(probe_plugin, tmp_path):
    """Runs one of torch_programs.py. The runs of one test share their caches."""

    def run(program, device, **variables):
        variables["PROBE_PLUGIN"] = str(probe_plugin)
        variables["TORCHINDUCTOR_CACHE_DIR"] = str(tmp_path)
        variables["TRITON_CACHE_DIR"] = str(tmp_path / "triton")
        variables["TORCHINDUCTOR_VEC_ISA_OK"] = "1"  # Or it tries out its C++ compiler each time.
        command = [sys.executable, Path(__file__).with_name("torch_programs.py"), program, device]
        return subprocess.check_output(command, env=os.environ | variables, text=True).strip()

    return run


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "program, output",
    [
        ("workers_and_caches", "2 4 2 4 2 3"),
        ("backward_after_a_switch", "777 12 6 12"),
        ("backward_with_a_patcher", "10 6"),
        ("import_while_tracing", "2 6 4"),
        ("switch_in_another_thread", "4 2 4 2"),
        ("overlap", "6 12"),
    ],
)
def test_each_graph_has_its_snapshot(run, program, device, output):
    assert run(program, device) == output


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "program, output",
    [
        ("hidden_argument", "1 1"),
        ("hidden_argument_in_a_generated_kernel", "1"),
        ("facts_of_dynamic_sizes", "2 4 8 2 3 1"),
        ("writes_through_regions", "10"),
        ("watched_compilations", "True"),
        ("launch_options", "606 505 101 707 808 202 505 101 707"),
    ],
)
def test_what_extensions_add_to_kernels(run, program, device, output):
    assert run(program, device) == output


@pytest.mark.parametrize("device", DEVICES)
def test_tuning_with_launch_options_is_cached(run, device):
    assert run("tuned_launch_options", device) == "606 404 303 tuned"
    again = run("tuned_launch_options", device, TORCHINDUCTOR_FX_GRAPH_CACHE="0")
    assert again == "606 404 303 cached"


def test_a_hidden_argument_of_a_cached_graph(run):
    assert [run("hidden_argument", "cpu") for _ in range(2)] == ["1 1"] * 2


def test_switches_do_not_use_up_the_recompile_limit(run):
    assert run("many_switches", "cpu") == "12"


def test_a_variable_that_a_back_end_reads(run):
    assert run("checked_mode", "cpu") == "unchecked caught unchecked"


@pytest.mark.only_if(
    hasattr(torch._dynamo.config, "caching_precompile"), reason="this PyTorch cannot precompile"
)
@pytest.mark.parametrize("device", DEVICES)
def test_precompiled_functions(run, device):
    assert run("precompiled", device) == "777 1554"
    assert run("precompiled_again", device) == "777"


@pytest.mark.parametrize("device", DEVICES)
def test_a_failure_is_not_cached_with_the_graph(run, device):
    assert [run("failing", device, PROBE_FAILS=fails) for fails in ("1", "")] == ["2", "4"]


def test_the_analysis_sees_what_an_op_reads_and_writes(run):
    written, _, read = run("accesses", "cpu").partition("| ")
    assert written.split() == ["BLOCK", "MADE", "PART", "host"]
    # Older releases of PyTorch do not ask what a kernel reads.
    assert read in ("unknown", "BLOCK MADE PART SOURCE host host_source")


def test_a_program_ends_quietly():
    """Triton's bindings list, at exit, each of their objects that something still holds."""
    script = "import torch, triton_graft_errata, triton_graft_compat, triton_graft_cpu"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
