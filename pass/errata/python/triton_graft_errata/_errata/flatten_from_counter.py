from .._erratum import Erratum

ERRATUM = Erratum(
    id="flatten-from-counter",
    effect="crash",
    fault="A flattened loop fails if a variable of its inner loop starts as the outer counter.",
    cure="Do not flatten it.",
    reports=(),
    targets=("cuda",),
    at="ttir",
)
