"""What the process is given: its share of the processors and of memory, and its variables."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ._sets import expand

__all__ = ["cpu_quota", "free_memory", "is_on", "listed", "listed_extensions", "usable_cpus"]

_OFF = ("", "0", "false", "no", "off")


def is_on(variable: str) -> bool:
    """False if the variable is unset, empty, `0`, `false`, `no` or `off`, in any case."""
    return os.environ.get(variable, "").strip().lower() not in _OFF


def listed(variable: str) -> list[str]:
    """The names in a variable, between commas or spaces. One that is off lists none."""
    return os.environ[variable].replace(",", " ").split() if is_on(variable) else []


def listed_extensions(variable: str) -> list[str]:
    """As `listed`, with the members of `standard` in place of that name."""
    return expand(listed(variable))


def _words(*files: Path) -> list[str]:
    try:
        return [word for file in files for word in file.read_text().split()]
    except OSError:
        return []


def _groups(root: Path, controller: str) -> Iterator[tuple[Path, bool]]:
    """The folder of each control group that holds this process, and whether it is of version 2."""
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        group = Path(path.lstrip("/"))
        if not controllers or controller in controllers.split(","):
            # A container may have its own group mounted as the root; the ancestors cover that.
            for each in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / each, not controllers


def _quotas(root: Path) -> Iterator[list[str]]:
    """The quota and period of each group."""
    for folder, is_unified in _groups(root, "cpu"):
        names = ["cpu.max"] if is_unified else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        yield _words(*(folder / name for name in names))


def _number_after(label: str, file: Path) -> int | None:
    words = _words(file)
    return int(words[words.index(label) + 1]) if label in words else None


def free_memory(root: str | os.PathLike[str] = "/") -> int:
    """The bytes that this process could still take, on the machine and in its control groups."""
    kibibytes = _number_after("MemAvailable:", Path(root, "proc/meminfo"))
    room = [sys.maxsize if kibibytes is None else kibibytes * 1024]
    for folder, is_unified in _groups(Path(root), "memory"):
        names = ("max", "current") if is_unified else ("limit_in_bytes", "usage_in_bytes")
        words = _words(*(folder / f"memory.{name}" for name in names))
        if len(words) == 2 and words[0].isdigit():
            # Files that the group has read count as used, but give way.
            label = "inactive_file" if is_unified else "total_inactive_file"
            cached = _number_after(label, folder / "memory.stat") or 0
            room.append(int(words[0]) - int(words[1]) + cached)
    return max(min(room), 0)


def cpu_quota(root: str | os.PathLike[str] = "/") -> int | None:
    """How many processors' time the control groups allow, rounded up; None if there is no limit.

    `root` holds `proc` and `sys`.
    """
    limits = (words for words in _quotas(Path(root)) if len(words) == 2 and words[0].isdigit())
    return min((math.ceil(int(quota) / int(period)) for quota, period in limits), default=None)


def usable_cpus() -> int:
    """The processors in the affinity mask, or the quota if that is lower."""
    available = len(os.sched_getaffinity(0))
    return min(available, cpu_quota() or available)
