from .._erratum import Erratum

ERRATUM = Erratum(
    id="gather-long-index",
    effect="crash",
    fault="`tl.gather` aborts if there are many more indices than a narrow table has rows.",
    cure="Keep the gather's layout.",
    reports=("https://github.com/triton-lang/triton/issues/5836",),
    fixed_in=(3, 9),
    at="ttir",
)
