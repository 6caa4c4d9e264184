"""The GPUs that Triton compiles for, and what each allows one program."""

import re

from triton.backends.compiler import GPUTarget

__all__ = ["name", "parse", "shared_memory", "tensor_memory_columns"]

#: In KiB, the most that one program may ask for.
_SHARED_MEMORY: dict[int | str, int] = {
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


def _target_of(arch: int | str) -> GPUTarget:
    warp_size = 64 if str(arch).startswith("gfx9") else 32
    return GPUTarget("cuda" if isinstance(arch, int) else "hip", arch, warp_size)


def name(target: GPUTarget) -> str:
    """Such as "cuda:90"."""
    return f"{target.backend}:{target.arch}"


def parse(text: str) -> list[GPUTarget]:
    """The targets in a text such as "cuda:90,hip:gfx942". An unknown one is a ValueError."""
    targets = []
    for each in text.split(","):
        match = re.fullmatch(r"cuda:(?:sm_?)?(\d+)|hip:(gfx\w+)", each.strip())
        if not match or (arch := match[2] or int(match[1])) not in _SHARED_MEMORY:
            known = ", ".join(name(_target_of(arch)) for arch in _SHARED_MEMORY)
            raise ValueError(f"{each!r} is not a known target; the choices are: {known}")
        targets.append(_target_of(arch))
    return list(dict.fromkeys(targets))


def shared_memory(arch: int | str) -> int | None:
    """How many bytes a program may have, or None for an unknown card."""
    limit = _SHARED_MEMORY.get(arch)
    return limit and 1024 * limit


def tensor_memory_columns(arch: int | str) -> int:
    """How many a program may have, on a card that has tensor memory."""
    return 576 if arch == 107 else 512
