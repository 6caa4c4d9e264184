import functools

from .._erratum import Erratum
from .._tile_writes import guard_writes

ERRATUM = Erratum(
    id="descriptor-int64-logic",
    effect="crash",
    fault="A descriptor's `atomic_and`, `atomic_or` and `atomic_xor` of int64 fault the device.",
    cure="Have a warp make them, one element at a time.",
    reports=(),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
    edits={"ptx": functools.partial(guard_writes, reads_descriptors=True)},
)
