"""The two environments: what they hold, and whether they need the CPU back end."""

import concurrent.futures
import dataclasses
import os
import shutil
import subprocess
from pathlib import Path

from triton_graft import GraftError

from .._runner import Environment

#: Asking a stock back end for its device imports PyTorch, so the device's file is looked for first.
_PROBE = """
import os, triton, triton.backends
print("graft: version", triton.__version__, flush=True)
backends = triton.backends.backends
files = "/dev/nvidiactl", "/dev/kfd", "/dev/dxg"
may_have_one = any(map(os.path.exists, files)) or set(backends) - {"amd", "nvidia"}
if may_have_one and any(each.driver.is_active() for each in backends.values()):
    print("graft: device")
else:
    import triton_graft_cpu
    print("graft: cpu")
"""


class BrokenEnvironment(GraftError):
    pass


@dataclasses.dataclass(frozen=True)
class Side:
    python: str
    name: str
    has_device: bool
    #: Why it cannot take the CPU back end, if it has no device and cannot.
    refusal: str


def _find_python(name: str) -> str:
    """Not resolved: a virtual environment's Python is a link."""
    found = shutil.which(str(Path(name, "bin", "python")) if Path(name).is_dir() else name)
    if not found:
        raise GraftError(f"{name} is not a Python that can be run")
    return os.path.abspath(found)


def _probe(python: str) -> Side:
    variables = Environment(python, lent=("cpu",)).prepare()
    del variables["GRAFT_EXTENSIONS"]
    result = subprocess.run(
        [python, "-c", _PROBE], capture_output=True, text=True, errors="replace", env=variables
    )
    reason = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
    version = result.stdout.partition("graft: version ")[2].partition("\n")[0]
    if not version:
        raise BrokenEnvironment(f"{python} cannot import Triton: {reason}")
    has_device = "graft: device" in result.stdout
    refusal = "" if has_device or "graft: cpu" in result.stdout else reason
    return Side(python, f"Triton {version}", has_device, refusal)


def examine(old: str, new: str) -> tuple[Side, Side]:
    with concurrent.futures.ThreadPoolExecutor() as pool:
        first, second = pool.map(_probe, [_find_python(old), _find_python(new)])
    return first, second


def to_lend(old: Side, new: Side) -> tuple[tuple[str, ...], list[str]]:
    """What both are to borrow, and notes for the report. Neither borrows unless both can."""
    if old.has_device or new.has_device:
        return (), []
    for side in (old, new):
        if side.refusal:
            return (), [
                f"there is no GPU, and {side.name} cannot load the CPU back end: {side.refusal}"
            ]
    return ("cpu",), ["there is no GPU, so both sides ran kernels on Graft's CPU back end"]
