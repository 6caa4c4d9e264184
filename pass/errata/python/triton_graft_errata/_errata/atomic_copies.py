"""Only Gluon can give an atomic such a layout on one CTA. There, a detector for TTIR sees TTGIR."""

from .._erratum import Erratum

ERRATUM = Erratum(
    id="atomic-copies",
    effect="wrong",
    fault="In Gluon, an atomic runs once for each register that holds its element.",
    cure="Run it in a layout without copies.",
    reports=(),
    since=(3, 5),
    fixed_in=(3, 9),
    targets=("cuda",),
    in_gluon=True,
    at="ttir",
)
