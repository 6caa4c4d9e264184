from .._erratum import Erratum

ERRATUM = Erratum(
    id="amd-merged-pointers",
    effect="crash",
    fault="Choosing between pointers into two arrays, or lane by lane, aborts.",
    cure="Skip CanonicalizePointers.",
    reports=(
        "https://github.com/triton-lang/triton/issues/10381",
        "https://github.com/triton-lang/triton/issues/9859",
    ),
    targets=("hip",),
    at="ttir",
    skip="amd.ttgpuir.canonicalize_pointers",
)
