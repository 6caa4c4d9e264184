"""`standard` names six extensions, which work together."""

import json
import os
import subprocess
import sys

import pytest
from checkout import ROOT

import triton_graft
from triton_graft import program, system
from triton_graft._model import registry

SIX = ["errata", "widen", "split", "align", "tune", "launch"]


def run(tmp_path, *arguments, **variables):
    variables |= {"PYTHONPATH": ROOT / "extensions/launch/test", "TRITON_CACHE_DIR": tmp_path}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_name_mixes_with_others(monkeypatch):
    monkeypatch.setenv("GRAFT_EXTENSIONS", "cpu, standard,split")
    assert system.listed_extensions("GRAFT_EXTENSIONS") == ["cpu", *SIX]
    names = program.environment("tile", "standard")["GRAFT_EXTENSIONS"]
    assert names.split(",") == ["cpu", *SIX, "tile"]


@pytest.mark.parametrize("switch", [triton_graft.enable, program.environment])
def test_a_missing_wheel_is_named_before_anything_comes_on(switch, monkeypatch):
    present = {name: each for name, each in registry.installed().items() if name not in SIX[3:5]}
    monkeypatch.setattr(registry, "installed", lambda: present)
    monkeypatch.setattr(registry, "entries", {})
    with pytest.raises(
        triton_graft.GraftError, match="install triton-graft-align triton-graft-tune,"
    ):
        switch("standard")
    assert not registry.entries


def test_switching_from_python(tmp_path):
    script = """
import pytest, triton, triton_graft, triton_graft_errata
from triton_graft._model.registry import active
assert triton_graft_errata.extension.options["only"], "a library could narrow what was asked for"
print(*sorted(active()))
with triton_graft.disabled("standard"):
    print(*active())
    triton_graft.enable("standard")
    print(*sorted(active()))
with pytest.raises(triton_graft.GraftError, match="names a set"):
    triton_graft.register("standard", __name__)
"""
    lines = run(tmp_path, "-c", script, GRAFT_EXTENSIONS="standard,tile").stdout.splitlines()
    everything = " ".join(sorted([*SIX, "tile"]))
    assert lines == [everything, "tile", everything]


def together(tmp_path, device, names):
    command = "-m", "triton_graft", "run", "--with", names, ROOT / "test/together.py", device
    done = run(tmp_path, *command, GRAFT_REMARKS="standard")
    report = json.loads(done.stdout)
    assert all(each["is_right"] for each in report["launches"])
    assert report["repeated"] > 0
    for name in "align", "split", "tune":
        assert f"remark: [{name}]" in done.stderr
    return report["launches"]


def test_together_on_the_cpu(tmp_path):
    assert len(together(tmp_path, "cpu", "standard,cpu")) == 5


def test_together_on_the_stub_of_a_gpu(tmp_path):
    launches = together(tmp_path, "stub", "standard")
    codes = [each["code"] for each in launches]
    assert [codes.index(code) for code in codes] == [0, 0, 0, 3, 0, 5]
    assert launches[0]["is_wide"]
    assert [each["is_widened"] for each in launches] == [False] * 5 + [True]
    # Two configurations, an odd width and a large tensor.
    assert len(list(tmp_path.glob("*/*.cubin"))) == 4


@pytest.mark.gpu
def test_together_on_a_gpu():
    subprocess.run([sys.executable, ROOT / "test/on_gpu.py"], check=True)
