from .._erratum import Erratum

ERRATUM = Erratum(
    id="transposed-carry",
    effect="crash",
    fault="Compiling may never end if a loop carries a block through a transposition.",
    cure="Skip RemoveLayoutConversions.",
    reports=(),
    since=(3, 6),
    at="ttir",
    skip="ttgpuir.remove_layout_conversions",
)
