from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-copy",
    effect="wrong",
    fault="With `num_ctas` above 1, a result of a loop, a branch or `tl.split` that is wanted in "
    "two layouts is taken for the first result, and a loop's effects can be repeated.",
    cure="`num_ctas=1`.",
    reports=(),
    fixed_in=(3, 9),
    targets=("cuda",),
    needs_cluster=True,
    options={"num_ctas": 1},
    at="ttir",
)
