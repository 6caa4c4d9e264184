"""`graft cache`, and caches that have moved or are read-only."""

import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import triton
from kernels import blocks, increment, launched, over, tuned

import triton_graft
from triton_graft import GraftError, compilations
from triton_graft_tune._cache.command import main


def graft(*arguments):
    return main(list(map(str, arguments)))


def files_in(folder):
    return {str(it.relative_to(folder)): it.read_bytes() for it in folder.glob("*/*")}


def work():
    """Launches a kernel. Returns whether that compiled or timed anything."""
    steps, x = [], np.zeros(40)
    with launched() as seen, compilations.watch(on_step=lambda *step: steps.append(step)):
        tuned(increment)[over(40)](x, 40)
    assert (x == 1).all()
    return bool(steps) or len(seen) > 1


@pytest.fixture
def exported(tmp_path, cache, monkeypatch):
    """The file, after which the cache is another, and empty."""
    assert work()
    graft("export", tmp_path / "kernels.zip")
    shutil.rmtree(cache)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "my cäche"))
    return tmp_path / "kernels.zip"


def test_an_imported_cache_needs_no_work(capsys, exported, tmp_path):
    graft("import", exported)
    assert "imported 2 kernels and 1 tuning result" in capsys.readouterr().out
    assert not work()
    graft("import", exported)
    assert "which had them all" in capsys.readouterr().out
    graft("export", tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == exported.read_bytes()


def test_stock_triton_finds_imported_kernels(exported):
    graft("import", exported)
    steps = []
    with triton_graft.disabled("tune"), compilations.watch(on_step=lambda *it: steps.append(it)):
        triton.jit(increment.fn)[(1,)](np.zeros(40), 40, **blocks(16)[0].all_kwargs())
    assert not steps


def test_another_installation_finds_them(start_rank, tmp_path):
    chosen = start_rank().communicate()
    graft("export", tmp_path / "kernels.zip")
    for name in "triton_graft", "triton_graft_cpu", "triton_graft_tune":
        source = Path(sys.modules[name].__file__).parent
        shutil.copytree(source, tmp_path / "site" / name, copy_function=shutil.copy)
    settings = {"TRITON_CACHE_DIR": str(tmp_path / "there"), "PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-m", "triton_graft", "cache", "import", tmp_path / "kernels.zip"]
    subprocess.run(command, env=os.environ | settings, check=True)
    assert start_rank(**settings, LOG=tmp_path / "none").communicate() == chosen
    assert not (tmp_path / "none").exists()


def test_a_cache_that_has_moved_and_is_read_only(cache, tmp_path, monkeypatch):
    work()
    place = cache.rename(tmp_path / "mounted")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(place))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for folder in place, *place.iterdir():
        folder.chmod(0o555)
    before = files_in(place), sorted(place.iterdir())
    assert not work()
    for is_timed in True, False:
        with launched() as seen:
            tuned(increment)[over(48)](np.zeros(48, np.int8), 48)
        assert (len(seen) > 1) == is_timed
    assert (files_in(place), sorted(place.iterdir())) == before
    with pytest.raises(GraftError, match="read-only"):
        graft("trim", "--to", "0")


def test_a_kernel_that_lacks_a_file_is_compiled_again_or_imported(exported, tmp_path):
    graft("import", exported)
    for mend in lambda: graft("import", exported) or not work(), work:
        for binary in (tmp_path / "my cäche").glob("*/*.obj"):
            binary.write_bytes(b"")
        assert mend()


def test_damage_anywhere_is_an_error_or_harmless(exported, tmp_path, monkeypatch):
    whole, damaged, rng = exported.read_bytes(), tmp_path / "damaged.zip", random.Random(0)
    graft("import", exported)
    expected = files_in(tmp_path / "my cäche")
    variants = [b"", b"version https://git-lfs", whole[:-30], whole.replace(b"\n", b"\r\n")]
    for place in rng.choices(range(len(whole)), k=40) + rng.choices(range(-2000, 0), k=60):
        variants.append(bytearray(whole))
        variants[-1][place] ^= 1 << rng.randrange(8)
    refused = 0
    for variant in variants:
        shutil.rmtree(tmp_path / "my cäche", ignore_errors=True)
        damaged.write_bytes(variant)
        try:
            graft("import", damaged)
            assert files_in(tmp_path / "my cäche") == expected
        except GraftError as error:
            assert "damaged.zip" in str(error) and not list(tmp_path.glob("my cäche/*"))
            refused += 1
    assert refused > 40


