from .._erratum import Erratum

ERRATUM = Erratum(
    id="byte-shuffle",
    effect="wrong",
    fault="A block of 8-bit values can be shuffled as it changes its layout within a warp.",
    cure="Move them as 32-bit integers.",
    reports=("https://github.com/triton-lang/triton/pull/9713",),
    since=(3, 5),
    fixed_in=(3, 8),
    in_gluon=True,
    at="ttgir",
    ttgir_sign=r"ttg\.convert_layout[^\n]*x(?:i1|i8|f8\w+),",
)
