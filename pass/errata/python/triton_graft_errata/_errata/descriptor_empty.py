from .._erratum import Erratum

ERRATUM = Erratum(
    id="descriptor-empty",
    effect="crash",
    fault="A descriptor with an extent of 0, as for an expert with no tokens, faults the device.",
    cure="Give it one element, and start its accesses beyond that.",
    reports=(),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
    goes_last=True,
)
