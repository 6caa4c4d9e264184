from triton_graft.cache import key_on_captured_values

from .._erratum import Erratum

ERRATUM = Erratum(
    id="captured-constants",
    effect="wrong",
    fault="The cache gives an old kernel after a change to a constant of a module, a default, a "
    "dtype or a closure.",
    cure="Put them into the key.",
    reports=(
        "https://github.com/triton-lang/triton/pull/11224",
        "https://github.com/triton-lang/triton/issues/7322",
    ),
    targets=None,
    patch=key_on_captured_values,
)
