from .._erratum import Erratum

ERRATUM = Erratum(
    id="descriptor-store-order",
    effect="wrong",
    fault="A descriptor's loads and stores are not ordered with other accesses to the array, or"
    " with an atomic that releases.",
    cure="Wait and fence after the store.",
    reports=("https://github.com/triton-lang/triton/pull/10415",),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
)
