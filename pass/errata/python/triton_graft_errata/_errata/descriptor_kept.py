from .._erratum import Erratum

ERRATUM = Erratum(
    id="descriptor-kept",
    effect="wrong",
    fault="A descriptor that is made in a loop is overwritten by that of the next trip, even if"
    " it is still in use.",
    cure="Carry its fields, and make it where it is used.",
    reports=(),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
)
