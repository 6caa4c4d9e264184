from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-early-operand",
    effect="wrong",
    fault="A pipelined load that feeds a dot, and also the address of another such load, is "
    "overwritten before the dot reads it.",
    cure="`num_stages=1` for that loop.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
)
