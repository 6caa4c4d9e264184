from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-dot",
    effect="crash",
    fault="With `num_ctas` above 1, a batched dot or a second dot fails.",
    cure="`num_ctas=1`.",
    reports=("https://github.com/triton-lang/triton/issues/11808",),
    fixed_in=(3, 9),
    targets=("cuda",),
    needs_cluster=True,
    at="ttir",
    options={"num_ctas": 1},
)
