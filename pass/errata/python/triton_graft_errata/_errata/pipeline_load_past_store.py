from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-load-past-store",
    effect="wrong",
    fault="A pipelined load overtakes the store that feeds it, through any argument.",
    cure="`num_stages=1` for that loop, where the two can meet.",
    reports=("https://github.com/triton-lang/triton/issues/8259",),
    at="ttir",
)
