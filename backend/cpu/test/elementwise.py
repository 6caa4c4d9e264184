"""Applies many elementwise expressions to NumPy arrays, several to a kernel to save compiling."""

import importlib.util
import itertools
import tempfile
from pathlib import Path

import numpy as np

_BLOCK = 256
_CASES_PER_KERNEL = 12
_serial = itertools.count()
_folder = tempfile.TemporaryDirectory(prefix="graft-kernels-")
_HEADER = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice
"""


def define_kernel(source):
    """Returns the `kernel` in `source`. Triton needs it to be in a file."""
    path = Path(_folder.name, f"generated_{next(_serial)}.py")
    path.write_text(_HEADER + source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.kernel


def evaluate(cases):
    """Maps each key of `cases` to its result. A case is (expression, result dtype, operands).

    The expression names its operands {0}, {1}..., which are arrays of one length.
    """
    items, results = list(cases.items()), {}
    for start in range(0, len(items), _CASES_PER_KERNEL):
        results |= _evaluate_together(dict(items[start : start + _CASES_PER_KERNEL]))
    return results


def _evaluate_together(cases):
    arrays, lines, results = [], [], {}
    for key, (expression, dtype, operands) in cases.items():
        count = len(operands[0])
        first = len(arrays)
        results[key] = np.zeros(count, dtype)
        arrays += [results[key], *map(np.ascontiguousarray, operands)]
        loads = [f"tl.load(a{k} + i, mask=i < {count})" for k in range(first + 1, len(arrays))]
        lines.append(f"    tl.store(a{first} + i, {expression.format(*loads)}, mask=i < {count})")
    kernel = define_kernel(
        f"@triton.jit\ndef kernel({', '.join(f'a{k}' for k in range(len(arrays)))}):\n"
        f"    i = tl.program_id(0) * {_BLOCK} + tl.arange(0, {_BLOCK})\n" + "\n".join(lines)
    )
    kernel[(max(map(len, arrays)) // _BLOCK + 1,)](*arrays, enable_fp_fusion=False)
    return results
