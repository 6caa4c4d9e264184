"""Switching errata on and off, the command, and the catalogue."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cases import RELEASE, all_cases
from reproducers import uniform_halves

import triton_graft_errata as errata
from triton_graft import GraftError, GraftWarning, kernel_data
from triton_graft_errata import _erratum
from triton_graft_errata._catalogue import CATALOGUE
from triton_graft_errata._command import main, markdown_table

HERE = Path(__file__).parent
CASES = {f"{id}/{case.name}": case for id, case in all_cases()}
SAMPLES = "signed-division/quotient", "negative-step/down"


def found():
    return [id for name in SAMPLES for id in kernel_data(CASES[name].compile(), "errata")]


def test_libraries_add_to_each_others_choices(extension):
    errata.enable(only=["negative-step"])
    assert found() == ["negative-step"]
    errata.enable(only="signed-division")
    assert found() == ["signed-division", "negative-step"]


def test_a_library_cannot_narrow_or_undo_the_users_choice(extension):
    errata.enable()
    errata.disable("negative-step")
    errata.enable(only=["negative-step"])
    assert found() == ["signed-division"]


def test_switching_off_removes_a_hook_from_the_front_end(extension):
    from triton.language import semantic

    owner = getattr(semantic, "TritonSemantic", semantic)
    stock = owner.histogram.__wrapped__
    errata.disable("histogram-width")
    assert owner.histogram is stock


def test_an_unknown_id_lists_the_choices():
    with pytest.raises(GraftError, match=r"no erratum 'fp8'.*fp8-nan-minmax"):
        errata.enable(only=["fp8"])


def test_a_failure_of_graft_leaves_the_kernel_as_stock(monkeypatch):
    monkeypatch.setenv("GRAFT_TIMEOUT", "1e-9")
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    with pytest.warns(GraftWarning, match="without errata"):
        kernel = CASES["signed-division/carried"].compile()
    assert "tt.constancy" not in kernel.asm["ttir"]
    assert kernel.asm["cubin"]


def test_the_manual_has_the_catalogue():
    assert markdown_table() in (HERE.parent / "README.md").read_text()


def test_each_erratum_has_a_reproducer():
    # These have test_rescue.py, test_failures.py, test_code.py and test_keys.py.
    reproduced = {id for id, case in all_cases() if case.hit} | {
        "unlisted-crash",
        "dot-result-type",
        "dropped-constant",
        "nested-pointer",
    }
    reproduced |= {"captured-constants", "equal-constants", "function-arguments"}
    reproduced |= {"repeated-asm", "wrapped-counter"} if RELEASE >= (3, 9) else set()
    # Later releases reject the one reproducer, and choose other layouts for the others.
    reproduced |= (
        {"block-pointer-merge", "fp4-registers", "shallow-dot"} if RELEASE >= (3, 8) else set()
    )
    reproduced |= {"vectorised-difference"} if RELEASE >= (3, 8) else set()
    reproduced |= {"byte-shuffle"} if RELEASE >= (3, 7) else set()
    reproduced |= {"uniform-halves"} if RELEASE not in uniform_halves.PAIRING else set()
    assert reproduced >= {id for id, each in CATALOGUE.items() if each.since <= RELEASE}


def test_the_list_says_what_applies(capsys, extension):
    errata.disable("cache-hints")
    assert main(["--target", "sm_80"]) == 0
    states = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines()[2::3])
    assert list(states) == list(CATALOGUE)
    assert states["signed-division"] == "applies"
    assert states["pipeline-shared-operand"] == "not"
    assert states["cache-hints"] == "off"


def test_a_script_is_reported_on_unchanged_even_if_triton_aborts(tmp_path):
    script = tmp_path / "program.py"
    script.write_text(
        "import sys\n"
        f"sys.path.insert(0, {str(HERE)!r})\n"
        "from reproducers import fp64_conversion, signed_division\n"
        "print('hinted:', 'tt.constancy' in next(signed_division.cases()).compile().asm['ttir'],"
        " sys.argv[1:], flush=True)\n"
        "next(fp64_conversion.cases()).compile()\n"
    )
    command = [sys.executable, "-m", "triton_graft", "errata", script, "--flag"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert "hinted: False ['--flag']" in done.stdout
    source = HERE / "reproducers" / "signed_division.py"
    line = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if "// 4" in text)
    assert f"{source}:{line}: kernel: signed-division" in done.stdout
    assert "kernel: fp64-conversion" in done.stdout
    assert "ended with status" in done.stderr


@pytest.mark.parametrize(
    "name, suffix, is_early",
    [
        ("triton", "", False),
        ("triton_rocm", "", False),
        ("triton_graft_core", "+git1234abcd", False),
        ("triton", "+git1234abcd", True),
        ("triton_rocm", "+git1234abcd", True),
        ("triton_xpu", ".dev20260101", True),
        ("pytorch_triton", "+1234abcdef", True),
        ("pytorch_triton_rocm", "+rocm7.0.0.git1234abcd", True),
    ],
)
def test_a_nightly_keeps_the_errata_that_its_release_fixes(
    tmp_path, monkeypatch, name, suffix, is_early
):
    version = f"{RELEASE[0]}.{RELEASE[1]}.0{suffix}"
    (record := tmp_path / f"{name}-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_erratum, "_release", _erratum._release.__wrapped__)
    erratum = dataclasses.replace(CATALOGUE["negative-step"], fixed_in=RELEASE)
    assert erratum.affects_release() == is_early


def test_the_environment_switches_one_off():
    program = "from triton_graft_errata._extension import selected; print(len(selected()))"
    environment = os.environ | {"GRAFT_ERRATA_OFF": "cache-hints,sum-to-dot"}
    count = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert int(count) == len(CATALOGUE) - 2
