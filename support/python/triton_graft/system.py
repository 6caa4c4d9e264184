"""What the process is given: its share of the processors, and its variables."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

__all__ = ["cpu_quota", "is_on", "listed", "usable_cpus"]

_OFF = ("", "0", "false", "no", "off")


def is_on(variable: str) -> bool:
    """False if the variable is unset, empty, `0`, `false`, `no` or `off`, in any case."""
    return os.environ.get(variable, "").strip().lower() not in _OFF


def listed(variable: str) -> list[str]:
    """The names in a variable, between commas or spaces. One that is off lists none."""
    return os.environ[variable].replace(",", " ").split() if is_on(variable) else []


def _words(*files: Path) -> list[str]:
    try:
        return [word for file in files for word in file.read_text().split()]
    except OSError:
        return []


def _quotas(root: Path) -> Iterator[list[str]]:
    """The quota and period of each control group that holds this process."""
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        group = Path(path.lstrip("/"))
        # A container may have its own group mounted as the root, so the ancestors cover that too.
        for each in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / each
            if not controllers:
                yield _words(folder / "cpu.max")
            elif "cpu" in controllers.split(","):
                yield _words(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us")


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
