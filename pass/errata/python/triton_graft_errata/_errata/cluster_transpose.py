from .._erratum import Erratum

ERRATUM = Erratum(
    id="cluster-transpose",
    effect="wrong",
    fault="With `num_ctas` above 1, each CTA gets the wrong part of a dot's transposed operand, "
    "or the compiler fails.",
    cure="`num_ctas=1`.",
    reports=(),
    fixed_in=(3, 9),
    targets=("cuda",),
    needs_cluster=True,
    at="ttir",
    options={"num_ctas": 1},
)
