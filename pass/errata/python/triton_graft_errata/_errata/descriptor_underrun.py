import functools

from .._erratum import Erratum
from .._tile_writes import guard_writes

ERRATUM = Erratum(
    id="descriptor-underrun",
    effect="crash",
    fault="A descriptor's store, scatter or atomic at a negative offset faults the device.",
    cure="Test each tile, and have a warp write those that TMA cannot.",
    reports=(),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
    edits={"ptx": functools.partial(guard_writes, reads_descriptors=False)},
)
