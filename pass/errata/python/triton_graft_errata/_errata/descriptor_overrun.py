import functools

from .._erratum import Erratum
from .._tile_writes import guard_writes

ERRATUM = Erratum(
    id="descriptor-overrun",
    effect="wrong",
    fault="A descriptor's store, scatter or atomic writes past the end of a row, up to the next "
    "multiple of 16 bytes.",
    cure="Test each tile, and have a warp write those that TMA cannot.",
    reports=("https://github.com/triton-lang/triton/issues/11583",),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 1000),
    in_gluon=True,
    at="ttir",
    edits={"ptx": functools.partial(guard_writes, reads_descriptors=True)},
)
