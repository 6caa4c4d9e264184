from .._erratum import Erratum

ERRATUM = Erratum(
    id="repeated-asm",
    effect="wrong",
    fault="Inline assembly with a side effect runs again for each layout in which its result is"
    " used.",
    cure="Put it in a `while` loop of one trip.",
    reports=(
        "https://github.com/triton-lang/triton/pull/11089",
        "https://github.com/triton-lang/triton/issues/11065",
    ),
    fixed_in=(3, 9),
    at="ttir",
)
