"""What has been found of each kernel, and where that is kept and told."""

import atexit
import contextlib
import dataclasses
import json
import os
import sys
from typing import Any, Literal

import triton_graft
import triton_graft.cache

from ._extension import extension

Status = Literal["right", "cured", "wrong", "consistent", "unjudged"]

_FILE = "verdict.graft"
_MOST_LISTED = 20


class MiscompileError(triton_graft.GraftError):
    """A kernel's result is wrong, and it could not be put right."""


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What became of one compiled kernel's first launch."""

    #: "consistent" means that it agrees with a conservative build, where the CPU could not tell.
    status: Status
    kernel: str
    file: str
    line: int
    #: What was compared, what was wrong, or why nothing could be said.
    detail: str
    #: For a cured kernel, the `variant` that runs in its place, and its `reference` in the cache.
    cure: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.kernel} {self.detail}"


#: By the kernel's hash.
_reached: dict[str, Verdict] = {}
_process = os.getpid()


def verdicts() -> list[Verdict]:
    """One for each compiled kernel that this process has launched, from the cache or not."""
    return list(_reached.values())


def _entry(key: str) -> triton_graft.cache.Entry:
    return triton_graft.cache.Entry(f"verify {triton_graft.__version__} {key}")


def stored(key: str) -> Verdict | None:
    fields: Any = _entry(key).read(_FILE)
    with contextlib.suppress(TypeError):
        verdict = Verdict(**fields)
        if (verdict.status == "cured") == ({*(verdict.cure or ())} == {"reference", "variant"}):
            return verdict
    return None


def store(key: str, verdict: Verdict) -> None:
    with contextlib.suppress(OSError):  # The next run will judge it again.
        _entry(key).write(_FILE, dataclasses.asdict(verdict))


def announce(key: str, verdict: Verdict) -> None:
    """Raises if the kernel is wrong, or if a warning is an error."""
    is_news, _reached[key] = _reached.get(key) != verdict, verdict
    if is_news and (path := os.environ.get("GRAFT_VERIFY_LOG")):
        fields = {k: v for k, v in dataclasses.asdict(verdict).items() if k != "cure"}
        with open(path, "a", encoding="utf-8") as log:
            log.write(json.dumps(fields) + "\n")
    if verdict.status == "wrong":
        raise MiscompileError(f"{verdict.file}:{verdict.line}: {verdict}")
    if is_news:
        tell = extension.warn if verdict.status == "cured" else extension.remark
        tell(str(verdict), verdict.file, verdict.line)


@atexit.register
def _list_what_was_not_judged() -> None:
    gaps = [each for each in _reached.values() if each.status in ("consistent", "unjudged")]
    if gaps and os.getpid() == _process and sys.stderr is not None:
        lines = list(dict.fromkeys(f"  {each.file}:{each.line}: {each}" for each in gaps))
        if len(lines) > _MOST_LISTED:
            lines[_MOST_LISTED:] = ["  and more, which GRAFT_VERIFY_LOG=FILE would list"]
        title = f"verify: {len(gaps)} of {len(_reached)} kernels could not be held against the CPU"
        print(title, *lines, sep="\n", file=sys.stderr)
