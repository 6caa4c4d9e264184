from .._erratum import Erratum

ERRATUM = Erratum(
    id="block-pointer-merge",
    effect="wrong",
    fault="A block pointer that a branch or loop chooses keeps the base, shape and strides of "
    "just one choice. One that a `while` or an early `return` carries aborts.",
    cure="Carry all its fields.",
    reports=(),
    fixed_in=(3, 8),
    at="source",
    goes_last=True,
)
