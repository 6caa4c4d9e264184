from .._erratum import Erratum

ERRATUM = Erratum(
    id="reshape-reordered-pairs",
    effect="wrong",
    fault="A reshaped vector is shuffled before `argmax`, a reduction of a tuple or a masked "
    "histogram pairs it with another.",
    cure="Keep its order.",
    reports=(),
    at="ttir",
)
