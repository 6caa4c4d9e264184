from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-reduce",
    effect="crash",
    fault="With `num_ctas` above 1, reducing a vector fails.",
    cure="`num_ctas=1`.",
    reports=("https://github.com/triton-lang/triton/pull/9663",),
    since=(3, 5),
    fixed_in=(3, 8),
    targets=("cuda",),
    needs_cluster=True,
    at="ttir",
    options={"num_ctas": 1},
)
