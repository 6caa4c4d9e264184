from triton_graft.cache import key_on_exact_constants

from .._erratum import Erratum

ERRATUM = Erratum(
    id="equal-constants",
    effect="wrong",
    fault="A launch takes the `constexpr` values 1, 1.0 and True for one, and 0.0 for -0.0. "
    "It ignores the fields of a named tuple.",
    cure="Tell them apart.",
    reports=(),
    since=(3, 5),
    targets=None,
    patch=key_on_exact_constants,
)
