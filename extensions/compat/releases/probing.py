"""Runs probes on the CPU back end. An outcome is "refused", or a type and a digest of values."""

import contextlib
import hashlib
import linecache
import multiprocessing
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import expressions
import ml_dtypes
import numpy as np
import programs
from record import REFUSED

# Compiling many probes as one kernel is several times quicker.
BATCH = 40
# For each type 256 values, and then 16 for the second operand. Results get as much room.
WORDS = 272
_FLOATS = [0.0, -0.0, 0.1, -0.1, 1, 2.5, -3.75, 9, 1.3, 1e-3, 1 / 3, 7, -20, 0.7, 3, 0.11]
_INTEGERS = [0, 1, -1, 2, 3, -7, 100, -100, 127, -128, 44, 5, 90, 77, -3, 31]
_SECOND = [1, 2, 3, 7, 5, 4, 6, 1, 3, 2, 7, 1, 5, 3, 2, 6]
_NUMPY = {"int1": bool, "float8e4nv": ml_dtypes.float8_e4m3fn, "bfloat16": ml_dtypes.bfloat16}

_HEAD = f"""
import triton
import triton.language as tl
from triton.language.extra import libdevice
{expressions.HELPERS}
@triton.jit
def keep(result, out, PROBE: tl.constexpr):
    note(PROBE, result)
    if len(result.shape) == 0:
        row = result[None]
    else:
        row = tl.reshape(result, [result.numel])
    if row.dtype.is_floating():
        wide = row if row.dtype.is_fp64() else row.to(tl.float32)
        bits = wide.to(tl.float64).to(tl.int64, bitcast=True)
    else:
        bits = row.to(tl.int64)
    tl.store(out + PROBE * {WORDS} + tl.arange(0, row.numel), bits)
"""


class _Accepted(BaseException):
    """Stops a compilation. Triton catches only an Exception."""


def _memory() -> np.ndarray:
    rows = np.zeros((len(expressions.TYPES), WORDS * 8), np.uint8)
    for row, name in zip(rows, expressions.TYPES.values(), strict=True):
        first = _FLOATS if "float" in name else _INTEGERS
        second = np.array(_SECOND) * (0.37 if "float" in name else 1)
        values = np.concatenate([*(np.roll(first, 3 * k) for k in range(16)), second])
        data = values.astype(_NUMPY.get(name, name)).view(np.uint8)
        row[: len(data)] = data
    return rows


def function(probe: str, number: int = 0) -> str:
    """The source of a jitted function that loads a probe's operands and returns its result."""
    words = set(re.findall(r"\w+", probe))
    body = ["lane = tl.arange(0, 16)"]
    for row, (name, dtype) in enumerate(expressions.TYPES.items()):
        places = {
            name: "lane",
            f"{name}b": "256 + lane",
            name.upper(): "lane[:, None] * 16 + lane[None, :]",
        }
        if words & {*places, f"p_{name}"}:
            body.append(f"p_{name} = (memory + {row * WORDS * 8}).to(tl.pointer_type(tl.{dtype}))")
        body += [f"{key} = tl.load(p_{name} + {it})" for key, it in places.items() if key in words]
    *statements, last = expressions.lines(probe)
    body += [*statements, f"result = {last}", "return result"]
    return f"@triton.jit\ndef probe{number}(memory, n):\n" + "".join(f"    {it}\n" for it in body)


def source(probe: str) -> str:
    """A module that holds a probe of either kind."""
    if probe in programs.PROGRAMS:
        return programs.PRELUDE + programs.PROGRAMS[probe] + "\n"
    return _HEAD + function(probe) + "probe0[(1,)](memory, 5)\n"


def _execute(text: str, scope: dict[str, Any]) -> None:
    name = f"<probe {hashlib.sha256(text.encode()).hexdigest()}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), scope)


def _digest(values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:6]


class _Kernels:
    def __init__(self) -> None:
        from triton_graft.language import builtin

        self.types: dict[int, str] = {}
        self.stops = False

        def note(builder: Any, number: int, result: Any) -> None:
            shape = "x".join(str(int(it)) for it in result.shape)
            self.types[number] = f"{result.dtype}[{shape}]"
            if self.stops:
                raise _Accepted

        self.scope = {"__name__": "probes", "note": builtin(note)}
        self.memory = _memory()
        _execute(_HEAD, self.scope)

    def launch(self, probes: Sequence[str]) -> list[str]:
        text = "".join(function(probe, number) for number, probe in enumerate(probes))
        text += "@triton.jit\ndef kernel(memory, out, n):\n"
        for number in range(len(probes)):
            text += (
                f"    keep(probe{number}(memory + {number * self.memory.size}, n), out, {number})\n"
            )
        scope = dict(self.scope)
        _execute(text, scope)
        out = np.zeros((len(probes), WORDS), np.int64)
        scope["kernel"][(1,)](np.tile(self.memory, (len(probes), 1)), out, 5)
        rows = []
        for number, row in enumerate(out):
            # Any NaN will do.
            values = row.view(np.float64) if re.match("fp|bf", self.types[number]) else row
            rows.append(f"{self.types[number]} {_digest(values.tolist())}")
        return rows

    def accepts(self, probe: str) -> bool:
        self.stops = True
        try:
            self.launch([probe])
        except _Accepted:
            return True
        except Exception:
            pass
        finally:
            self.stops = False
        return False

    def outcomes(self, probes: Sequence[str]) -> Iterator[tuple[str, str]]:
        try:
            yield from zip(probes, self.launch(probes), strict=True)
        except Exception:
            if len(probes) == 1:
                yield probes[0], REFUSED  # By the verifier, or by the back end.
            else:
                yield from self.outcomes(probes[: len(probes) // 2])
                yield from self.outcomes(probes[len(probes) // 2 :])


def _program(probe: str) -> str:
    scope: dict[str, Any] = {"__name__": "probes"}
    try:
        _execute(source(probe), scope)
    except Exception:
        return REFUSED
    result = scope["result"]
    return repr(result.tolist() if isinstance(result, np.ndarray) else result)


def _work(probes: Sequence[str], send: Callable[[Any], None]) -> None:
    os.dup2(silence := os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(silence, 2)
    warnings.simplefilter("ignore")
    kernels, found = _Kernels(), {}
    for probe in probes:
        if probe in programs.PROGRAMS:
            found[probe] = _program(probe)
        elif not kernels.accepts(probe):
            found[probe] = REFUSED
    if accepted := [it for it in probes if it not in found]:
        found.update(kernels.outcomes(accepted))
    send(found)


def _in_child(probes: Sequence[str]) -> dict[str, str]:
    """Some probes abort Triton."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_work, args=(probes, writer.send))
    child.start()
    writer.close()
    with contextlib.suppress(EOFError):
        found: dict[str, str] = reader.recv()
        child.join()
        return found
    child.join()
    if child.exitcode == 1:
        raise RuntimeError("the probes could not be set up")
    if len(probes) == 1:
        return {probes[0]: REFUSED}
    return _in_child(probes[: len(probes) // 2]) | _in_child(probes[len(probes) // 2 :])


def run(probes: Sequence[str]) -> dict[str, str]:
    import triton_graft_cpu  # noqa: F401

    found: dict[str, str] = {}
    # A kernel that came from the cache would note no types.
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        for start in range(0, len(probes), BATCH):
            found |= _in_child(probes[start : start + BATCH])
    return found
