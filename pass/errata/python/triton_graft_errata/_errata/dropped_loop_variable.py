from .._erratum import Erratum

ERRATUM = Erratum(
    id="dropped-loop-variable",
    effect="wrong",
    fault="A loop stops updating a variable that only an inner loop's `range`, or an inner "
    "`while`, reads.",
    cure="Use it after the loop, in a store that never happens.",
    reports=("https://github.com/triton-lang/triton/pull/9136",),
    fixed_in=(3, 8),
    at="ttir",
)
