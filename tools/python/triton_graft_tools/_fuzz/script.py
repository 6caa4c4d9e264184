"""Writes a kernel as a plain script, which shows a finding with Triton alone."""

import base64
import inspect
import textwrap
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from .._portable.trace import Record
from .._reduce.reproducer import comment, compilation
from . import harness, model
from .case import TYPES, Case

IMPORTS = "import triton\nimport triton.language as tl\n\n\n"
_MAX_SPELLED = 300


def signature(case: Case) -> dict[str, str]:
    types = {name: TYPES[each["dtype"]][1] for name, each in case.buffers.items()}
    return {
        **{name: f"*{each}" for name, each in types.items()},
        **dict.fromkeys(case.scalars, "i32"),
        **{k: f"tensordesc<{types[v['buffer']]}{v['block']}>" for k, v in case.descriptors.items()},
    }


def attributes(case: Case, target: Record) -> dict[tuple[int], Any]:
    """What a launch would tell the compiler of each argument."""
    aligned = [["tt.divisibility", 16]]
    pointer = aligned + [["tt.pointer_range", 32]] * (target["backend"] == "hip")
    known = [pointer] * len(case.buffers) + [aligned * (x % 16 == 0) for x in case.scalars.values()]
    return {(index,): each for index, each in enumerate(known) if each}


def _start(title: Sequence[str], imports: Sequence[str], case: Case) -> str:
    lines = "".join(f"{each}\n" for each in imports)
    return f"{''.join(map(comment, title))}{IMPORTS[:-2]}{lines}\n\n{case.source}\n\n"


def compiling(title: Sequence[str], imports: Sequence[str], case: Case, target: Record) -> str:
    needed = [
        "from triton.backends.compiler import GPUTarget",
        "from triton.compiler import ASTSource",
    ]
    return (
        f"{_start(title, [*needed, *imports], case)}"
        f"signature = {signature(case)}\n"
        f"source = ASTSource(kernel, signature, {{}}, {attributes(case, target)})\n"
        f'{compilation(case.options, target)}print("compiled")\n'
    )


def _spelled(array: Any) -> str:
    if len(array) <= _MAX_SPELLED:
        numbers = ", ".join(f"{each:.17g}" for each in array.astype(float))
        text = numbers.replace("inf", "np.inf").replace("nan", "np.nan")
        return "[\n" + textwrap.indent(textwrap.fill(text, 92), " " * 8) + "\n    ]"
    packed = base64.b64encode(zlib.compress(array.tobytes())).decode()
    return f"np.frombuffer(zlib.decompress(base64.b64decode({packed!r})), {array.dtype.name!r})"


def _launch(case: Case, outcome: model.Outcome, device: str) -> Iterator[str]:
    yield f"device = sys.argv[1] if sys.argv[1:] else {device!r}"
    for name, each in case.buffers.items():
        fields = "".join(f", {key}={value}" for key, value in each.items() if key != "dtype")
        values = f"random_values({len(outcome.before[name])}{fields})"
        yield f"{name} = to_device({values}.astype({TYPES[each['dtype']][0]!r}), device)"
    for name, each in case.descriptors.items():
        yield f"{name} = TensorDescriptor({', '.join(map(str, each.values()))})"
    arguments = [*case.buffers, *map(str, case.scalars.values()), *case.descriptors]
    arguments += [f"{key}={value}" for key, value in case.options.items()]
    yield f"kernel[({case.programs},)]({', '.join(arguments)})\n"
    yield "# No step of the kernel's arithmetic rounds, in whatever order its sums are taken."
    yield "expected = {"
    yield from (f"    {name!r}: {_spelled(outcome.after[name])}," for name in outcome.written)
    yield "}\nwrong = ["
    for name in outcome.written:
        actual = f"to_host({name}, {outcome.after[name].dtype.name!r})"
        yield f"    difference({name!r}, {actual}, expected[{name!r}]),"
    yield """]\nprint("WRONG: " + "; ".join(filter(None, wrong)) if any(wrong) else "OK")"""
    yield "sys.exit(any(wrong))\n"


def launching(title: Sequence[str], imports: Sequence[str], case: Case, device: str) -> str:
    helpers = (harness.random_values, harness.to_device, harness.to_host, harness.difference)
    text = "".join(f"{inspect.getsource(each)}\n\n" for each in helpers)
    text += "\n".join(_launch(case, model.run(case), device))
    needs = {
        "import sys": True,
        "import base64, zlib": "zlib." in text,
        "from typing import Any": True,
        "import numpy as np": True,
        "import ml_dtypes  # Gives NumPy the narrow floats.": "bfloat" in text or "float8" in text,
        "from triton.tools.tensor_descriptor import TensorDescriptor": bool(case.descriptors),
    }
    return _start(title, [*filter(needs.get, needs), *imports], case) + text
