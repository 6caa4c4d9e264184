from .._erratum import Erratum

ERRATUM = Erratum(
    id="replicated-load",
    effect="wrong",
    fault="Where a scalar or a small block is loaded and then updated in place, a late warp loads "
    "the new value.",
    cure="Put a barrier before the store.",
    reports=(),
    at="ttir",
    again_at="ttgir",
    ttgir_sign="errata.barriers",
)
