"""Names that stand for several extensions."""

from collections.abc import Iterable

SETS = {"standard": ("errata", "widen", "split", "align", "tune", "launch")}


def expand(names: Iterable[str]) -> list[str]:
    """Puts each set's members in its place, and drops repeats."""
    return list(dict.fromkeys(each for name in names for each in SETS.get(name, (name,))))
