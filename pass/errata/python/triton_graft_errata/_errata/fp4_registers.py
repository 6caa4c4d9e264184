from .._erratum import Erratum

ERRATUM = Erratum(
    id="fp4-registers",
    effect="wrong",
    fault="A pipelined `dot_scaled` can shuffle the elements of an `e2m1` operand.",
    cure="Unpack it in the order that the lowering assumes.",
    reports=(),
    since=(3, 4),
    at="ttgir",
    ttgir_sign="fp4_to_fp",
)
