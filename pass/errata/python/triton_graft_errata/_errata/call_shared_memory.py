from .._erratum import Erratum

ERRATUM = Erratum(
    id="call-shared-memory",
    effect="wrong",
    fault="A `noinline` function overwrites what its caller holds in shared memory, such as the"
    " operand of a dot.",
    cure="Give it its own place, and put barriers around the call.",
    reports=("https://github.com/triton-lang/triton/pull/9327",),
    fixed_in=(3, 9),
    at="ttgir",
    ttgir_sign="tt.call",
)
