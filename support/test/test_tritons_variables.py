"""A back end of ours works under Triton's own variables, and obeys them."""

import corpus
import pytest
import triton
from triton.backends.compiler import GPUTarget

import triton_graft
import triton_graft_cpu  # noqa: F401

CPU = GPUTarget("cpu", "", 32)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_storing_the_binary_only(monkeypatch, cache):
    with monkeypatch.context() as patch:
        patch.setenv("TRITON_STORE_BINARY_ONLY", "1")
        binary = corpus.build(target=CPU).asm["obj"]
    assert binary.startswith(b"\x7fELF")
    assert corpus.build(target=CPU).asm["obj"] == binary
    assert not list(cache.rglob("*.llir"))


def test_locations_in_the_ir(register, monkeypatch):
    monkeypatch.setenv("USE_IR_LOC", "ttir")
    register().add_pass("probe", options={"action": "warn"})
    with pytest.warns(triton_graft.GraftWarning) as caught:
        corpus.build(target=CPU)
    assert caught[0].filename.endswith("increment.ttir")


@pytest.mark.parametrize("variable", ["TRITON_DEFAULT_FP_FUSION", "TRITON_FORCE_DISABLE_FP_FUSION"])
@pytest.mark.parametrize("value", ["0", "1", "false", "true"])
@pytest.mark.parametrize("options", [{}, {"enable_fp_fusion": True}])
def test_fusion_is_as_on_a_gpu(monkeypatch, variable, value, options):
    monkeypatch.setenv(variable, value)
    cpu, gpu = (triton.compiler.make_backend(each) for each in (CPU, corpus.HOPPER))
    assert (
        cpu.parse_options(options).enable_fp_fusion == gpu.parse_options(options).enable_fp_fusion
    )


def test_an_override_is_obeyed_or_refused(monkeypatch, tmp_path):
    for name in "DUMP", "OVERRIDE":
        monkeypatch.setenv(f"TRITON_{name}_DIR", str(tmp_path / "stages"))
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    with monkeypatch.context() as patch:
        patch.setenv("TRITON_KERNEL_DUMP", "1")
        assert "fadd" in corpus.build(target=CPU).asm["llir"]
    (ttir,) = tmp_path.glob("stages/*/*.ttir")
    ttir.write_text(ttir.read_text().replace("arith.addf", "arith.divf"))
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    with pytest.raises(triton_graft.GraftError, match="only its ttir overridden"):
        corpus.build(target=CPU)
    for path in set(ttir.parent.iterdir()) - {ttir}:
        path.unlink()
    assert "fadd" not in corpus.build(target=CPU).asm["llir"]
