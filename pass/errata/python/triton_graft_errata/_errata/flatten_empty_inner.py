from .._erratum import Erratum

ERRATUM = Erratum(
    id="flatten-empty-inner",
    effect="wrong",
    fault="In a flattened loop, an inner range that starts past its end runs once.",
    cure="Raise its end to its start.",
    reports=("https://github.com/triton-lang/triton/issues/11656",),
    fixed_in=(3, 9),
    targets=("cuda",),
    at="ttir",
)
