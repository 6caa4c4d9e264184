from .._erratum import Erratum

ERRATUM = Erratum(
    id="descriptor-small-stage",
    effect="wrong",
    fault="A pipelined descriptor load faults the device unless its block is a multiple of 128 "
    "bytes.",
    cure="`num_stages=1` for that loop.",
    reports=(
        "https://github.com/triton-lang/triton/issues/10474",
        "https://github.com/triton-lang/triton/pull/10898",
    ),
    since=(3, 4),
    fixed_in=(3, 9),
    targets=("cuda",),
    archs=range(90, 1000),
    at="ttir",
)
