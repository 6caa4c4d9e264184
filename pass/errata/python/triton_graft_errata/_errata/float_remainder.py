from .._erratum import Erratum

ERRATUM = Erratum(
    id="float-remainder",
    effect="wrong",
    fault="`%` of floats rounds the quotient first, so `1e9 % 3` is not between 0 and 3.",
    cure="Call libdevice's `fmod`.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    at="ttir",
)
