from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-extra-else",
    effect="wrong",
    fault="A branch that computes a pipelined load's address runs its `else` for trips past the"
    " loop's end.",
    cure="`num_stages=1` for that loop, if the `else` writes.",
    reports=(),
    at="ttir",
)
