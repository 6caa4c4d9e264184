from .._erratum import Erratum

ERRATUM = Erratum(
    id="fp8e5-to-bf16",
    effect="wrong",
    fault="Widening float8e5 to bfloat16 loses infinities and NaNs.",
    cure="Widen through float32.",
    reports=("https://github.com/triton-lang/triton/pull/11784",),
    targets=("cuda",),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="f8E5M2",
)
