from .._erratum import Erratum

ERRATUM = Erratum(
    id="load-other-constancy",
    effect="wrong",
    fault="A load from repeated addresses repeats its `other` too.",
    cure="Overrule AxisInfo with a hint.",
    reports=("https://github.com/triton-lang/triton/pull/11548",),
    fixed_in=(3, 9),
    in_gluon=True,
    at="ttir",
)
