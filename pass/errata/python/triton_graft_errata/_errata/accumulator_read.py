from .._erratum import Erratum

ERRATUM = Erratum(
    id="accumulator-read",
    effect="wrong",
    fault="ptxas takes a sum of an accumulator before a dot for the same sum after it.",
    cure="Give that dot a copy.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 91),
    at="ttir",
)
