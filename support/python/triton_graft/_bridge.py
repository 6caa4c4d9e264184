"""Carries a module between the installed Triton and graft-opt."""

import contextlib
import functools
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from typing import IO, Any

from ._errors import GraftError
from ._host import HOST, Run

_ADDED_BLOCK = re.compile(r"^\^bb[1-9]\d*:.*\n", re.MULTILINE)
_stderr_lock = threading.Lock()

#: Each trait of a release's spelling, with generic IR that only such a release accepts.
_PROBES = {
    "cache-policy": '"builtin.module"() ({^bb0:}) {probe.a = #tt.cache_policy<'
    "cache_modifier = cg, eviction_policy = evict_last>} : () -> ()",
    "named-address-spaces": 'tt.func private @f(!tt.ptr<f32, "constant">)',
    "flat-descriptors": "tt.func private @f(!tt.tensordesc<16xf32>)",
    "experimental-descriptors": "tt.func @f(%d: !tt.tensordesc<tensor<16xf32>>, %i: i32) {"
    '"tt.experimental_descriptor_load"(%d, %i) : (!tt.tensordesc<tensor<16xf32>>, i32) '
    "-> tensor<16xf32>\n tt.return }",
    "ttg-barrier": '"ttg.barrier"() <{addrSpace = 31 : i32}> : () -> ()',
}


def generic_text(module: Any) -> str:
    """One of Triton's modules in MLIR's generic form, which the SDK's `importModule` reads."""
    from triton._C.libtriton import ir

    # Python has no switch for this form, but a module that does not verify is printed in it.
    spoiler = ir.builder(module.context).create_block_with_parent(module.get_region(0), [])
    try:
        return _ADDED_BLOCK.sub("", str(module))
    finally:
        spoiler.erase()


@contextlib.contextmanager
def _captured_stderr() -> Iterator[IO[bytes]]:
    with _stderr_lock, tempfile.TemporaryFile() as captured:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(captured.fileno(), 2)
        try:
            yield captured
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def new_context() -> Any:
    """A context with the dialects of Triton and of its GPU back ends."""
    from triton._C import libtriton

    context = libtriton.ir.context()
    for name in ("ir", "nvidia", "amd"):
        if hasattr(libtriton, name):
            getattr(libtriton, name).load_dialects(context)
    return context


def parse(text: str, context: Any) -> Any:
    from triton._C.libtriton import ir

    with tempfile.NamedTemporaryFile(suffix=".mlir") as file, _captured_stderr() as complaints:
        file.write(text.encode())
        file.flush()
        try:
            module = ir.parse_mlir_module(file.name, context)
        except RuntimeError:
            # Triton gives the reason only on stderr.
            complaints.seek(0)
            reason = complaints.read(2000).decode(errors="replace")
            if place := re.search(rf'{re.escape(file.name)}":(\d+)', reason):
                reason += "".join(text.split("\n")[int(place[1]) - 1 :][:1])[:300]
            raise GraftError(f"Triton rejects the IR: {reason.strip()}") from None
    module.context = context
    return module


@functools.cache
def export_flag() -> str:
    context = new_context()
    traits = []
    for trait, probe in _PROBES.items():
        with contextlib.suppress(GraftError):
            parse(probe, context)
            traits.append(trait)
    return "--to-triton=" + ",".join(traits)


def host_command(plugins: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [str(HOST), "--from-triton", *(f"--load={os.fspath(path)}" for path in plugins)]


def run_passes(
    ir: str, pipeline: str = "", *, plugins: Iterable[str | os.PathLike[str]] = ()
) -> str:
    """Runs passes ("a,b{option=1}") on IR that Triton printed, and returns it as Triton would."""
    context = new_context()
    command = [*host_command(plugins), export_flag()]
    if pipeline:
        whole = pipeline.startswith("builtin.module(")
        command.append("--pass-pipeline=" + (pipeline if whole else f"builtin.module({pipeline})"))
    run = Run(
        command, generic_text(parse(ir, context)), [""] * len(command), "the module"
    ).execute()
    run.deliver(None)
    return str(parse(run.output, context))
