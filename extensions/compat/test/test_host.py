import importlib.util
import inspect
import sys

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime.jit import JITFunction

import triton_graft
from triton_graft_compat import CompatWarning, _catalog, _releases

AFTER_3_3 = hasattr(triton, "knobs")


def fill(out, N: tl.constexpr):
    tl.store(out, N)


def test_hooks(hopper):
    calls, out = [], hopper.put(np.zeros(1, np.int32))
    kernel = triton.jit(fill)
    assert CompiledKernel.launch_enter_hook is None
    CompiledKernel.launch_enter_hook = lambda it: calls.append(it.get()["name"])
    JITFunction.cache_hook = lambda **how: calls.append("compile")
    kernel[(1,)](out, 1)[(1, 1, 1)](out, 1)
    CompiledKernel.launch_enter_hook = JITFunction.cache_hook = None
    kernel[(1,)](out, 2)
    assert calls == ["compile", "fill", "fill"]


def test_kernel_and_metadata_attributes(hopper):
    kernel = triton.jit(fill)
    assert len(kernel.cache[0]) == 0
    compiled = kernel[(1,)](hopper.put(np.zeros(1, np.int32)), 1, num_consumer_groups=0)
    assert list(kernel.cache[0].values()) == [compiled]
    assert tuple(compiled.metadata.cluster_dims) == (1, 1, 1)


def test_moved_names(hopper, monkeypatch, tmp_path):
    from triton.compiler.compiler import triton_key
    from triton.runtime.cache import default_cache_dir, default_dump_dir
    from triton.runtime.jit import create_specialize_impl, get_cuda_stream, get_jit_fn_file_line

    monkeypatch.setenv("TRITON_HOME", str(tmp_path))
    assert default_cache_dir() == str(tmp_path / ".triton/cache")
    assert default_dump_dir() == str(tmp_path / ".triton/dump")
    assert triton_key().startswith(triton.__version__)
    assert get_cuda_stream(0) == 7
    assert get_jit_fn_file_line(triton.jit(fill)) == (__file__, fill.__code__.co_firstlineno)
    if AFTER_3_3:
        assert create_specialize_impl(lambda it, kind, **how: "D")(32) == ("i32", "D")


def test_config():
    config = triton.Config({"N": 1}, num_warps=8, num_consumer_groups=2, num_buffers_warp_spec=3)
    assert (config.num_warps, config.num_consumer_groups) == (8, 2)


@pytest.mark.parametrize("signature", [{0: "*i32"}, {"out": "*i32"}, "*i32, constexpr"])
def test_ast_source(signature):
    source = ASTSource(fn=triton.jit(fill), signature=signature, constants={1: 41})
    assert "constant 41" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ttir"]


@pytest.mark.only_if(AFTER_3_3, reason="Triton 3.3 needs no shim for this")
def test_host_warning_names_the_line():
    with pytest.warns(CompatWarning, match="knobs.cache.dir") as caught:
        from triton.runtime.cache import default_cache_dir  # noqa: F401
    assert (caught[0].filename, caught[0].lineno) == (__file__, sys._getframe().f_lineno - 1)


def probes():
    answers = {"config": list(inspect.signature(triton.Config.__init__).parameters)}
    for name in [*_catalog.NAMES, "triton.language.math.tanh", "triton.language.semantic.add"]:
        home = triton
        for part in name.split(".")[1:]:
            home = getattr(home, part, None)
        answers[name] = home is None
    answers["ops"] = importlib.util.find_spec("triton.ops")
    try:
        from triton.tools.experimental_descriptor import create_1d_tma_descriptor  # noqa: F401
    except ImportError:
        answers["host descriptors"] = False
    try:
        answers["advance"] = bool(tl.advance)
    except AttributeError:
        answers["advance"] = False
    return answers


def test_probes_see_stock_triton():
    with triton_graft.disabled("compat"):
        stock = probes()
    assert probes() == stock
    if AFTER_3_3:  # Nor does one user of the old API change what others see.
        from triton.tools.experimental_descriptor import create_1d_tma_descriptor  # noqa: F401

        assert getattr(tl, "_experimental_descriptor_load") is not None  # noqa: B009
        assert probes() == stock


def test_switching_off_removes_the_shims():
    with triton_graft.disabled("compat"), pytest.raises(AttributeError):
        _ = tl.math.tanh


def test_catalog_matches_this_release():
    release = _releases.RELEASES.index(".".join(triton.__version__.split(".")[:2]))
    with triton_graft.disabled("compat"):
        absent = probes()
    for name, change in _catalog.NAMES.items():
        if _releases.RELEASES.index(change.since) <= release and change.rule != "block-pointer":
            assert absent[name], name
    assert all(hasattr(tl.math, name) for name in _catalog.KEPT_MATH)
