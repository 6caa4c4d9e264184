from .._erratum import Erratum

ERRATUM = Erratum(
    id="cat-layout",
    effect="wrong",
    fault="`tl.cat` repeats or loses elements in some layouts.",
    cure="Join, transpose and reshape.",
    reports=("https://github.com/triton-lang/triton/pull/9995",),
    fixed_in=(3, 8),
    at="ttir",
)
