from .._erratum import Erratum

ERRATUM = Erratum(
    id="select-reloads",
    effect="wrong",
    fault="In `x if flag else y`, an `x` that was loaded under `flag` is loaded again, after "
    "any stores in between.",
    cure="Skip Combine.",
    reports=("https://github.com/triton-lang/triton/pull/11240",),
    at="source",
    skip="ttir.combine",
)
