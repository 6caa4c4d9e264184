from .._erratum import Erratum

ERRATUM = Erratum(
    id="pipeline-load-past-wait",
    effect="wrong",
    fault="A pipelined load overtakes `gdc_wait`, impure assembly, a call, a volatile load or "
    "an atomic that acquires.",
    cure="`num_stages=1` for that loop.",
    reports=("https://github.com/triton-lang/triton/issues/11905",),
    at="ttir",
)
