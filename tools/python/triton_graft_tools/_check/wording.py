"""How a difference between two results is told."""

from .._portable.trace import Record


def describe_difference(difference: Record, rival: str) -> str:
    """`rival` is what gave the expected result."""
    count, tolerance = difference["count"], float(difference["tolerance"])
    return (
        f"{difference['argument']}: {count} element{'s' * (count != 1)}, first at offset "
        f"{difference['offset']}: {difference['actual']} where {rival} gives "
        f"{difference['expected']}" + (f" (tolerance {tolerance:.3g})" if tolerance else "")
    )
