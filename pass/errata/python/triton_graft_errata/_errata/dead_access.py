from .._erratum import Erratum

ERRATUM = Erratum(
    id="dead-access",
    effect="crash",
    fault="The compiler aborts on an access in a branch or a `while` that constants rule out.",
    cure="Remove the access.",
    reports=(),
    since=(3, 6),
    fixed_in=(3, 7),
    at="ttir",
)
