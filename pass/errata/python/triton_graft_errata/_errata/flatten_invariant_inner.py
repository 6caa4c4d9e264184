from .._erratum import Erratum

ERRATUM = Erratum(
    id="flatten-invariant-inner",
    effect="crash",
    fault="A flattened loop aborts if its inner loop is invariant.",
    cure="Do not flatten it.",
    reports=("https://github.com/triton-lang/triton/issues/11612",),
    fixed_in=(3, 9),
    targets=("cuda",),
    at="ttir",
)
