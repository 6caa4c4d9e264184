"""A back end that logs launches and runs nothing. Importing this makes it the active driver."""

from collections.abc import Sequence
from typing import Any

import triton_graft
from triton_graft import backend

#: The name, grid and arguments of each launch.
launches: list[tuple[str, tuple[int, int, int], Sequence[Any]]] = []


class Compiler(backend.Compiler):
    name = "example"
    stages = ("simplified", "program")

    def compile(self, ir: str, metadata: dict[str, Any], options: Any) -> dict[str, str | bytes]:
        # A code generator goes here: graft_add_tool builds one, and triton_graft.run_tool runs it.
        simplified = triton_graft.run_passes(ir, "graft-inline,canonicalize")
        return {"simplified": simplified, "program": simplified.encode()}

    def fingerprint(self) -> str:
        return "1"


class Driver(backend.Driver):
    name = "example"

    def load(self, name: str, binary: bytes) -> str:
        return name

    def launch(self, kernel: Any, grid: tuple[int, int, int], arguments: Sequence[Any]) -> None:
        launches.append((kernel, grid, arguments))


extension = triton_graft.register("example", __name__)
active = backend.register(extension, Compiler, Driver).active
