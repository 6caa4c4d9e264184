from .._erratum import Erratum

ERRATUM = Erratum(
    id="scan-broadcast",
    effect="wrong",
    fault="A scan aborts, or is wrong, if its layout repeats elements in registers or lanes.",
    cure="Scan in a layout without them.",
    reports=(
        "https://github.com/triton-lang/triton/issues/7817",
        "https://github.com/triton-lang/triton/pull/9189",
    ),
    fixed_in=(3, 7),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="tt.scan",
)
