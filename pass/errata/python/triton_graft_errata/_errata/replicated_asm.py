from .._erratum import Erratum

ERRATUM = Erratum(
    id="replicated-asm",
    effect="wrong",
    fault="Inline assembly with a side effect runs once for each copy that threads hold of an "
    "element.",
    cure="Have one thread run it, and hand its result to the others.",
    reports=("https://github.com/triton-lang/triton/issues/11065",),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="pure = false",
)
