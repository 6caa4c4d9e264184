from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-shared-operand",
    effect="wrong",
    fault="A pipelined load that feeds a dot and something else is overwritten while the dot "
    "reads it, or before a dot in a branch does.",
    cure="Wait for that dot, and load after it.",
    reports=("https://github.com/triton-lang/triton/issues/6691",),
    targets=("cuda",),
    archs=range(90, 100),
    at="ttgir",
    ttgir_sign="warp_group_dot",
)
