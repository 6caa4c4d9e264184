"""Writes the C++ that holds compiled kernels and launches them, by runtime/Embedded.h."""

import functools
import hashlib
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

import triton_graft
from triton_graft.backend import StoredKernel

from ._compiler import TOOL
from ._launch import code_of

_FOLDER = Path(__file__).parent / "embedded"
# The SONAMEs of runtime/CMakeLists.txt.
_LAUNCHER = "graft-cpu-launcher"
_RUNTIME = "graft-cpu-runtime-0000000000000000"

_TYPES = {"p": "const void *", "i": "int64_t", "b": "int64_t", "-": "int64_t"}
# The source may stand inside one of Python's strings, so it has no quotes either.
_SPELLINGS = [
    chr(byte) if re.match(r"[\w ,.-]", chr(byte), re.ASCII) else f"\\{byte:03o}"
    for byte in range(256)
]
_BYTES_PER_LINE = 4096


def _literal(data: str | bytes) -> str:
    data = data.encode() if isinstance(data, str) else data
    lines = (data[at : at + _BYTES_PER_LINE] for at in range(0, len(data) or 1, _BYTES_PER_LINE))
    return "\n".join(f'"{"".join(map(_SPELLINGS.__getitem__, line))}"' for line in lines)


@functools.cache
def _features(processor: str, changes: str) -> str:
    command = [str(TOOL), "--print-features", f"--cpu={processor}", f"--features={changes}"]
    return ",".join(subprocess.check_output(command, text=True).split())


@functools.cache
def _runtime_image() -> tuple[str, bytes]:
    """Its SONAME gets a digest, so that the models in a process share it if they can."""
    image = (_FOLDER / "libembedded.so").read_bytes()
    name = _RUNTIME.rstrip("0") + hashlib.sha256(image).hexdigest()
    name = name[: len(_RUNTIME)]
    return name, image.replace(_RUNTIME.encode(), name.encode())


@functools.cache
def headers() -> str:
    return "".join((_FOLDER / file).read_text() for file in ("Embedded.h", "EmbeddedClient.h"))


def _prelude(is_packaged: bool) -> str:
    name, image = _runtime_image() if is_packaged else (_LAUNCHER, b"")
    return f"""{headers()}
static const graft::cpu::embedded::Interface &graft_runtime() {{
  static const auto &runtime = graft::cpu::embedded::openRuntime(
      {_literal(name)}, {{{_literal(image)}, {len(image)}}});
  return runtime;
}}
"""


def _definition(name: str, kernel: StoredKernel) -> str:
    metadata, binary = kernel.compiled.metadata, kernel.compiled.asm["obj"]
    for library, function in metadata.cpu_calls:
        raise triton_graft.GraftError(
            f"{metadata.name} calls {function} of {library}, which Inductor's C++ wrapper "
            "cannot supply"
        )
    codes = [code_of(metadata.name, *parameter) for parameter in kernel.parameters.items()]
    types = [_TYPES.get(code, "double") for code in codes]
    setup, sizes = " ".join(kernel.grid_setup), ", ".join(kernel.grid)
    # Only the grid's names are used as they are. A user's could be C++'s keywords.
    words = set(re.findall(r"\w+", f"{setup} {sizes}"))
    names = [each if each in words else f"argument{i}" for i, each in enumerate(kernel.parameters)]
    passed = {
        each: code
        for each, parameter, code in zip(names, kernel.parameters, codes, strict=True)
        if code != "-" and parameter in kernel.compiled.src.signature
    }
    declared = ", ".join(map("[[maybe_unused]] {} {}".format, types, names))
    return f"""
static const graft::cpu::embedded::Kernel &{name}_kernel() {{
  static const graft::cpu::embedded::Kernel kernel(graft_runtime(), {{
      {_literal(metadata.name)},
      {_literal(binary)},
      {len(binary)}, {metadata.scratch_bytes}, {_literal("".join(passed.values()))},
      {_literal(_features(metadata.target.arch, metadata.cpu_features))}}});
  return kernel;
}}

[[gnu::noinline]] static void {name}({declared}) {{
  {setup}
  {name}_kernel().launch({sizes}, {{{", ".join(passed)}}});
}}
"""


def source_for(kernels: Mapping[str, StoredKernel], loader: str, is_packaged: bool) -> str:
    """A package's source has the runtime in it. Any other uses the one that Python has loaded."""
    loads = "".join(f"  {name}_kernel();\n" for name in kernels)
    definitions = "".join(_definition(name, kernel) for name, kernel in kernels.items())
    return (
        f"{_prelude(is_packaged)}{definitions}\n"
        f"[[maybe_unused]] static void {loader}() {{\n{loads}}}\n"
    )
