from .._erratum import Erratum

ERRATUM = Erratum(
    id="sum-to-dot-tf32",
    effect="wrong",
    fault="A float32 matrix product written as a sum is rounded to TF32.",
    cure="Skip Combine.",
    reports=("https://github.com/triton-lang/triton/pull/9831",),
    fixed_in=(3, 8),
    at="source",
    skip="ttir.combine",
)
