from .._erratum import Erratum

ERRATUM = Erratum(
    id="histogram-range",
    effect="wrong",
    fault="`tl.histogram` counts a value that is outside its bins in one of them.",
    cure="Mask such values.",
    reports=("https://github.com/triton-lang/triton/issues/9050",),
    since=(3, 4),
    fixed_in=(3, 8),
    targets=("cuda",),
    at="ttir",
)
