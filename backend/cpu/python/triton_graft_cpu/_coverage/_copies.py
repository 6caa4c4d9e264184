"""Finds the original of a kernel that torch.compile has traced, and copied into its own file."""

import ast
import inspect
import sys
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from triton.runtime import JITFunction

Place = tuple[str, int]


def _traced_functions() -> Iterator[Any]:
    """The kernels, and the helpers that they name."""
    tracer = sys.modules.get("torch._higher_order_ops.triton_kernel_wrap")
    pending = list(tracer.kernel_side_table.id_to_kernel.values()) if tracer else []
    seen = set()
    while pending:
        function = pending.pop()
        while not isinstance(function, JITFunction) and hasattr(function, "fn"):
            function = function.fn
        if isinstance(function, JITFunction) and id(function) not in seen:
            seen.add(id(function))
            yield function
            named = map(function.fn.__globals__.get, function.fn.__code__.co_names)
            pending += [each for each in named if isinstance(each, JITFunction)]


def _is_copy(copy: Any, original: Any) -> bool:
    """Inductor keeps the lines, but may lengthen the names of the function and of globals."""
    if type(copy) is not type(original):
        return False
    if isinstance(copy, list):
        return all(_is_copy(*pair) for pair in zip_longest(copy, original))
    if not isinstance(copy, ast.AST):
        return bool(copy == original)
    if isinstance(copy, ast.Name):
        return copy.id == original.id or copy.id.startswith(f"{original.id}_")
    if isinstance(copy, ast.FunctionDef):
        return original.name in copy.name and _is_copy(copy.body, original.body)
    return all(_is_copy(value, getattr(original, name)) for name, value in ast.iter_fields(copy))


def _place_of(function: Any) -> Place:
    lines, first = inspect.getsourcelines(function)
    decorators = next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
    return function.__code__.co_filename, first + decorators


def is_inductors(file: str) -> bool:
    inductor = sys.modules.get("torch._inductor.runtime.runtime_utils")
    return inductor is not None and Path(inductor.cache_dir()) in Path(file).parents


def find_original(function: ast.FunctionDef) -> Place | None:
    """The file and line of the traced `def` of which `function` may be a copy."""
    originals = {
        _place_of(each.fn)
        for each in _traced_functions()
        if each.fn.__name__ in function.name and _is_copy(function, ast.parse(each.src).body[0])
    }
    # Of twins, the wrong one must not count as covered.
    return originals.pop() if len(originals) == 1 else None
