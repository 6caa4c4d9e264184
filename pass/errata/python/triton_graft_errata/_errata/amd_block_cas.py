from .._erratum import Erratum

ERRATUM = Erratum(
    id="amd-block-cas",
    effect="crash",
    fault="A compare-and-swap fails if a thread has several of its elements.",
    cure="Swap the block in parts.",
    reports=(),
    fixed_in=(3, 7),
    targets=("hip",),
    at="ttir",
)
