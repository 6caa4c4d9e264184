"""GPU targets, and how much memory each gives a program."""

import argparse
import re
from typing import Any

from ._portable.trace import Record

#: In KiB, the most that one program may ask for.
_SHARED_MEMORY: dict[Any, int] = {
    **dict.fromkeys((70, 72), 96),
    75: 64,
    **dict.fromkeys((80, 87), 163),
    **dict.fromkeys((86, 89, 120, 121), 99),
    **dict.fromkeys((90, 100, 101, 103, 110), 227),
    107: 327,
    **dict.fromkeys(("gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx1030"), 64),
    **dict.fromkeys(("gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"), 64),
    **dict.fromkeys(("gfx1152", "gfx1153", "gfx1170", "gfx1200", "gfx1201"), 64),
    "gfx950": 160,
    "gfx1250": 320,
}


def name(target: Record) -> str:
    return f"{target['backend']}:{target['arch']}"


def is_gpu(target: Record) -> bool:
    return target["backend"] in ("cuda", "hip")


def shared_limit(target: Record) -> int | None:
    limit = _SHARED_MEMORY.get(target["arch"])
    return limit and 1024 * limit


def tensor_memory_columns(target: Record) -> int:
    return 576 if target["arch"] == 107 else 512


def parse(text: str) -> list[Record]:
    targets: list[Record] = []
    for each in dict.fromkeys(text.split(",")):
        match = re.fullmatch(r"cuda:(?:sm_?)?(\d+)|hip:(gfx\w+)", each.strip())
        arch = match and (match[2] or int(match[1]))
        if not match or arch not in _SHARED_MEMORY:
            known = (f"{'cuda' if isinstance(k, int) else 'hip'}:{k}" for k in _SHARED_MEMORY)
            raise argparse.ArgumentTypeError(
                f"{each!r} is not a known target; the choices are: {', '.join(known)}"
            )
        warp = 64 if str(arch).startswith("gfx9") else 32
        targets.append({"backend": "hip" if match[2] else "cuda", "arch": arch, "warp_size": warp})
    return targets


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        type=parse,
        action="extend",
        metavar="TARGET,...",
        help="such as cuda:89,cuda:90,hip:gfx942 (the GPU that each kernel was recorded on)",
    )