@pytest.mark.parametrize(
    "change, message",
    [
        ({"version": 2}, "has version 2 of the format"),
        ({"format": "other"}, "is no exported cache"),
        ({"entries": {"..": {"x": ""}}}, "is no name of a file"),
        ({"entries": {"A" * 52: {"../../x": ""}}}, "is no name of a file"),
        ({"entries": {"../x": {}}}, "is no name of a"),
        ({"entries": {"A" * 52: {"x": ""}}}, "is damaged"),
        ({"entries": []}, "is damaged"),
    ],
)
def test_a_bad_manifest(tmp_path, change, message):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        manifest = {"format": "graft-cache", "version": 1, "entries": {}} | change
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(GraftError, match=message):
        graft("import", tmp_path / "bad.zip")
    assert not (tmp_path / "x").exists()


def test_version_1_opens_and_another_tritons_kernels_are_ignored(cache, capsys):
    graft("import", Path(__file__).with_name("version1.zip"))
    assert "2 kernels for Triton 3.4.0 on cpu" in (text := capsys.readouterr().out)
    assert ("which this Triton ignores" in text) == (triton.__version__ != "3.4.0")
    assert len(list(cache.glob("*/*.tuned.graft"))) == 1
    assert work()


def test_export_overwrites_only_an_export(tmp_path):
    with pytest.raises(GraftError, match="nothing to export"):
        graft("export", tmp_path / "a.zip")
    work()
    (tmp_path / "train.py").write_text("precious")
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("weights", "precious")
    for name in "train.py", "model.pt", ".":
        with pytest.raises(GraftError, match="exists and is no exported cache"):
            graft("export", tmp_path / name)
    with pytest.raises(GraftError, match="missing: No such file"):
        graft("export", tmp_path / "missing" / "a.zip")
    assert graft("export", tmp_path / "a.zip") == graft("export", tmp_path / "a.zip") == 0


def test_trimming_takes_the_longest_unused_and_only_entries(cache, capsys):
    work()
    (cache / "notes").mkdir()
    triton.jit(increment.fn)[(1,)](np.zeros(4, np.int8), 4, 16)
    for entry in cache.iterdir():
        os.utime(entry, (0, 0))
    assert not work()
    graft("trim", "--older-than", "30d")
    assert "removed 2 kernels and 0 tuning results" in capsys.readouterr().out
    graft("trim", "--to", "1 GiB")
    assert not work()
    graft("trim", "--to", "0")
    graft()
    assert "holds 0 kernels" in capsys.readouterr().out and (cache / "notes").exists()


@pytest.mark.parametrize("option", ["--to=-1", "--to=lots", "--to=1,5G", "--older-than=30"])
def test_a_bad_amount(option, capsys):
    with pytest.raises(SystemExit):
        graft("trim", option)
    assert "give an amount such as" in capsys.readouterr().err


def test_an_age_in_months_is_not_taken_for_minutes(capsys):
    with pytest.raises(SystemExit):
        graft("trim", "--older-than=1M")
    assert "months or minutes" in capsys.readouterr().err


def test_trimming_passes_over_what_it_may_not_remove(cache, capsys):
    work()
    (kept := next(cache.glob("*/__grp__*")).parent).chmod(0o555)
    graft("trim", "--to", "0Gi")
    assert "are read-only or another user's" in capsys.readouterr().out
    assert [each for each in cache.iterdir() if each.is_dir()] == [kept]
    kept.chmod(0o755)


def test_an_import_from_a_pipe(exported):
    with subprocess.Popen(["cat", exported], stdout=subprocess.PIPE) as source:
        graft("import", f"/dev/fd/{source.stdout.fileno()}")
    assert not work()


@pytest.mark.parametrize(
    "name, message", [("kernels.zip", "unpack it first"), ("a/manifest.json", "in no folder")]
)
def test_an_export_that_was_packed_again(tmp_path, name, message):
    with zipfile.ZipFile(tmp_path / "artifact.zip", "w") as archive:
        archive.writestr(name, "")
    with pytest.raises(GraftError, match=message):
        graft("import", tmp_path / "artifact.zip")
