from .._erratum import Erratum

ERRATUM = Erratum(
    id="gather-rank-one",
    effect="crash",
    fault="`tl.gather` from a short vector aborts.",
    cure="Keep the gather's layout.",
    reports=("https://github.com/triton-lang/triton/issues/6958",),
    fixed_in=(3, 4),
    at="ttir",
)
