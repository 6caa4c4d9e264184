from .._erratum import Erratum

ERRATUM = Erratum(
    id="fp64-conversion",
    effect="crash",
    fault="Converting between fp8 and float64 or another fp8, or from float64 toward zero, aborts.",
    cure="Go through a type in between, rounding only once.",
    reports=("https://github.com/triton-lang/triton/pull/11897",),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="tt.fp_to_fp",
)
