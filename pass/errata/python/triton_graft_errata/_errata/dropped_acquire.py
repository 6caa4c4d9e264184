from .._erratum import Erratum

ERRATUM = Erratum(
    id="dropped-acquire",
    effect="wrong",
    fault="An acquiring `atomic_add` of zero is left out if its result is unused.",
    cure="Use the result, in a store that never happens.",
    reports=("https://github.com/triton-lang/triton/pull/10346",),
    targets=("cuda",),
    at="ttir",
)
