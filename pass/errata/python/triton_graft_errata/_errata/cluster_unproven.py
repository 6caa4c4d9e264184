from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-unproven",
    effect="wrong",
    fault="With `num_ctas` above 1, a gather, a scan or the result of an atomic can miss what "
    "other CTAs hold.",
    cure="`num_ctas=1`.",
    reports=(),
    targets=("cuda",),
    needs_cluster=True,
    options={"num_ctas": 1},
    at="ttir",
)
