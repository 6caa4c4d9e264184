from .._erratum import Erratum

ERRATUM = Erratum(
    id="scan-broadcast",
    effect="crash",
    fault="A scan aborts if its layout gives a thread copies of an element.",
    cure="Scan in a layout without them.",
    reports=("https://github.com/triton-lang/triton/issues/7817",),
    fixed_in=(3, 7),
    in_gluon=True,
    at="ttgir",
)
