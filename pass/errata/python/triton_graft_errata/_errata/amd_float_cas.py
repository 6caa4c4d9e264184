from .._erratum import Erratum

ERRATUM = Erratum(
    id="amd-float-cas",
    effect="crash",
    fault="A compare-and-swap of floats fails.",
    cure="Swap their bits as integers.",
    reports=("https://github.com/triton-lang/triton/pull/9116",),
    targets=("hip",),
    at="ttir",
)
