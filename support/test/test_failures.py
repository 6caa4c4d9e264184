"""A plugin's faults are Python exceptions that say what failed, and where."""

import subprocess
import warnings

import corpus
import pytest

import triton_graft
from triton_graft._host import HOST


@pytest.mark.parametrize(
    "action, reason, line",
    [
        ("crash", "crashed with SIGSEGV", "increment|triton.jit"),
        ("break", "'tt.store' op", "tl.store"),
        ("invent", "Triton rejects the IR.*nobody.knows", "increment|triton.jit"),
        ("hang", "ran past the limit of 2 s", "increment|triton.jit"),
    ],
)
def test_a_fault_names_the_extension_line_and_command(register, monkeypatch, action, reason, line):
    monkeypatch.setenv("GRAFT_TIMEOUT", "2" if action == "hang" else "")
    register("bystander").add_pass("cse")
    register().add_pass("probe", options={"action": action})
    with pytest.raises(triton_graft.CompileError, match=f"(?s){reason}.*({line})") as caught:
        corpus.build()
    assert (caught.value.extension, caught.value.file) == ("probe", corpus.__file__)
    if action in ("crash", "break"):
        assert subprocess.run(caught.value.command, shell=True, capture_output=True).returncode


def test_an_extension_may_stand_down_instead(register):
    register(on_failure="warn").add_pass("probe", options={"action": "crash"})
    with pytest.warns(triton_graft.GraftWarning, match="without probe"):
        ptx = corpus.build().asm["ptx"]
    with triton_graft.disabled():
        assert corpus.build().asm["ptx"] == ptx


def test_a_hook_that_raises(register):
    register().hook("ttir")(lambda compilation: 1 / 0)
    with pytest.raises(triton_graft.CompileError, match="probe.*increment.*ZeroDivisionError"):
        corpus.build()


def test_warnings_come_from_the_cache_too(register):
    register().add_pass("probe", options={"action": "warn"})
    for _ in range(2):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            corpus.build()
        (ours,) = (each for each in caught if each.category is triton_graft.GraftWarning)
        assert (ours.filename, str(ours.message)) == (corpus.__file__, "[probe] a store")


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda path: path.read_bytes().replace(b"SDK_ABI=1", b"SDK_ABI=7"), "for SDK ABI 7"),
        (lambda path: path.with_name("libisolated.so").read_bytes(), "fvisibility"),
        (lambda path: b"not a library", "not built with graft/Plugin.h"),
    ],
)
def test_a_foreign_plugin_is_refused_by_name(register, probe_plugin, tmp_path, make, reason):
    (tmp_path / "libforeign.so").write_bytes(make(probe_plugin))
    register("foreign", plugin=tmp_path / "libforeign.so").add_pass("probe")
    with pytest.raises(triton_graft.CompileError, match=f"'foreign'.*libforeign.so.*{reason}"):
        corpus.build()


def test_unknown_passes_and_options(register):
    extension = register(options={"size": 1})
    with pytest.raises(triton_graft.GraftError, match="the choices are: size"):
        extension.configure(sise=2)
    extension.add_pass("prob")
    with pytest.raises(triton_graft.CompileError, match="no loaded plugin has a pass 'prob'"):
        corpus.build()


def test_deep_nesting_is_refused():
    text = '"a.b"() ({' * 100_000
    process = subprocess.run([HOST, "--from-triton"], input=text, capture_output=True, text=True)
    assert (process.returncode, "256 levels" in process.stderr) == (1, True)
