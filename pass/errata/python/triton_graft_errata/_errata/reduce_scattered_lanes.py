from .._erratum import Erratum

ERRATUM = Erratum(
    id="reduce-scattered-lanes",
    effect="wrong",
    fault="A reduction after a permutation and a reshape combines the wrong threads.",
    cure="Reduce in a blocked layout.",
    reports=("https://github.com/triton-lang/triton/pull/9219",),
    fixed_in=(3, 8),
    in_gluon=True,
    at="ttgir",
    ttgir_sign=r"\A(?=[\s\S]*tt\.reduce)[\s\S]*?(?:linear|mma|mfma)",
)
