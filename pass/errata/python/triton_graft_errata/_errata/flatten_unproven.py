from .._erratum import Erratum

ERRATUM = Erratum(
    id="flatten-unproven",
    effect="wrong",
    fault="A flattened loop reads its inner bounds before the stores that set them, or updates "
    "an outer variable on every inner trip.",
    cure="Flatten only nests that provably do neither.",
    reports=("https://github.com/triton-lang/triton/pull/11236",),
    targets=("cuda",),
    at="ttir",
)
