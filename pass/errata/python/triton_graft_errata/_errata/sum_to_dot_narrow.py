from .._erratum import Erratum

ERRATUM = Erratum(
    id="sum-to-dot-narrow",
    effect="crash",
    fault="A matrix product written as a sum fails in 16-bit floats.",
    cure="Skip Combine.",
    reports=(),
    at="source",
    skip="ttir.combine",
)
