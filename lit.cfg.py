"""Runs each `test/**/*.mlir` against the installed wheels. `%NAME` is the plugin of NAME."""

import atexit
import importlib.util
import os
import shutil
import tempfile
from pathlib import Path

import lit.formats

config = globals()["config"]
config.name = "Graft"
config.suffixes = [".mlir"]
config.excludes = ["frozen", "python", "templates"]
config.test_format = lit.formats.ShTest()
config.test_exec_root = tempfile.mkdtemp(prefix="graft-lit-")
atexit.register(shutil.rmtree, config.test_exec_root, ignore_errors=True)


def package_folder(name):
    return Path(importlib.util.find_spec(name).submodule_search_locations[0])


tools = [package_folder(name) / "bin" for name in ("triton_graft", "triton_graft_cpu")]
conda = Path(__file__).parent / ".toolchain/llvm"
llvm = Path(os.environ.get("GRAFT_MLIR_ROOT", conda if conda.exists() else "/usr/lib/llvm-22"))
tools += [llvm / "bin", llvm / "libexec/llvm"]  # conda has FileCheck in the second.
config.environment["PATH"] = os.pathsep.join([*map(str, tools), os.environ["PATH"]])
for name in ("split", "align", "widen", "intensity", "errata", "tile", "tlx"):
    plugin = package_folder(f"triton_graft_{name}") / f"lib{name}.so"
    config.substitutions.append((f"%{name}", str(plugin)))
