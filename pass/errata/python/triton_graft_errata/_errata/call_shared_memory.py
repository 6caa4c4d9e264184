from .._erratum import Erratum

ERRATUM = Erratum(
    id="call-shared-memory",
    effect="wrong",
    fault="A `noinline` function races with its caller for shared memory, if the caller holds a"
    " buffer there.",
    cure="Put barriers around the call.",
    reports=("https://github.com/triton-lang/triton/pull/9327",),
    fixed_in=(3, 8),
    at="ttgir",
)
