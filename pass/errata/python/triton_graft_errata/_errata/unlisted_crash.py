from .._erratum import Erratum

ERRATUM = Erratum(
    id="unlisted-crash",
    effect="crash",
    fault="Triton fails on a legal kernel in some other way, as on warp specialisation without "
    "descriptors, or on some forms of `dot_scaled`.",
    cure="Try again without the pass, hint or option at fault.",
    reports=(
        "https://github.com/triton-lang/triton/issues/9728",
        "https://github.com/triton-lang/triton/pull/11613",
    ),
    in_gluon=True,
)
