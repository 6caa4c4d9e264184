from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-unproven",
    effect="wrong",
    fault="With `num_ctas` above 1, a gather, a scan, `dot_scaled`, a barrier, an update in place, "
    "a descriptor's atomic, or its narrow or transposed tile is shared out wrongly.",
    cure="`num_ctas=1`.",
    reports=(),
    targets=("cuda",),
    needs_cluster=True,
    options={"num_ctas": 1},
    at="ttir",
    goes_last=True,
)
