from .._erratum import Erratum

ERRATUM = Erratum(
    id="warp-specialize-unproven",
    effect="wrong",
    fault="Warp specialisation repeats, halves or reorders whatever is not a plain chain of "
    "descriptor loads, dots and stores.",
    cure="Specialise only such chains.",
    reports=(
        "https://github.com/triton-lang/triton/issues/8311",
        "https://github.com/triton-lang/triton/issues/9728",
    ),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 100),
    at="ttir",
)
