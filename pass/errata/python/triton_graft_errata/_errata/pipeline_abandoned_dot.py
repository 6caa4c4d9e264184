from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-abandoned-dot",
    effect="wrong",
    fault="A pipelined dot whose result the next trip does not read can corrupt the dots that "
    "follow.",
    cure="Wait for it.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 100),
    at="ttgir",
    ttgir_sign="warp_group_dot",
)
