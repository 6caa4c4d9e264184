from .._erratum import Erratum

ERRATUM = Erratum(
    id="cache-hints",
    effect="crash",
    fault="ptxas rejects an access with more than one of a cache modifier, an eviction policy "
    "and `volatile`.",
    cure="Drop the weaker hint.",
    reports=("https://github.com/triton-lang/triton/pull/10003",),
    targets=("cuda",),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="cacheModifier|cache_modifier|isVolatile",
)
