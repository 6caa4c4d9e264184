from .._erratum import Erratum

ERRATUM = Erratum(
    id="load-merged-past-asm",
    effect="wrong",
    fault="A load after impure assembly takes the value of an equal load before it.",
    cure="Follow the assembly with a store that never happens.",
    reports=(),
    since=(3, 8),
    in_gluon=True,
    at="source",
)
