from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-negative-zero-fill",
    effect="wrong",
    fault="A pipelined load fills with +0.0 where `other` is -0.0.",
    cure="Load, then select.",
    reports=(),
    at="ttir",
)
