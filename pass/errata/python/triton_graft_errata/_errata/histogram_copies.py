from .._erratum import Erratum

ERRATUM = Erratum(
    id="histogram-copies",
    effect="wrong",
    fault="`tl.histogram` counts an element once for each register that holds it, as after a "
    "reshape of a reduction that kept its axis.",
    cure="Count in a layout without copies.",
    reports=(),
    fixed_in=(3, 9),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="tt.histogram",
)
