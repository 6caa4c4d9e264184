"""What every folder's tests share."""

import collections
import functools
import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

collect_ignore_glob = ["*/templates/*"]


#: `--sample` leaves a test this many of its cases, or a third if that is more.
FEWEST_CASES = 4


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="run some of each test's cases")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU and PyTorch")
    config.addinivalue_line(
        "markers", "only_if(condition, reason): skips the test, saying why, unless condition holds"
    )
    os.environ.pop("GRAFT_EXTENSIONS", None)
    # Tests that build a plugin take the toolchain that make would give them.
    conda = Path(__file__).parent / ".toolchain/llvm"
    llvm = os.environ.setdefault(
        "GRAFT_MLIR_ROOT", str(conda) if conda.exists() else "/usr/lib/llvm-22"
    )
    os.environ["PATH"] += f"{os.pathsep}{llvm}/bin"
    # Before 3.5, Triton needs a recent linker from the system to compile for AMD.
    os.environ.setdefault("TRITON_HIP_LLD_PATH", f"{llvm}/bin/ld.lld")


@functools.cache
def has_gpu():
    if not os.path.exists("/dev/nvidiactl") and not os.path.exists("/dev/kfd"):
        return False
    probe = "import torch; assert torch.cuda.is_available()"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def pytest_ignore_collect(collection_path):
    """Tests that need PyTorch run in the environment that has it."""
    from importlib.util import find_spec

    if collection_path.match("test_*torch*.py") and not find_spec("torch"):
        return True
    return None


def sampled(items):
    """Chosen by a hash, since every third case might always have one value of a parameter."""
    tests = collections.defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
        if not item.get_closest_marker("skip"):
            tests[item.nodeid.partition("[")[0]].append(item)
    dropped = {x for cases in tests.values() for x in cases[max(FEWEST_CASES, len(cases) // 3) :]}
    return [item for item in items if item not in dropped]


def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker in item.iter_markers("only_if"):
            if len(marker.args) != 1 or not marker.kwargs.get("reason"):
                raise pytest.UsageError(f'{item.nodeid}: write only_if(condition, reason="...")')
            if not marker.args[0]:
                item.add_marker(pytest.mark.skip(reason=marker.kwargs["reason"]))
        if item.get_closest_marker("gpu") and not has_gpu():
            item.add_marker(pytest.mark.skip(reason="no GPU"))
    if config.getoption("sample"):
        items[:] = sampled(items)


@pytest.fixture(scope="session", autouse=True)
def fresh_caches(tmp_path_factory):
    os.environ["TRITON_CACHE_DIR"] = str(tmp_path_factory.mktemp("triton"))
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(tmp_path_factory.mktemp("inductor"))
