import builtins
import importlib
import importlib.util
import os
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
from triton_graft_compat import CompatWarning, _early_catalog, _importer

OLD_NAMES = [*_early_catalog.MOVED, *_early_catalog.REWRITTEN, *_early_catalog.LOST]


def imported(name):
    home, _, leaf = name.rpartition(".")
    scope = {}
    exec(f"from {home} import {leaf}", scope)
    return scope[leaf]


@pytest.mark.parametrize("module", _early_catalog.MODULES)
def test_a_removed_module_imports_with_any_name(module):
    exec(f"import {module}; import {module} as alias; from {module} import *", {})
    with pytest.raises(NotImplementedError, match=rf"{module}\.anything is not supported"):
        imported(f"{module}.anything")()


def test_every_old_name_imports():
    for name in OLD_NAMES:
        value = imported(name)
        if name in _early_catalog.LOST:
            with pytest.raises(NotImplementedError, match=name):
                value()
        elif name in _early_catalog.MOVED:
            assert value is imported(_early_catalog.MOVED[name])
        else:
            assert callable(value) and value  # What is lost has no truth value.


def test_a_lost_name_fails_only_when_it_is_used():
    import triton._C.libtriton.triton as native
    from triton.common.backend import BaseBackend

    class Backend(BaseBackend):
        def target(self, other: BaseBackend | None = None, kind=native.runtime.backend.CUDA): ...

    assert not isinstance(1, BaseBackend)
    with pytest.raises(NotImplementedError, match="use triton.backends"):
        Backend()
    with pytest.raises(NotImplementedError, match="triton.runtime is not supported"):
        bool(native.runtime.backend.CUDA)


def test_the_warning_names_the_line():
    with pytest.warns(CompatWarning, match="copy the kernel") as caught:
        from triton.ops.matmul_perf_model import early_config_prune  # noqa: F401
    assert (caught[0].filename, caught[0].lineno) == (__file__, sys._getframe().f_lineno - 1)


def probes():
    answers = [hasattr(triton, "ops"), importlib.util.find_spec("triton.ops")]
    answers += [it for it in sys.modules if it.startswith("triton.ops")]
    try:
        import triton.ops.matmul as _
    except ImportError as error:
        answers.append(str(error))
    try:
        from triton import ops as _  # noqa: F401, F811
    except ImportError:
        answers.append("no ops")
    return answers


def test_probes_do_not_depend_on_what_was_imported_before():
    with triton_graft.disabled("compat"):
        stock = probes()
    imported("triton.ops.matmul.matmul")
    importlib.import_module("triton.ops.blocksparse.softmax")
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("triton.ops.blocksparse.never_there")
    assert probes() == stock and len(stock) == 4
    assert type(triton) is types.ModuleType


def test_under_a_debugger_that_wraps_imports(monkeypatch):
    stock, wrapped = probes(), builtins.__import__
    monkeypatch.setattr(builtins, "__import__", lambda *args, **kwargs: wrapped(*args, **kwargs))
    from triton.ops.blocksparse import softmax
    from triton.ops.matmul_perf_model import early_config_prune

    assert callable(softmax) and callable(early_config_prune) and probes() == stock
    with pytest.raises(ModuleNotFoundError):
        importlib.util.find_spec("triton.ops.matmul")


def test_a_guard_hides_only_what_it_would_recover_from():
    import triton.ops

    try:
        found = [triton.ops.matmul, tl.math.tanh]
        if found:

            def later():
                from triton.common.build import is_hip

                return is_hip
    except ImportError:
        found = []
    assert len(found) == 2 and later().__name__ == "is_hip"


def test_a_library_may_supply_the_module_itself(monkeypatch):
    own = types.ModuleType("triton.ops")
    own.__path__ = []
    monkeypatch.setitem(sys.modules, "triton.ops", own)
    from triton.ops.matmul_perf_model import early_config_prune

    assert callable(early_config_prune) and sys.modules["triton.ops"] is own


def test_pruning_keeps_what_can_run(hopper, monkeypatch):
    from triton.ops.matmul import early_config_prune, estimate_matmul_time, get_configs_io_bound

    properties = {"max_shared_mem": 48 << 10, "multiprocessor_count": 100}
    monkeypatch.setattr(hopper.utils, "get_device_properties", lambda device: properties)
    configs, half = get_configs_io_bound(), np.zeros(1, np.float16)
    kept = early_config_prune(configs, {"A": half}, grid=None)
    sizes = {it: it.kwargs for it in configs}
    assert kept == [
        it
        for it, size in sizes.items()
        if (size["BLOCK_M"] + size["BLOCK_N"]) * size["BLOCK_K"] * it.num_stages * 2 <= 48 << 10
    ]
    assert 0 < len(kept) < len(configs)
    narrow = early_config_prune(configs, {}, A=np.zeros(1, np.int8))
    assert {it.kwargs["SPLIT_K"] for it in narrow} == {1}

    def best(**problem):
        tensors = dict.fromkeys("ABC", half)
        return min(
            kept, key=lambda it: estimate_matmul_time(**tensors, **problem, **it.all_kwargs())
        )

    assert best(M=16, N=64, K=1 << 16).kwargs["SPLIT_K"] > 1
    assert best(M=4096, N=4096, K=64).kwargs["SPLIT_K"] == 1


def test_the_driver_without_active(hopper):
    from triton.runtime import driver
    from triton.runtime.jit import get_current_device, version_key

    assert driver.utils is hopper.utils and not hasattr(driver, "utils")
    assert (driver.get_current_target(), driver.get_current_stream(0)) == (("cuda", 90), 7)
    assert get_current_device() == 0 and version_key().startswith(triton.__version__)


def test_tools_of_cuda():
    from triton.common.backend import path_to_ptxas

    path, version = path_to_ptxas()
    assert "ptxas" in path and float(version) >= 12
    assert os.path.isfile(tl.math.libdevice_path())


@pytest.mark.parametrize(
    "names",
    [
        ("ops.matmul", "ops.cross_entropy"),
        ("ops.blocksparse.matmul", "ops.flash_attention"),
        ("ops", "common"),
    ],
)
def test_two_threads_import_at_once(names, monkeypatch):
    both, load = threading.Barrier(2, timeout=20), _importer._Finder.exec_module

    def load_together(finder, module):
        load(finder, module)
        if module.__name__.removeprefix("triton.") in names:
            both.wait()

    monkeypatch.setattr(_importer._Finder, "exec_module", load_together)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda it: exec(f"import triton.{it}", {}), names))
    assert not [it for it in sys.modules if it.startswith(("triton.ops", "triton.common"))]
    assert type(triton) is types.ModuleType and not {"ops", "common"} & set(vars(triton))
