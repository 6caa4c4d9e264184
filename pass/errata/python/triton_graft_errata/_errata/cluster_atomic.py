from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-atomic",
    effect="wrong",
    fault="With `num_ctas` above 1, the other CTAs neither get an atomic's result nor wait for it, "
    "and one on a block can run twice.",
    cure="`num_ctas=1`.",
    reports=("https://github.com/triton-lang/triton/pull/10477",),
    targets=("cuda",),
    needs_cluster=True,
    options={"num_ctas": 1},
    at="ttir",
)
