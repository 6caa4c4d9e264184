"""Runs one workload, with a bug in it if one is named: `trial.py WORKLOAD [BUG]`."""

import ast
import importlib
import importlib.machinery
import importlib.util
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import triton
from bugs import BUGS, Bug
from workloads import WORKLOADS


def _with_bug(source: str, bug: Bug) -> str:
    parts, count = [], 0
    for node in ast.parse(source).body:
        text = ast.unparse(node)
        if isinstance(node, ast.FunctionDef) and re.search(bug.function, node.name):
            text, more = re.subn(bug.pattern, bug.replacement, text)
            count += more
        parts.append(text)
    if not count:
        sys.exit("cannot seed: this release of the library has no such code")
    return "\n".join(parts)


class _Seeder:
    """Has one module imported from a copy that has the bug."""

    def __init__(self, module: str, bug: Bug, folder: str) -> None:
        self._module, self._bug, self._copy = module, bug, Path(folder, "seeded.py")

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != self._module:
            return None
        original: Any = importlib.machinery.PathFinder.find_spec(name, path)
        self._copy.write_text(_with_bug(Path(original.origin).read_text(), self._bug))
        return importlib.util.spec_from_file_location(name, self._copy)


def _keep_first_configuration() -> None:
    stock = triton.runtime.Autotuner.__init__

    def initialise(self: Any, fn: Any, names: Any, configs: Any, *rest: Any, **named: Any) -> None:
        stock(self, fn, names, configs[:1], *rest, **named)

    triton.runtime.Autotuner.__init__ = initialise


def main(workload: str, bug: str = "") -> None:
    chosen = WORKLOADS[workload]
    package = chosen.module.partition(".")[0]
    if package in ("mamba_ssm", "flash_attn", "fla"):
        # Their `__init__` imports a CUDA extension, or whole models.
        sys.modules[package] = importlib.util.module_from_spec(importlib.util.find_spec(package))  # type: ignore[arg-type]
        vars(sys.modules[package])["__version__"] = "0"
    _keep_first_configuration()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        if bug:
            sys.meta_path.insert(0, _Seeder(chosen.module, BUGS[bug], folder))
        chosen.call(importlib.import_module(chosen.module))
        torch.cuda.synchronize()
    print("the workload has ended")


if __name__ == "__main__":
    main(*sys.argv[1:])
