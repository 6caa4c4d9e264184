from .._erratum import Erratum

ERRATUM = Erratum(
    id="fp8-nan-minmax",
    effect="wrong",
    fault="ptxas corrupts fp8 stores in a kernel whose `minimum`, `maximum`, `clamp` or "
    "reduction propagates NaN.",
    cure="Compare and select.",
    reports=("https://github.com/triton-lang/triton/issues/11111",),
    fixed_in_ptxas=(13, 0),
    targets=("cuda",),
    archs=range(80, 1000),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="f8E",
)
