from .._erratum import Erratum

ERRATUM = Erratum(
    id="load-negative-fill",
    effect="wrong",
    fault="A negative 8- or 16-bit `other` turns its neighbours into -1.",
    cure="Load, then select.",
    reports=("https://github.com/triton-lang/triton/pull/11337",),
    fixed_in=(3, 9),
    targets=("cuda",),
    in_gluon=True,
    at="ttir",
)
