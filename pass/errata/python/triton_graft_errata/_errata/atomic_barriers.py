from .._erratum import Erratum

ERRATUM = Erratum(
    id="atomic-barriers",
    effect="wrong",
    fault="An atomic releases and acquires only for the thread that makes it, so another program "
    "can see a flag before what the other warps stored.",
    cure="Put barriers around it.",
    reports=("https://github.com/triton-lang/triton/pull/10816",),
    fixed_in=(3, 9),
    at="ttir",
    again_at="ttgir",
    ttgir_sign="errata.barriers",
)
