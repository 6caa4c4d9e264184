"""Writes scripts that show a finding, and need no Graft."""

import base64
import inspect
import io
import pprint
import textwrap
from collections.abc import Sequence
from typing import Any

from .._portable.trace import Record, Trace

_IMPORTS = """\
import hashlib
import tempfile
import types
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
"""
_COMPARISON = """\
data = np.load(io.BytesIO(base64.b64decode(DATA)))
before = [data[f"before{index}"] for index in range(len(LAUNCH["buffers"]))]
after = run(compiled, LAUNCH, DeviceMemory(LAUNCH, before))
wrong = 0
for index, (buffer, start, stop, size) in enumerate(PLACES):
    actual = after[buffer][start:stop].view(f"u{size}")[data[f"indices{index}"]]
    wrong += int(((actual < data[f"low{index}"]) | (actual > data[f"high{index}"])).sum())
print(f"WRONG: {wrong} elements" if wrong else "OK")
raise SystemExit(bool(wrong))
"""


def comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(ascii(text)[1:-1], 96))


def _block(text: str) -> str:
    """A string literal that keeps its lines."""
    return '"""\\\n' + text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"') + '"""'


def _signature(kernel: Record) -> str:
    def spell(kind: Any) -> str:
        if isinstance(kind, str):
            return repr(kind)
        items = "(" + "".join(f"{spell(item)}, " for item in kind["items"]) + ")"
        named = f"__import__('collections').namedtuple('Argument', {kind['fields']!r}){items}"
        return named if kind["fields"] else items

    return "{" + ", ".join(f"{k!r}: {spell(v)}" for k, v in kernel["signature"].items()) + "}"


def compilation(options: Record, target: Record) -> str:
    return (
        f"target = GPUTarget({target['backend']!r}, {target['arch']!r}, {target['warp_size']!r})\n"
        f"compiled = triton.compile(source, target=target, options={options!r})\n"
    )


def from_source(title: str, trace: Trace, kernel: Record, target: Record) -> str:
    """Compiles the kernel as it was written."""
    constants = ", ".join(f"{tuple(path)!r}: {text}" for path, text in kernel["constants"])
    attributes = {tuple(path): each for path, each in kernel["attributes"]}
    home = "triton.compiler import ASTSource"
    if kernel["gluon"]:
        home = "triton.experimental.gluon._runtime import GluonASTSource as ASTSource"
    return (
        f"{comment(title)}from triton.backends.compiler import GPUTarget\nfrom {home}\n"
        f"{trace.source(kernel['source'])}\n\n"
        f"signature = {_signature(kernel)}\n"
        f"source = ASTSource({kernel['function']}, signature, {{{constants}}}, {attributes!r})\n"
        f'{compilation(kernel["options"], target)}print("compiled")\n'
    )


def from_ir(title: str, kernel: Record, target: Record, text: str) -> str:
    from .._portable.kernels import TextSource

    constants = {tuple(path): None for path, _ in kernel["constants"]}
    return (
        f"{comment(title)}{_IMPORTS}\nIR = {_block(text)}\n\n\n{inspect.getsource(TextSource)}\n\n"
        f"source = TextSource(IR, {kernel['function']!r}, {_signature(kernel)})\n"
        f"source.constants = {constants!r}\n"
        f'{compilation(kernel["options"], target)}print("compiled")\n'
    )


def launching(launch: Record, before: Sequence[Any], bounds: Sequence[Record]) -> str:
    """What follows `from_ir` for a wrong result. Elements must lie between two bit patterns."""
    import numpy as np

    from .._portable import replay

    arrays = {f"before{index}": each for index, each in enumerate(before)}
    for index, each in enumerate(bounds):
        for name in ("indices", "low", "high"):
            arrays[f"{name}{index}"] = np.array(each[name], np.uint64)
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    parts = (replay.element_size, replay.HostMemory, replay.DeviceMemory, replay.run)
    return (
        "\nimport base64\nimport importlib\nimport io\nfrom collections.abc import Sequence\n\n"
        f"import numpy as np\n\nRecord = dict\nALIGNMENT, _MARGIN = {replay.ALIGNMENT}, 4096\n"
        + "".join(f"\n\n{inspect.getsource(part)}" for part in parts)
        + f"\n\nLAUNCH = {pprint.pformat(launch, sort_dicts=False)}\n"
        f"PLACES = {[each['place'] for each in bounds]!r}\n"
        f"DATA = {base64.b64encode(archive.getvalue()).decode()!r}\n{_COMPARISON}"
    )
