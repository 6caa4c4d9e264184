from .._erratum import Erratum

ERRATUM = Erratum(
    id="descriptor-fp8-nan",
    effect="crash",
    fault="A descriptor that pads fp8 with NaN faults the device.",
    cure="Pad with zeros, then select.",
    reports=(),
    since=(3, 5),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
)
