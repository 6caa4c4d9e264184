from .._erratum import Erratum

ERRATUM = Erratum(
    id="signed-division",
    effect="wrong",
    fault="`//` and `%` of consecutive integers are wrong where those are negative.",
    cure="Overrule AxisInfo with hints.",
    reports=("https://github.com/triton-lang/triton/issues/7749",),
    in_gluon=True,
    at="ttir",
)
