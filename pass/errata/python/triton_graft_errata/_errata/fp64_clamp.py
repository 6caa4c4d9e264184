from .._erratum import Erratum

ERRATUM = Erratum(
    id="fp64-clamp",
    effect="crash",
    fault="`tl.clamp(x, -limit, limit)` of a float64 fails.",
    cure="Take a maximum and a minimum.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 1000),
    in_gluon=True,
    at="ttir",
)
