from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-histogram",
    effect="wrong",
    fault="With `num_ctas` above 1, each CTA counts only its own part of a histogram.",
    cure="`num_ctas=1`.",
    reports=("https://github.com/triton-lang/triton/pull/11775",),
    fixed_in=(3, 9),
    targets=("cuda",),
    needs_cluster=True,
    at="ttir",
    options={"num_ctas": 1},
)
