"""The fix for `a, b = x, y, z` in a kernel, where Triton used to drop the `z`."""

import ast
import re

from .block_pointers.kernels import Kernels
from .project import File
from .source import Edit


def edits(file: File, values: ast.Tuple, names: list[ast.expr]) -> list[Edit]:
    source, extra = file.module.source, values.elts[len(names) :]
    if len(names) < 2 or any(isinstance(it, ast.Starred) for it in (*names, *values.elts)):
        return []
    if any(map(Kernels(file).effect, extra)):
        return []
    # Brackets or comments between the values would be cut in two, or lost.
    for before, value in zip(values.elts[len(names) - 1 :], extra):
        if not re.fullmatch(rb"\s*,\s*", source.data[source.end(before) : source.start(value)]):
            return []
    start, end = source.end(values.elts[len(names) - 1]), source.end(extra[-1])
    return [] if b"#" in source.data[start:end] else [Edit(start, end, "")]
