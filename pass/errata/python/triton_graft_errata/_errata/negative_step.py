from .._erratum import Erratum

ERRATUM = Erratum(
    id="negative-step",
    effect="wrong",
    fault="A `range` whose step is negative at run time does not count down.",
    cure="Count over the negated range.",
    reports=("https://github.com/triton-lang/triton/issues/10950",),
    targets=None,
    in_gluon=True,
    at="source",
)
