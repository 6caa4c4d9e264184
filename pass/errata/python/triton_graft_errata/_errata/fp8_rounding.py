from .._erratum import Erratum

ERRATUM = Erratum(
    id="fp8-rounding",
    effect="wrong",
    fault="A conversion to fp8 can miss the nearest value, at a tie or just past one.",
    cure="Round once, in integers.",
    reports=(
        "https://github.com/triton-lang/triton/issues/5925",
        "https://github.com/triton-lang/triton/pull/11753",
    ),
    fixed_in=(3, 9),
    targets=("cuda",),
    archs=range(70, 90),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="tt.fp_to_fp",
)
