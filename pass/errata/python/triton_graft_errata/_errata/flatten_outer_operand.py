from .._erratum import Erratum

ERRATUM = Erratum(
    id="flatten-outer-operand",
    effect="wrong",
    fault="In a flattened loop, a dot's operand from before the inner loop is replaced by the next "
    "round's while it is in use.",
    cure="Do not flatten it.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 120),
    at="ttir",
)
