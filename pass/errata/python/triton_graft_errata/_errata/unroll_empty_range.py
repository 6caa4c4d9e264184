from .._erratum import Erratum

ERRATUM = Erratum(
    id="unroll-empty-range",
    effect="wrong",
    fault="An unrolled loop whose range starts past its end runs some trips.",
    cure="Raise its end to its start.",
    reports=(),
    at="source",
)
