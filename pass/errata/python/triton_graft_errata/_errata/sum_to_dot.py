from .._erratum import Erratum

ERRATUM = Erratum(
    id="sum-to-dot",
    effect="wrong",
    fault="A sum of a broadcast product becomes a dot, whatever its axis.",
    cure="Skip Combine.",
    reports=("https://github.com/triton-lang/triton/pull/10574",),
    fixed_in=(3, 8),
    at="source",
    skip="ttir.combine",
)
