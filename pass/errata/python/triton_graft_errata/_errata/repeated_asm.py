from .._erratum import Erratum

ERRATUM = Erratum(
    id="repeated-asm",
    effect="wrong",
    fault="Inline assembly with a side effect runs again if its result is wanted in two layouts.",
    cure="Convert the first result.",
    reports=(),
    at="ttir",
    again_at="ttgir",
    ttgir_sign="pure = false",
)
