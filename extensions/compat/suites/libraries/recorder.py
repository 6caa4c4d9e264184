"""The pytest plugin of one run: it samples the tests, and writes down what each of them met."""

import collections
import hashlib
import json
import math
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest
import triton
import without_gpu
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel

from triton_graft import Patch

# The reference of a larger case takes PyTorch minutes on a CPU.
MAX_SIZE = 5 * 10**10


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--record", type=Path, help="the file that gets a line of JSON for each event")
    parser.addoption("--package", type=Path, help="the folder of the library's package")
    parser.addoption("--sample", type=int, default=0, help="cases of each test function; 0 is all")
    parser.addoption("--stand-in", action="append", default=[], help="a CUDA extension's name")
    parser.addoption("--compile-for", type=int, help="also compile each kernel for this CUDA arch")


def cause_of(error: BaseException) -> str:
    """The first line of the innermost error, without the source that Triton quotes."""
    while error.__cause__ is not None:
        error = error.__cause__
    text = str(getattr(error, "error_message", None) or error).strip()
    return f"{type(error).__name__}: {text.splitlines()[0] if text else ''}"[:200]


def _size(value: Any) -> int:
    """The product of the numbers that are large enough to be a tensor's dimensions."""
    if isinstance(value, list | tuple):
        return math.prod(map(_size, value))
    return value if isinstance(value, int) and value > 8 else 1


def _rank(item: Any) -> tuple[int, bytes]:
    values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
    return _size(values), hashlib.sha256(item.name.encode()).digest()


class Recorder:
    def __init__(self, options: Any, patch: Patch) -> None:
        self.options = options
        self.launches = 0
        self.compiled: list[Any] = []
        self.seen: set[Any] = set()
        patch.wrap(CompiledKernel, "launch_metadata", self._launch)
        if report := sys.modules.get("triton_graft_compat._report"):
            patch.wrap(report, "warn", self._shim)
            patch.attribute(report, "_INTERNAL", {*report._INTERNAL, __name__})

    def write(self, **event: Any) -> None:
        with self.options.record.open("a") as file:
            print(json.dumps(event), file=file)

    def _launch(self, original: Callable[..., Any], kernel: Any, *args: Any) -> Any:
        self.launches += 1
        if kernel.src.fn.fn not in self.seen:
            self.seen.add(kernel.src.fn.fn)
            self.compiled.append(kernel)
        return original(kernel, *args)

    def _shim(self, original: Callable[..., None], what: str, change: Any, at: Any = None) -> None:
        """`compat` itself warns only of the first use of each API."""
        file, line = at or sys.modules["triton_graft_compat._report"].user_line()
        if (what, file, line) not in self.seen:
            self.seen.add((what, file, line))
            self.write(kind="shim", what=what, rule=change.rule, file=file, line=line)

    def _compile_for_gpu(self) -> None:
        """Each kernel once, with the arguments of its first launch."""
        while self.compiled and self.options.compile_for:
            source, cause = self.compiled.pop().src, None
            try:
                triton.compile(source, target=GPUTarget("cuda", self.options.compile_for, 32))
            except Exception as error:
                cause = cause_of(error)
            self.write(kind="kernel", name=source.name, cause=cause)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Keeps the smallest cases, and of equal ones those whose names hash lowest."""
        cases = collections.defaultdict(list)
        for item in sorted(items, key=_rank):
            if _rank(item)[0] <= MAX_SIZE:
                cases[item.nodeid.partition("[")[0]].append(item)
        kept = {it for each in cases.values() for it in each[: self.options.sample or None]}
        items[:] = [it for it in items if it in kept or it.path.parent == Path(__file__).parent]
        for item in items:
            self.write(kind="collected", name=self._name(item))

    @staticmethod
    def _name(node: Any) -> str:
        return f"{node.path.name}::{node.name}"

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            self.write(kind="file", name=node.path.name, cause=cause_of(error))

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        import torch

        self.launches = 0
        torch.manual_seed(0)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "call" or (call.when == "setup" and not report.passed):
            self.write(
                kind="test",
                name=self._name(item),
                outcome=report.outcome,
                cause=cause_of(call.excinfo.value) if call.excinfo else None,
                launches=self.launches,
            )
            self._compile_for_gpu()
        return report


def pytest_configure(config: pytest.Config) -> None:
    patch = Patch()
    config.add_cleanup(patch.undo)
    without_gpu.install(patch, config.option.stand_in)
    config.pluginmanager.register(Recorder(config.option, patch))
