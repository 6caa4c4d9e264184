"""Adds the running kernels to the stacks that pytest-timeout prints."""

import sys
from typing import Any

from triton_graft import Patch

from .. import running_kernels


def _dump_stacks(stock: Any, *terminal: Any) -> None:
    stock(*terminal)
    for description in running_kernels():
        (terminal[0] if terminal else sys.stderr).write(f"\n{description}\n")


def describe_kernels(patch: Patch) -> None:
    if hasattr(module := sys.modules.get("pytest_timeout"), "dump_stacks"):
        patch.wrap(module, "dump_stacks", _dump_stacks)
